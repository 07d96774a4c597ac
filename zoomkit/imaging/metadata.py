"""What a file's header says, without decoding its pixels."""

import logging
import struct
from collections.abc import Callable, Iterator
from datetime import UTC, datetime
from io import BytesIO
from pathlib import Path
from typing import BinaryIO, NamedTuple

import exifread

from zoomkit.errors import UserError
from zoomkit.imaging.decoding.decoded import Outline
from zoomkit.imaging.files import is_packed, is_raw
from zoomkit.imaging.images import outline_image
from zoomkit.imaging.packed import packed_size
from zoomkit.imaging.raw import open_raw, skipped_lines

UNKNOWN = "unknown"
_EXIF_TIME = "%Y:%m:%d %H:%M:%S"
_BYTES_WITH_EXIF = 300_000  # Of a file that only embeds it.
_WITH_REVISIONS = (".tif", ".tiff", ".heic", ".heif", ".hif", ".dng")  # Others need not be opened to plan a run.
logging.getLogger("exifread").setLevel(logging.CRITICAL)  # it warns of every file without EXIF


class Header(NamedTuple):
    """The sides are sorted, so that they do not depend on the orientation."""

    long_side: int = 0
    short_side: int = 0
    camera: str = UNKNOWN
    focal_length: float = 0  # In mm; 0 if the file does not say.
    taken: str = ""  # As EXIF writes it, which sorts by time.
    problem: str = ""  # Why the file cannot be read.
    revision: int = 0  # As in `Outline`.


def read_header(path: Path) -> Header:
    try:
        *size, revision = _outline(path)
    except UserError as error:
        return Header(problem=str(error).removeprefix(f"{path} "))
    except OSError as error:
        return Header(problem=f"cannot be opened ({error.strerror})")
    tags = {} if is_packed(path) else read_tags(path)
    # Blackmagic's files have only the DNG tag UniqueCameraModel.
    camera = str(tags.get("Model") or tags.get("Tag 0xC614") or "").strip() or UNKNOWN
    taken = str(tags.get("DateTimeOriginal", ""))
    return Header(max(size), min(size), camera, number(tags, "FocalLength"), taken, revision=revision)


def _outline(path: Path) -> Outline:
    if is_packed(path):
        return Outline(*packed_size(path))
    if not is_raw(path):
        return outline_image(path)
    with open_raw(path) as raw:
        return Outline(raw.sizes.height, raw.sizes.width, revision=int(any(skipped_lines(raw, path))))


def revised(digest: str, path: Path, header_of: Callable[[Path], Header] = read_header) -> str:
    """What stands for a file's pixels in a key. For all but a few kinds of file, that is the digest itself."""
    revision = header_of(path).revision if path.suffix.lower() in _WITH_REVISIONS else 0
    return f"{digest}/{revision}" if revision else digest


def number(tags: dict[str, object], name: str) -> float:
    """The tag's first value, or 0 if it has none."""
    try:
        return float(tags[name][0])  # type: ignore[index]
    except (KeyError, IndexError, TypeError, ValueError, ZeroDivisionError):
        return 0


def read_tags(path: Path) -> dict[str, object]:
    """EXIF tags by their bare names. A value is text, or a list of numbers."""
    with path.open("rb") as file:
        head = file.read(16)
        file.seek(0)
        if head[6:14] == b"HEAPCCDR":
            return _ciff_tags(file.read())
        if head[4:11] == b"ftypcrx":  # A CR3 holds the main directory and the EXIF one as two small TIFF files.
            start = file.read(_BYTES_WITH_EXIF)
            return _exif(BytesIO(start.partition(b"CMT1")[2])) | _exif(BytesIO(start.partition(b"CMT2")[2]))
        if head.startswith((b"FUJIFILM", b"\0MRM")):
            marker = b"Exif\0\0" if head.startswith(b"FUJIFILM") else b"\0TTW"
            embedded = file.read(_BYTES_WITH_EXIF).partition(marker)[2]
            return _exif(BytesIO(embedded if head.startswith(b"FUJIFILM") else embedded[4:]))
        return _exif(file)


def _exif(file: BinaryIO) -> dict[str, object]:
    try:
        tags = exifread.process_file(file, details=False, extract_thumbnail=False)
    except Exception:  # damaged EXIF fails in many ways, and the pixels may still be sound
        return {}
    named = ((name.partition(" "), tag) for name, tag in tags.items())
    return {name: tag.values for (directory, _, name), tag in named if directory in ("Image", "EXIF")}


def _ciff_tags(data: bytes) -> dict[str, object]:
    """Canon's CRW files are older than EXIF in RAW files, and exifread does not read them."""
    tags: dict[str, object] = {}
    try:
        for kind, value in _ciff_entries(memoryview(data)[struct.unpack_from("<I", data, 2)[0] :], depth=4):
            if kind == 0x080A:
                tags["Make"], tags["Model"], *_ = bytes(value).decode("latin-1").split("\0")
            elif kind == 0x180E:
                tags["DateTimeOriginal"] = (
                    f"{datetime.fromtimestamp(struct.unpack_from('<I', value)[0], UTC):{_EXIF_TIME}}"
                )
            elif kind == 0x1818:  # Stops of shutter speed and aperture follow the exposure compensation.
                _, speed, aperture = struct.unpack_from("<3f", value)
                tags["ExposureTime"], tags["FNumber"] = [2**-speed], [2 ** (aperture / 2)]
            elif kind == 0x5029:
                lens, length = struct.unpack_from("<HH", value)
                tags["FocalLength"] = [length / 32 if lens == 2 else length]  # A zoom lens counts in 32nds of a mm.
    except (struct.error, ValueError, OverflowError):
        return {}
    return tags


def _ciff_entries(heap: memoryview, depth: int) -> Iterator[tuple[int, memoryview]]:
    """A heap ends with the place of its table. An entry holds its value, or points to it or to another heap."""
    (table,) = struct.unpack_from("<I", heap, len(heap) - 4)
    for start in range(table + 2, table + 2 + 10 * min(struct.unpack_from("<H", heap, table)[0], 64), 10):
        kind, length, offset = struct.unpack_from("<HII", heap, start)
        if kind & 0x4000:
            yield kind, heap[start + 2 : start + 10]
        elif kind >> 8 in (0x28, 0x30) and depth:
            yield from _ciff_entries(heap[offset : offset + length], depth - 1)
        else:
            yield kind, heap[offset : offset + length]
