"""The content-keyed store under `--out`, and the versioned records in it.

A result exists once its record does, which is written last. That is `record.json` in a folder named by its key, or
for the results of which there is one for each image, a line in a journal.
"""

import hashlib
import json
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import Any, Literal, TypeVar
from uuid import uuid4

from filelock import FileLock, Timeout
from pydantic import ConfigDict
from pydantic_core import from_json, to_jsonable_python

from benchmark.store.journal import Journal, journal_at
from benchmark.terminal import say
from zoomkit.errors import UserError
from zoomkit.settings import Settings

Shelf = Literal[
    "pairs",
    "parts",
    "predictions",
    "scores",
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
_IN_JOURNALS = {"pairs", "predictions", "scores", "crops", "files", "checks"}
FORMAT = 2
_encode = json.JSONEncoder(sort_keys=True).encode


class Record(Settings):
    model_config = ConfigDict(allow_inf_nan=True, ser_json_inf_nan="strings")

    format: int = FORMAT


RecordT = TypeVar("RecordT", bound=Record)


class Result(Record):
    """The record of a task's work."""

    versions: dict[str, str] = {}  # Of the libraries that did it. Format 1 has none.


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
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


def file_name(name: str) -> str:
    """A pair's, dataset's or row's name as one file name on any system."""
    return re.sub(r'[\\/:*?"<>|]|^\.', "_", name)


def write_text(path: Path, text: str) -> None:
    with atomic(path) as scratch:
        scratch.write_text(text, encoding="utf-8", newline="")


def read_values(path: Path) -> dict[str, Any]:
    """A record's JSON. Raises ValueError for a damaged file."""
    return _parse(path.read_bytes(), path)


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
    out: Path

    def folder(self, shelf: Shelf, key: str) -> Path:
        return self.out / "_store" / shelf / key

    def read(self, shelf: Shelf, key: str, kind: type[RecordT]) -> RecordT | None:
        """The record, or None if it is absent or damaged: either way the work is to be done."""
        try:
            return self.get(shelf, key, kind)
        except FileNotFoundError:
            return None
        except ValueError:
            in_journal = shelf in _IN_JOURNALS and (journal := self._journal(shelf, key)).line(key)
            say_damaged(f"{key} in {journal.path}" if in_journal else self.folder(shelf, key) / "record.json")
            return None

    def keys(self, shelf: Shelf) -> list[str]:
        found = set()
        for path in self.folder(shelf, "").glob("[!.]*"):
            found.update(journal_at(str(path)).keys() if path.suffix == ".jsonl" else [path.name.removesuffix(".npy")])
        return sorted(found)

    def get(self, shelf: Shelf, key: str, kind: type[RecordT]) -> RecordT:
        if shelf in _IN_JOURNALS and (line := (journal := self._journal(shelf, key)).line(key)):
            if key not in journal.parsed:
                journal.parsed[key] = kind.model_validate(_parse(line, journal.path))
            return journal.parsed[key]
        with open(f"{self._root}/{shelf}/{key}/record.json", "rb") as file:  # noqa: PTH123 (Path is slower.)
            return kind.model_validate(_parse(file.read(), file.name))

    def write(self, shelf: Shelf, key: str, record: Record) -> None:
        if shelf in _IN_JOURNALS:
            self._journal(shelf, key).append(key, record.model_dump_json().encode())
        else:
            write_text(self.folder(shelf, key) / "record.json", record.model_dump_json(indent=1))

    def _journal(self, shelf: Shelf, key: str) -> Journal:
        return journal_at(f"{self._root}/{shelf}/{key[:2]}.jsonl")

    @cached_property
    def _root(self) -> str:
        return str(self.out / "_store")

    def arrays(self, shelf: Shelf, key: str) -> Path:
        """The one file that holds a result's arrays."""
        return self.folder(shelf, f"{key}.npy")

    def has_arrays(self, shelf: Shelf, key: str, size: int) -> bool:
        """Whether that file is there, to its last byte."""
        try:
            is_whole = os.stat(f"{self._root}/{shelf}/{key}.npy").st_size == size  # noqa: PTH116
        except FileNotFoundError:
            return False
        if not is_whole:
            say_damaged(self.arrays(shelf, key))
        return is_whole

    def lock(self, key: str) -> FileLock:
        """The operating system drops the lock when its holder dies."""
        folder = self.out / "_store" / "locks"
        folder.mkdir(parents=True, exist_ok=True)
        return FileLock(folder / key)

    def drop_lock(self, key: str) -> None:
        """For its holder, once the work is done. Whoever comes later makes a new one, and finds nothing to do."""
        (self.out / "_store" / "locks" / key).unlink(missing_ok=True)

    def claimed(self, key: str) -> bool:
        """Whether a live process is working on it."""
        try:
            if (self.out / "_store" / "locks" / key).exists():
                with self.lock(key).acquire(blocking=False):
                    pass
        except Timeout:
            return True
        return False

    def digest(self, path: Path, remember: bool = True) -> str:
        """A file's SHA-256. It is remembered until the file is touched, since datasets are large."""
        stat = path.stat()
        stamp = key_of(os.fsencode(path.resolve()).hex(), stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns)
        if known := self.read("files", stamp, FileRecord):
            return known.sha256
        with path.open("rb") as file:
            sha256 = hashlib.file_digest(file, "sha256").hexdigest()
        if remember:
            self.write("files", stamp, FileRecord(sha256=sha256))
        return sha256
