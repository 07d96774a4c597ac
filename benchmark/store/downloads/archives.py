"""Unpacking an archive into a folder of its own, and knowing later that its files are unchanged."""

import json
import shutil
import tarfile
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import IO

from benchmark.store import write_text
from benchmark.store.downloads.checking import digest_of
from benchmark.store.downloads.remote import DownloadError, is_plain_path


def unpack(archive: Path, folder: Path) -> None:
    """The caller holds the archive's lock. The list of contents is written last, so no half of it passes for all."""
    _contents_file(folder).unlink(missing_ok=True)
    shutil.rmtree(folder, ignore_errors=True)
    try:
        contents = {name: _write(member, name, folder) for name, member in _members(archive)}
    except (ValueError, EOFError, tarfile.TarError, zipfile.BadZipFile, zlib.error) as error:
        shutil.rmtree(folder, ignore_errors=True)
        reason = "it is no zip or tar archive" if isinstance(error, tarfile.ReadError) else error
        raise DownloadError(f"{archive.name} was not unpacked, since {reason}: correct the catalogue.") from error
    write_text(_contents_file(folder), json.dumps(contents))


def is_unpacked(folder: Path) -> bool:
    try:
        contents = json.loads(_contents_file(folder).read_bytes())
        return all(digest_of(folder / name) == sha256 for name, sha256 in contents.items())
    except (FileNotFoundError, ValueError):
        return False


def files_in(folder: Path) -> list[Path]:
    """Returns those that the archive held, whatever has been put beside them."""
    return sorted(folder / name for name in json.loads(_contents_file(folder).read_bytes()))


def _contents_file(folder: Path) -> Path:
    return folder.with_suffix(".json")


def _members(archive: Path) -> Iterator[tuple[str, IO[bytes]]]:
    """Only plain files are ever written, so that no link can lead a later one out of the folder."""
    if zipfile.is_zipfile(archive):
        with zipfile.ZipFile(archive) as zipped:
            yield from ((entry.filename, zipped.open(entry)) for entry in zipped.infolist() if not entry.is_dir())
        return
    with tarfile.open(archive) as tarred:
        for entry in tarred:
            if entry.isfile() and (member := tarred.extractfile(entry)):
                yield entry.name, member
            elif not entry.isdir():
                raise ValueError(f"its {entry.name} is a link or a device")


def _write(member: IO[bytes], name: str, folder: Path) -> str:
    """Returns the file's digest."""
    if not is_plain_path(name.removeprefix("./")):
        raise ValueError(f"its {name} would lie outside its folder")
    path = folder / name
    path.parent.mkdir(parents=True, exist_ok=True)
    with member, path.open("wb") as file:
        shutil.copyfileobj(member, file)
    return digest_of(path)
