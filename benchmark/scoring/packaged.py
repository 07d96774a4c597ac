"""Files that other packages ship, found without importing those packages."""

from importlib.util import find_spec
from pathlib import Path


def packaged_file(package: str, file: str) -> Path | None:
    spec = find_spec(package)
    folders = (spec and spec.submodule_search_locations) or ()
    return next((path for folder in folders if (path := Path(folder, file)).is_file()), None)
