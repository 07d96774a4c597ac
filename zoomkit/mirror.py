"""The mirror that stands in for every host, where a machine cannot or should not reach them."""

import os
from pathlib import Path

from zoomkit.paths import path_of_uri


def find_mirror() -> Path | str | None:
    """Returns the folder or the URL that holds each file as HOST/PATH, if the user has set one."""
    mirror = os.environ.get("ZOOMBENCH_MIRROR", "").strip()
    if mirror.lower().startswith(("http://", "https://")):
        return mirror.rstrip("/")
    if mirror.lower().startswith("file://"):
        return path_of_uri(mirror)
    return Path(mirror).expanduser().absolute() if mirror else None
