"""Finding a run's files again after their project has been moved or renamed."""

import os
import re
import stat
from pathlib import Path
from typing import Any

from benchmark.config.paths import map_items
from methods.catalogue import is_file


def relocated(values: Any, out: Path) -> Any:
    """Returns stored values in which each absolute path that names nothing is its file's new place, if that is found.

    A project takes its output folder along, or is the working folder. So the end of an old path is looked for under
    the folders above those two, and the longest end that is found decides.
    """
    above = dict.fromkeys([*out.resolve().parents, Path.cwd(), *Path.cwd().parents])
    # In a folder that everyone shares, such as /tmp, a file of the same name may be anyone's code.
    folders = [folder for folder in above if not folder.stat().st_mode & stat.S_ISVTX]

    def place_of(old: Path) -> Path | None:
        names = old.parts
        places = (folder.joinpath(*names[start:]) for start in range(1, len(names)) for folder in folders)
        # Unlike `Path.exists`, this does not raise for a long text or a folder that is closed to the user.
        return next(filter(os.path.exists, (old, *places)), None)

    def moved(item: Any) -> Any:
        if not isinstance(item, str) or not Path(item).is_absolute():
            return item
        old = item.rpartition(":")[0] if is_file(item) and not item.endswith(".py") else item
        # The latest run has a number too, but its folder has none.
        for path in (old, re.sub(r"@[0-9]+$", "", old)):
            if found := place_of(Path(path)):
                return str(found) + item.removeprefix(path)
        return item

    return map_items(values, moved)
