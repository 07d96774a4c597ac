"""A scratch file that no way of ending can leave behind."""

import mmap
import os
import sys
import tempfile
from multiprocessing import reduction
from typing import IO, Any, Self


class ScratchFile:
    """The system frees it when the last process that has it ends. A child takes it among its starting arguments."""

    def __init__(self, file: IO[bytes] | None = None, name: str | None = None) -> None:
        self.file = file or tempfile.TemporaryFile(prefix="zoombench-")  # noqa: SIM115 (`__exit__` closes it.)
        self._name = name or self.file.name

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *details: object) -> None:
        self.file.close()

    def mapped(self) -> mmap.mmap:
        return mmap.mmap(self.file.fileno(), 0, access=mmap.ACCESS_READ)

    def __reduce__(self) -> tuple[Any, ...]:
        if sys.platform == "win32":
            return _inherit, (self._name,)
        return _inherit, (reduction.DupFd(self.file.fileno()),)


def _inherit(handle: Any) -> ScratchFile:
    if sys.platform == "win32":  # It has a name there, and opens only for those who agree to its removal.
        return ScratchFile(os.fdopen(os.open(handle, os.O_RDWR | os.O_BINARY | os.O_TEMPORARY), "r+b"), handle)
    return ScratchFile(os.fdopen(handle.detach(), "r+b"))
