"""Finding what each format but TIFF says of its colours."""

import struct
from pathlib import Path

import pi_heif
from PIL import Image

from zoomkit.imaging.decoding.colours import Colours, profile_for_codes, profile_for_exif, profile_for_png

_PNG_COLOUR_CHUNKS = (b"cICP", b"gAMA", b"cHRM", b"sRGB")
_BMP_FILE_HEADER, _BMP_V5_HEADER = 14, 124
_GIF_PROFILE = b"\x21\xff\x0bICCRGBG1012"


def declared_colours(image: Image.Image, path: Path) -> Colours:
    embedded = image.info.get("icc_profile") or None
    if image.format == "PNG":
        chunks = _png_chunks(path)
        if codes := chunks.get(b"cICP"):
            primaries, curve, _, is_full_range = struct.unpack("3B?", codes)
            return Colours(embedded, profile_for_codes(path, primaries, curve, is_full_range), chunks)
        return Colours(embedded, None if embedded else profile_for_png(image.info), chunks)
    return Colours(embedded, None if embedded else _implied_profile(image, path))


def _implied_profile(image: Image.Image, path: Path) -> bytes | None:
    if image.format in ("HEIF", "AVIF"):
        # Pillow does not pass on an AVIF's `nclx` box, but libheif reads the same container.
        codes = (image if image.format == "HEIF" else pi_heif.open_heif(path)).info.get("nclx_profile")
        return codes and profile_for_codes(path, codes["color_primaries"], codes["transfer_characteristics"])
    if image.format in ("JPEG", "MPO"):
        return profile_for_exif(image.getexif())
    if image.format == "BMP":
        return _bmp_profile(path)
    return _gif_profile(path) if image.format == "GIF" else None


def _png_chunks(path: Path) -> dict[bytes, bytes]:
    """Pillow skips `cICP`, and keeps none of the others as they were written."""
    chunks: dict[bytes, bytes] = {}
    with path.open("rb") as file:
        file.seek(8)
        while True:
            length, name = struct.unpack(">I4s", file.read(8))
            if name == b"IDAT":
                return chunks
            end = file.tell() + length + 4
            if name in _PNG_COLOUR_CHUNKS:
                chunks[name] = file.read(length)
            file.seek(end)


def _bmp_profile(path: Path) -> bytes | None:
    """Pillow skips the profile that a header of version 5 points to."""
    with path.open("rb") as file:
        file.seek(_BMP_FILE_HEADER)
        header = file.read(_BMP_V5_HEADER)
        if int.from_bytes(header[:4], "little") != _BMP_V5_HEADER or header[56:60] != b"DEBM":
            return None
        start, length = struct.unpack_from("<II", header, 112)
        file.seek(_BMP_FILE_HEADER + start)
        return file.read(length)


def _gif_profile(path: Path) -> bytes | None:
    """Pillow skips this extension, whose blocks each start with their length."""
    blocks, profile, start = path.read_bytes().partition(_GIF_PROFILE)[2], b"", 0
    while start < len(blocks) and (length := blocks[start]):
        profile += blocks[start + 1 : start + 1 + length]
        start += 1 + length
    return profile or None
