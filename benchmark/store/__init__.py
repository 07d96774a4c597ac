"""The content-keyed store under `--out`, and the versioned records in it.

A result is a folder named by its key. It exists once its `record.json` does, which is written last.
"""

import hashlib
import json
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, Literal, TypeVar
from uuid import uuid4

from filelock import FileLock, Timeout
from pydantic import ConfigDict
from pydantic_core import to_jsonable_python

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
]
FORMAT = 2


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
    text = json.dumps(to_jsonable_python(ingredients), sort_keys=True)
    return hashlib.sha256(text.encode()).hexdigest()[:20]


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yields a scratch path, which takes the place of `path` only once it is whole."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{uuid4().hex}{path.suffix}")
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
    try:
        values = json.loads(path.read_bytes())
    except RecursionError:
        raise ValueError(f"{path} is nested too deeply") from None
    if not isinstance(values, dict) or not isinstance(found := values.get("format"), int):
        raise ValueError(f"{path} is no record")
    if found > FORMAT:
        raise UserError(f"{path} was written by a newer zoombench (format {found}): upgrade, or use another --out.")
    return values


@cache
def say_damaged(path: Path) -> None:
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
            say_damaged(self.folder(shelf, key) / "record.json")
            return None

    def keys(self, shelf: Shelf) -> list[str]:
        return sorted(path.name for path in self.folder(shelf, "").glob("[!.]*"))

    def get(self, shelf: Shelf, key: str, kind: type[RecordT]) -> RecordT:
        return kind.model_validate(read_values(self.folder(shelf, key) / "record.json"))

    def write(self, shelf: Shelf, key: str, record: Record) -> None:
        write_text(self.folder(shelf, key) / "record.json", record.model_dump_json(indent=1))

    def lock(self, key: str) -> FileLock:
        """The operating system drops the lock when its holder dies."""
        folder = self.out / "_store" / "locks"
        folder.mkdir(parents=True, exist_ok=True)
        return FileLock(folder / key)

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
