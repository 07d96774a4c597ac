"""Output folders: which one a path lies in, what lies in one, and whether it may be changed."""

import os
import sys
from collections.abc import Iterator
from importlib import import_module
from pathlib import Path

from filelock import FileLock, Timeout

STORE = "_store"


def is_windows() -> bool:
    return sys.platform == "win32"


def out_folder_of(path: Path) -> Path | None:
    """The nearest folder above the path that has a store. A user may have moved a run to any depth."""
    above = (*path.resolve().parents, *path.absolute().parents)
    return next((folder for folder in above if (folder / STORE).is_dir()), None)


def files_below(folder: Path, *names: str) -> Iterator[Path]:
    """The files with these names at any depth, and through links, but for those in a store."""
    visited = set()
    for parent, children, files in os.walk(folder, followlinks=True):
        place = Path(parent).resolve()
        if place in visited or place.name == STORE:
            children.clear()
        else:
            visited.add(place)
            yield from (Path(parent, name) for name in names if name in files)


def files_in(out: Path, *names: str) -> Iterator[Path]:
    """Those of them that belong to this output folder, and not to one that lies in it or is linked into it."""
    return (path for path in files_below(out, *names) if (out_folder_of(path) or out).samefile(out))


def is_writable(folder: Path) -> bool:
    """A folder that is marked as read-only counts as such for the superuser too."""
    return os.access(folder, os.W_OK) and bool(folder.stat().st_mode & 0o222)


def is_locked(path: Path) -> bool:
    """Whether a live process holds this lock, which may lie in a folder that we cannot write to."""
    if not path.exists():
        return False
    try:
        if os.access(path, os.W_OK):
            with FileLock(path).acquire(blocking=False):
                return False
        with path.open("rb") as file:
            return not _can_lock(file.fileno())
    except Timeout:
        return True
    except FileNotFoundError:  # Its holder has just finished.
        pass
    return False


def _can_lock(descriptor: int) -> bool:
    """Takes filelock's kind of lock through a file that is only open for reading. Closing it releases the lock."""
    try:
        if is_windows():
            msvcrt = import_module("msvcrt")
            msvcrt.locking(descriptor, msvcrt.LK_NBRLCK, 1)
        else:
            fcntl = import_module("fcntl")
            fcntl.flock(descriptor, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except (BlockingIOError, PermissionError):
        return False
    return True
