"""Small records as the lines of shared files, since a file for each would use up a cluster's quota of inodes.

A journal is only ever appended to, and a later line for a key replaces an earlier one. A line that a crash cut short
is not JSON, and so counts as absent.
"""

import os
from functools import lru_cache
from pathlib import Path
from typing import Any
from uuid import uuid4

from filelock import AcquireReturnProxy, FileLock

_START, _MIDDLE, _END = b'{"key":"', b'","record":', b"}"


class Journal:
    def __init__(self, path: str) -> None:
        self.path = path
        self.parsed: dict[str, Any] = {}  # For the store to keep what it made of each line.
        self._lines: dict[str, bytes] = {}
        self._heading, self._bytes_read, self._stamp = b"", 0, (0, 0)

    def line(self, key: str) -> bytes | None:
        """The JSON of the key's record."""
        try:
            stat = os.stat(self.path)  # noqa: PTH116 (This is called for every record, and Path is slower.)
            # Across nodes only opening a file is sure to show what others have written.
            if (stat.st_size, stat.st_mtime_ns) != self._stamp or key not in self._lines:
                self._read_on()
        except FileNotFoundError:
            return None
        return self._lines.get(key)

    def records(self) -> dict[str, bytes]:
        self.line("")
        return dict(self._lines)

    def _read_on(self) -> None:
        with open(self.path, "rb") as file:  # noqa: PTH123
            stat = os.fstat(file.fileno())
            if (heading := file.readline()) != self._heading or stat.st_size < self._bytes_read:
                self._heading, self._bytes_read, self._lines, self.parsed = heading, 0, {}, {}
            file.seek(self._bytes_read)
            whole = file.read().rpartition(b"\n")
        self._bytes_read += len(whole[0]) + len(whole[1])
        self._stamp = stat.st_size, stat.st_mtime_ns
        for line in whole[0].split(b"\n"):
            name, found, record = line.removeprefix(_START).partition(_MIDDLE)
            if found:
                key = name.decode(errors="replace")
                self._lines[key] = record.removesuffix(_END)
                self.parsed.pop(key, None)

    def lock(self) -> AcquireReturnProxy:
        folder = Path(self.path).parent
        folder.mkdir(parents=True, exist_ok=True)
        return FileLock(folder / ".lock").acquire(poll_interval=0.002)

    def append(self, key: str, record: bytes) -> None:
        with self.lock(), Path(self.path).open("ab+") as file:
            if file.seek(0, os.SEEK_END) == 0:
                file.write(journal_text({key: record}))
                return
            file.seek(-1, os.SEEK_END)
            was_cut_short = file.read(1) != b"\n"
            file.write((b"\n" if was_cut_short else b"") + _line(key, record))


def journal_text(records: dict[str, bytes]) -> bytes:
    """A whole journal. By its random heading a reader knows that the file is not the one that it read before."""
    heading = f'{{"journal":"{uuid4().hex}"}}\n'.encode()
    return heading + b"".join(_line(key, record) for key, record in records.items())


def _line(key: str, record: bytes) -> bytes:
    return _START + key.encode() + _MIDDLE + record + _END + b"\n"


@lru_cache(4096)
def journal_at(path: str) -> Journal:
    """A process reads each line once."""
    return Journal(path)
