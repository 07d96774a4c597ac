"""Telling whether a file has changed: quickly by its stamp, and surely by its digest."""

import hashlib
import os
from functools import lru_cache
from pathlib import Path


def stamp_of(path: Path | str) -> str:
    """Returns text that changes whenever the file is touched or another takes its name. It is empty if there is none.

    Renaming a folder changes no time of the files in it, and archives give many files one date, so the inode counts.
    """
    try:
        stat = os.stat(path)  # noqa: PTH116 (This is called for every file of a dataset, and Path is slower.)
    except OSError:
        return ""
    return f"{stat.st_ino} {stat.st_size} {stat.st_mtime_ns} {stat.st_ctime_ns}"


def sha256_of(path: Path) -> str:
    """Returns the digest of a file's bytes. A process reads them again only once the file's stamp has changed."""
    return _sha256(path.absolute(), stamp_of(path))


@lru_cache(4096)
def _sha256(path: Path, stamp: str) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
