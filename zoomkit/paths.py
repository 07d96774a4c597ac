"""Paths as text that means the same on every system."""

import os
from pathlib import Path, PurePath
from urllib.parse import unquote_to_bytes, urlparse


def relative_path(path: Path | str, folder: Path) -> str:
    """Returns the way from the folder to the path, with forward slashes. To another drive that is the whole path."""
    try:
        way = os.path.relpath(path, folder)
    except ValueError:
        way = str(path)
    return PurePath(way).as_posix()


def path_of_uri(uri: str) -> Path:
    """Undoes `Path.as_uri`, also for a drive or a share on Windows."""
    parts = urlparse(uri)
    path = os.fsdecode(unquote_to_bytes(parts.path))
    if parts.netloc:
        return Path(f"//{parts.netloc}{path}")
    return Path(path[1:] if PurePath(path[1:]).drive else path)


def cache_folder() -> Path:
    """Where downloads are kept."""
    if chosen := os.environ.get("ZOOMBENCH_CACHE"):
        return Path(chosen).expanduser().absolute()
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "zoombench", "downloads")
