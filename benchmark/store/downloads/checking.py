"""The digests of cached files, without reading gigabytes at every start."""

import os
from contextlib import suppress
from pathlib import Path

from benchmark.store import key_of, write_text
from zoomkit.digests import sha256_of, stamp_of
from zoomkit.paths import cache_folder

_ALWAYS_READ_BYTES = 1 << 20  # Reading a smaller file is as quick as looking its digest up.


def digest_of(path: Path) -> str:
    """Returns a cached file's SHA-256. That of a large one is remembered until the file is touched."""
    if path.stat().st_size < _ALWAYS_READ_BYTES:
        return sha256_of(path)
    note, stamp = cache_folder() / ".digests" / key_of(os.fsencode(path).hex()), stamp_of(path)
    with suppress(OSError, ValueError):
        sha256, known = note.read_text("ascii").split("\n")
        if known == stamp:
            return sha256
    sha256 = sha256_of(path)
    with suppress(OSError):  # A shared cache may be read-only.
        write_text(note, f"{sha256}\n{stamp}")
    return sha256
