"""The words in a file, wherever its format keeps them."""

import codecs
import gzip
import io
import pickletools
import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import suppress

_DEEPEST = 3  # Of archives within archives.


def as_text(content: bytes) -> str | None:
    with suppress(UnicodeDecodeError):
        return None if b"\0" in content else content.decode()
    return None


def pieces_of(content: bytes, depth: int = 0) -> Iterator[str | bytes]:
    """Yields the texts that a file is known to hold, and as bytes whatever else may hide one."""
    if (text := as_text(content)) is not None:
        yield text
        return
    yield content
    if content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        yield content.decode("utf-16", "replace")
    elif content[8:10] == b'{"':  # A safetensors file starts with the length of its header.
        yield content[8 : 8 + int.from_bytes(content[:8], "little")].decode(errors="replace")
    elif content.startswith(b"\x80"):
        yield "\n".join(_pickled_texts(content))
    elif depth < _DEEPEST:
        # The search goes on in whatever could be unpacked.
        with suppress(zipfile.BadZipFile, zlib.error, OSError, EOFError, RuntimeError):
            for member in _members(content):
                yield from pieces_of(member, depth + 1)


def _pickled_texts(content: bytes) -> Iterator[str]:
    """Nothing is unpickled. An old checkpoint of torch's is several pickles in a row, and then its tensors."""
    stream = io.BytesIO(content)
    with suppress(ValueError):
        while content[stream.tell() :][:1] == b"\x80":
            yield from (value for _, value, _ in pickletools.genops(stream) if isinstance(value, str))


def _members(content: bytes) -> Iterator[bytes]:
    if content.startswith(b"PK\x03\x04"):
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            yield "\n".join(archive.namelist()).encode()
            # A checkpoint's tensors are not compressed, and were searched with the whole file.
            yield from (archive.read(name) for name in archive.namelist() if not re.search(r"/data/\d+$", name))
    elif content.startswith(b"\x1f\x8b"):
        yield gzip.decompress(content)
    elif content.startswith(b"MATLAB 5"):  # Each variable is compressed by itself.
        start = 128
        while start < len(content):
            end = start + 8 + int.from_bytes(content[start + 4 : start + 8], "little")
            with suppress(zlib.error):
                yield zlib.decompress(content[start + 8 : end])
            start = end
