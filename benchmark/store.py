"""The content-keyed store under `--out`, and the versioned records in it.

A result is a folder named by its key. It exists once its `record.json` does, which is written last.
"""

import hashlib
import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Literal, TypeVar
from uuid import uuid4

from filelock import FileLock, Timeout
from pydantic import ConfigDict
from pydantic_core import to_jsonable_python

from benchmark.terminal import say
from zoomkit.errors import UserError
from zoomkit.settings import Settings

Stage = Literal[
    "pairs", "parts", "predictions", "scores", "costs", "kernels", "files", "failures", "tracked", "plans", "searches"
]
FORMAT = 1


class Record(Settings):
    model_config = ConfigDict(allow_inf_nan=True, ser_json_inf_nan="strings")

    format: int = FORMAT


RecordT = TypeVar("RecordT", bound=Record)


class FileRecord(Record):
    sha256: str


def key_of(*ingredients: Any) -> str:
    text = json.dumps(to_jsonable_python(ingredients), sort_keys=True)
    return hashlib.sha256(text.encode()).hexdigest()[:20]


@cache
def code_key(*modules: str) -> str:
    """A digest of the source of these modules and packages, which are found but not run."""
    digest = hashlib.sha256()
    for module in modules:
        spec = find_spec(module)
        if spec is None or spec.origin is None:
            raise UserError(f"module '{module}' cannot be found: install it or correct the name.")
        origin = Path(spec.origin)
        for path in sorted(origin.parent.rglob("[!.]*.py")) if spec.submodule_search_locations else [origin]:
            digest.update(path.read_bytes().replace(b"\r\n", b"\n"))
    return digest.hexdigest()[:20]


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


def write_text(path: Path, text: str) -> None:
    with atomic(path) as scratch:
        scratch.write_text(text, encoding="utf-8", newline="")


def read_values(path: Path) -> dict[str, Any]:
    """A record's JSON. Raises ValueError for a damaged file."""
    values = json.loads(path.read_bytes())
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

    def folder(self, stage: Stage, key: str) -> Path:
        return self.out / "_store" / stage / key

    def read(self, stage: Stage, key: str, kind: type[RecordT]) -> RecordT | None:
        """The record, or None if it is absent or damaged: either way the work is to be done."""
        try:
            return self.get(stage, key, kind)
        except FileNotFoundError:
            return None
        except ValueError:
            say_damaged(self.folder(stage, key) / "record.json")
            return None

    def keys(self, stage: Stage) -> list[str]:
        return sorted(path.name for path in self.folder(stage, "").glob("[!.]*"))

    def get(self, stage: Stage, key: str, kind: type[RecordT]) -> RecordT:
        return kind.model_validate(read_values(self.folder(stage, key) / "record.json"))

    def write(self, stage: Stage, key: str, record: Record) -> None:
        write_text(self.folder(stage, key) / "record.json", record.model_dump_json(indent=1))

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
