"""The content-keyed store under `--out`, and the versioned records in it.

A result exists once its record does, which is written last. That is `record.json` in a folder named by its key, or
for the results of which there is one for each image, a line in a journal.
"""

import errno
import hashlib
import json
import os
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cache, cached_property
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any, Literal, TypeVar
from uuid import uuid4

from filelock import FileLock
from pydantic import ConfigDict
from pydantic_core import from_json, to_jsonable_python

from benchmark.store.folders import STORE, is_locked, is_windows
from benchmark.store.journal import Journal, journal_at
from benchmark.terminal import say
from zoomkit.digests import sha256_of, stamp_of
from zoomkit.errors import UserError
from zoomkit.settings import Settings

Shelf = Literal[
    "pairs",
    "parts",
    "predictions",
    "scores",
    "features",
    "costs",
    "kernels",
    "dependencies",
    "methods",
    "origins",
    "live",
    "requests",
    "files",
    "failures",
    "tracked",
    "plans",
    "searches",
    "indexes",
    "checks",
    "crops",
    "replays",
]
IN_JOURNALS = {"pairs", "predictions", "scores", "crops", "files", "checks"}
FORMAT = 3
FORMAT_FILE = "format.json"  # In the store, once all its records have the format that this says.
KEEP_FILE = "keep"  # `clean` never deletes a part whose folder has this file.
_WAITS_TO_REPLACE = (0.01, 0.03, 0.1, 0.3, 1, 3)
# These are the names of devices, control characters, and the last characters that Windows would drop.
_NOT_ON_WINDOWS = re.compile(r"^(con|prn|aux|nul|com\d|lpt\d)(?=\.|$)|[\x00-\x1f]|[. ]$", re.IGNORECASE)
_encode = json.JSONEncoder(sort_keys=True).encode


class Record(Settings):
    model_config = ConfigDict(allow_inf_nan=True, ser_json_inf_nan="strings")

    format: int = FORMAT


RecordT = TypeVar("RecordT", bound=Record)


class Result(Record):
    """The record of a task's work."""

    versions: dict[str, str] = {}  # Of the libraries that did it.


class FileRecord(Record):
    sha256: str


def key_of(*ingredients: Any) -> str:
    return hashlib.sha256(_encode(to_jsonable_python(ingredients)).encode()).hexdigest()[:20]


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yields a scratch path, which takes the place of `path` only once it is whole."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{path.stem[:40]}.{uuid4().hex}{path.suffix}")
    try:
        yield scratch
        with scratch.open("rb+") as file:
            os.fsync(file.fileno())
        _replace(scratch, path)
    finally:
        scratch.unlink(missing_ok=True)


def _replace(scratch: Path, path: Path) -> None:
    """Windows refuses while another process or a virus scanner has the file open, which is seldom for long."""
    for seconds in _WAITS_TO_REPLACE if is_windows() else ():
        with suppress(PermissionError):
            scratch.replace(path)
            return
        time.sleep(seconds)
    scratch.replace(path)


def file_name(name: str) -> str:
    """A pair's, dataset's or row's name as one file name on any system."""
    name = re.sub(r'[\\/:*?"<>|]|^\.', "_", name)
    return _NOT_ON_WINDOWS.sub(lambda found: f"{found[1] or ''}_", name) if is_windows() else name


def write_text(path: Path, text: str) -> None:
    with atomic(path) as scratch:
        scratch.write_text(text, encoding="utf-8", newline="")


def read_values(path: Path) -> dict[str, Any]:
    """The JSON of a record outside the store, in the current format. Raises ValueError for a damaged file."""
    values = _parse(path.read_bytes(), path)
    return values if values["format"] == FORMAT else _migration().read_old_file(path, values)


def _migration() -> ModuleType:
    """It is imported late, because it builds on this module and is seldom needed."""
    return import_module("benchmark.store.migration")


def _parse(text: bytes, path: Path | str) -> dict[str, Any]:
    values = from_json(text)
    if not isinstance(values, dict) or not isinstance(found := values.get("format"), int):
        raise ValueError(f"{path} is no record")
    if found > FORMAT:
        raise UserError(f"{path} was written by a newer zoombench (format {found}): upgrade, or use another --out.")
    return values


@cache
def say_damaged(path: Path | str) -> None:
    say(f"{path} is damaged, and will be made again.")


@dataclass(frozen=True)
class Store:
    """An old folder is upgraded when it is first used. If it is read-only, an upgraded copy is read in its place."""

    out: Path

    @cached_property
    def _root(self) -> Path:
        return self.out / STORE

    @cached_property
    def _is_current(self) -> bool:
        with suppress(FileNotFoundError, NotADirectoryError, ValueError):
            if _parse((self._root / FORMAT_FILE).read_bytes(), self.out)["format"] == FORMAT:
                return True
        return not self._root.is_dir() or _migration().upgrade(self.out)

    def _shelf(self, shelf: Shelf) -> str:
        """It is text, since making a Path for every record is slow."""
        return f"{self._root}/{shelf}" if self._is_current else str(_migration().upgraded_copy(self.out, shelf))

    def _refuse_if_old(self) -> None:
        if not self._is_current:
            raise UserError(f"{self.out} cannot be upgraded, and so can only be read: copy it, or use another --out.")

    def folder(self, shelf: Shelf, key: str) -> Path:
        return Path(self._shelf(shelf), key)

    def read(self, shelf: Shelf, key: str, kind: type[RecordT]) -> RecordT | None:
        """The record, or None if it is absent or damaged: either way the work is to be done."""
        try:
            return self.get(shelf, key, kind)
        except FileNotFoundError:
            return None
        except ValueError:
            if shelf in IN_JOURNALS:
                say_damaged(f"{key} in {self._journal(shelf, key).path}")
            else:
                say_damaged(self.folder(shelf, key) / "record.json")
            return None

    def keys(self, shelf: Shelf) -> list[str]:
        folder = self.folder(shelf, "")
        if shelf in IN_JOURNALS:
            return sorted(key for path in folder.glob("[!.]*.jsonl") for key in journal_at(str(path)).records())
        return sorted(path.name for path in folder.glob("[!.]*"))

    def get(self, shelf: Shelf, key: str, kind: type[RecordT]) -> RecordT:
        if shelf not in IN_JOURNALS:
            return kind.model_validate(self._values(shelf, key, (self.folder(shelf, key) / "record.json").read_bytes()))
        journal = self._journal(shelf, key)
        if (line := journal.line(key)) is None:
            raise FileNotFoundError(errno.ENOENT, f"It has no record {key}", journal.path)
        if key not in journal.parsed:
            journal.parsed[key] = kind.model_validate(self._values(shelf, key, line))
        return journal.parsed[key]

    def _values(self, shelf: Shelf, key: str, text: bytes) -> dict[str, Any]:
        """An old record may have been copied in after the upgrade."""
        values = _parse(text, f"{self._shelf(shelf)}/{key}")
        if values["format"] == FORMAT:
            return values
        return _migration().upgrade_record(shelf, values, self.folder(shelf, key))

    def write(self, shelf: Shelf, key: str, record: Record) -> None:
        self._refuse_if_old()
        if shelf in IN_JOURNALS:
            self._journal(shelf, key).append(key, record.model_dump_json().encode())
        else:
            write_text(self.folder(shelf, key) / "record.json", record.model_dump_json(indent=1))

    def _journal(self, shelf: Shelf, key: str) -> Journal:
        return journal_at(f"{self._shelf(shelf)}/{key[:2]}.jsonl")

    def arrays(self, shelf: Shelf, key: str) -> Path:
        """The one file that holds a result's arrays."""
        return self.folder(shelf, f"{key}.npy")

    def lock(self, key: str) -> FileLock:
        """The operating system drops the lock when its holder dies."""
        self._refuse_if_old()
        if not self._locks.is_dir():
            _migration().mark(self._root)
            self._locks.mkdir(exist_ok=True)
        return FileLock(self._locks / key)

    def drop_lock(self, key: str) -> None:
        """For its holder, once the work is done. Whoever comes later makes a new one, and finds nothing to do."""
        with suppress(OSError):  # Windows refuses while the lock is held, and there filelock removes it on release.
            (self._locks / key).unlink()

    def claimed(self, key: str) -> bool:
        """Whether a live process is working on it."""
        return is_locked(self._locks / key)

    @property
    def _locks(self) -> Path:
        return self._root / "task-locks"

    def digest(self, path: Path, remember: bool = True) -> str:
        """A file's SHA-256. It is remembered until the file is touched, since datasets are large."""
        stamp = key_of(os.fsencode(path.absolute()).hex(), stamp_of(path))
        if known := self.read("files", stamp, FileRecord):
            return known.sha256
        sha256 = sha256_of(path)
        if remember and self._is_current:
            with suppress(OSError):  # The folder may be read-only.
                self.write("files", stamp, FileRecord(sha256=sha256))
        return sha256
