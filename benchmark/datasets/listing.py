"""A dataset's folders and files, listed once, with an index of what their headers say."""

import json
import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from benchmark.store import Store, key_of, write_text
from zoomkit.digests import sha256_of, stamp_of
from zoomkit.errors import UserError
from zoomkit.imaging.files import HIDDEN, PICTURE_SUFFIXES, composed
from zoomkit.imaging.metadata import Header, read_header

MOST_FILES = 2_000_000
_INDEX_VERSION = 3  # Raise it whenever a header would be read otherwise.


class FileIndex:
    """Each file's header, for as long as the file is not touched. With a store, that outlasts the command."""

    def __init__(self, dataset: Path | None = None, store: Store | None = None) -> None:
        self._entries: dict[str, tuple[str, Sequence]] = {}  # Each path's stamp and header.
        self._is_changed, self._file, self._store = False, None, store
        if dataset and store:
            # Paths are kept as they were given, so the working folder is part of the key.
            place = (os.fsencode(path).hex() for path in (dataset, dataset.resolve()))
            self._file = store.folder("indexes", key_of(_INDEX_VERSION, *place) + ".json")
            with suppress(OSError, ValueError):
                self._entries = json.loads(self._file.read_bytes())

    def header(self, path: Path) -> Header:
        known, header = self._entries.get(str(path), ("", ()))
        if not (stamp := stamp_of(path)) or stamp != known:
            header, self._is_changed = read_header(path), True
            self._entries[str(path)] = stamp, header
        return Header(*header)

    def digest(self, path: Path) -> str:
        return self._store.digest(path, remember=False) if self._store else sha256_of(path)

    def save(self) -> None:
        if self._file and self._is_changed:
            write_text(self._file, json.dumps(self._entries))
            self._is_changed = False


@dataclass(eq=False)
class Folder:
    path: Path
    parts: tuple[str, ...]  # The names that lead to it from the dataset's own folder.
    index: FileIndex
    pictures: list[Path] = field(default_factory=list)
    others: list[Path] = field(default_factory=list)
    folders: list["Folder"] = field(default_factory=list)

    @property
    def name(self) -> str:
        return self.parts[-1] if self.parts else composed(self.path.resolve().name)

    def child(self, *names: str) -> "Folder | None":
        """The subfolder with one of these lower-case names."""
        return next((folder for folder in self.folders if folder.name.lower() in names), None)

    def walk(self, depth: float = float("inf")) -> Iterator["Folder"]:
        """This folder, and those down to `depth` levels below it."""
        yield self
        for folder in self.folders if depth else ():
            yield from folder.walk(depth - 1)


def list_folder(root: Path, index: FileIndex) -> Folder:
    """The whole tree in order, without what operating systems and archivers leave behind. Links are followed."""
    count = 0

    def read(path: Path, parts: tuple[str, ...], above: frozenset[tuple[int, int]]) -> Folder:
        nonlocal count
        folder, stat = Folder(path, parts, index), path.stat()
        # Some of Windows' network drives give every folder the number 0.
        if (identity := (stat.st_dev, stat.st_ino or hash(path.resolve()))) in above:
            return folder
        with os.scandir(path) as found:
            entries = sorted((entry.name, entry.is_dir()) for entry in found if not entry.name.startswith(HIDDEN))
        if parts and ("_store", True) in entries:  # Our own results, beside a dataset file that names this folder.
            return folder
        if (count := count + len(entries)) > MOST_FILES:
            raise UserError(f"{root} holds over {MOST_FILES:,} files: give the folder of one dataset.")
        for name, is_folder in entries:
            if is_folder:
                folder.folders.append(read(path / name, (*parts, composed(name)), above | {identity}))
            else:
                is_picture = name[name.rfind(".") :].lower() in PICTURE_SUFFIXES
                (folder.pictures if is_picture else folder.others).append(path / name)
        return folder

    return read(root, (), frozenset())
