"""Windows' rules for files, on Linux: nothing open or mapped is deleted, replaced or moved, and no link is made."""

import errno
import os
import sys
from contextlib import suppress
from pathlib import Path

from benchmark import store
from benchmark.store import folders


def _is_in_use(path):
    """A folder is in use if any file below it is."""
    listing = Path("/proc/self/maps").read_text()
    for descriptor in Path("/proc/self/fd").iterdir():
        with suppress(OSError):
            listing += f" {descriptor.readlink()}\n"
    return f" {path}\n" in listing or f" {path}/" in listing


def pretend_windows(monkeypatch):
    """Returns the list to which each refused path is added."""
    refused = []

    def refuse(path):
        refused.append(str(path))
        raise PermissionError(errno.EACCES, "It is being used by another process", str(path))

    def unless_in_use(operation):
        def call(*paths, dir_fd=None, **options):
            # These two have other code for Windows.
            is_for_posix = sys._getframe(1).f_globals["__name__"].startswith(("filelock", "tempfile"))
            for path in () if is_for_posix else paths:
                whole = os.path.realpath(Path(f"/proc/self/fd/{dir_fd}" if dir_fd else "", os.fsdecode(path)))
                if os.path.lexists(whole) and _is_in_use(whole):
                    refuse(whole)
            return operation(*paths, **options, **({"dir_fd": dir_fd} if dir_fd else {}))

        return call

    for name in ("unlink", "remove", "replace", "rename"):
        monkeypatch.setattr(os, name, unless_in_use(getattr(os, name)))
    monkeypatch.setattr(os, "symlink", lambda target, link, *arguments, **options: refuse(link))
    for module in (store, folders):
        monkeypatch.setattr(module, "is_windows", lambda: True)
    return refused
