"""Which files are pictures, and reading any of them."""

import os
import unicodedata
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from zoomkit.errors import UserError
from zoomkit.imaging.decoding.decoded import as_floats, rgb_planes
from zoomkit.imaging.decoding.signatures import READ_FORMATS, format_of
from zoomkit.imaging.images import IMAGE_SUFFIXES, read_image
from zoomkit.imaging.packed import read_packed
from zoomkit.imaging.picture import Picture
from zoomkit.imaging.raw import read_raw

RAW_SUFFIXES = {
    *(".3fr", ".arw", ".cr2", ".cr3", ".crw", ".dcr", ".dng", ".erf", ".fff", ".iiq", ".kdc", ".mef", ".mos"),
    *(".mrw", ".nef", ".nrw", ".orf", ".pef", ".raf", ".raw", ".rw2", ".rwl", ".sr2", ".srf", ".srw", ".x3f"),
}
PICTURE_SUFFIXES = IMAGE_SUFFIXES | RAW_SUFFIXES | {".npz"}
HIDDEN = (".", "__MACOSX", "@eaDir")
# Pictures in these formats are named, so that none is passed over in silence.
UNREAD_SUFFIXES = {
    *(".dds", ".exr", ".gif", ".gpr", ".hdr", ".j2k", ".jp2", ".jpf", ".jxl", ".jxr", ".mat", ".npy", ".pam", ".pbm"),
    *(".pcx", ".psb", ".psd", ".qoi", ".tga", ".xcf"),
}
# Files with these endings are notes, previews and depths, so they are not opened to see whether they are pictures.
_COMPANIONS = {".csv", ".json", ".md", ".pdf", ".pfm", ".svg", ".thm", ".txt", ".xml", ".xmp", ".yaml", ".yml"}


def is_raw(path: Path) -> bool:
    return path.suffix.lower() in RAW_SUFFIXES or is_packed(path)


def is_packed(path: Path) -> bool:
    return path.suffix.lower() == ".npz"


def unread_format(path: Path) -> str:
    remedy = "convert it to DNG" if path.suffix.lower() == ".gpr" else "if it is a picture, save it as PNG or TIFF"
    return f"is a {path.suffix[1:].upper() or 'nameless kind of'} file, a format that is not read: {remedy}"


def why_unread(path: Path) -> str | None:
    """For a file without the ending of a picture that is read: why it is not, or None if it is no picture at all."""
    if (suffix := path.suffix.lower()) in UNREAD_SUFFIXES:
        return unread_format(path)
    if suffix in _COMPANIONS or not path.is_file() or not os.access(path, os.R_OK):
        return None
    name = format_of(path)
    return f"is a {name} picture under another ending: rename it" if name in READ_FORMATS else None


def read_picture(path: Path) -> Picture:
    if path.suffix.lower() not in PICTURE_SUFFIXES:
        try:
            return read_image(path)
        except UserError:
            raise UserError(f"{path} {unread_format(path)}.") from None
    if is_packed(path):
        return read_packed(path)
    return read_raw(path) if is_raw(path) else read_image(path)


def visible(folder: Path) -> list[Path]:
    """A folder's entries in order, without what operating systems and archivers leave behind."""
    return sorted(path for path in folder.iterdir() if not path.name.startswith(HIDDEN))


def pictures_in(folder: Path) -> list[Path]:
    """The pictures directly in a folder."""
    return [path for path in visible(folder) if path.suffix.lower() in PICTURE_SUFFIXES and not path.is_dir()]


def stem(path: Path) -> str:
    """The name without its extension."""
    return composed(path.stem)


def composed(name: str) -> str:
    """macOS stores accents decomposed, and a name may hold bytes that are no text."""
    return name if name.isascii() else unicodedata.normalize("NFC", os.fsencode(name).decode(errors="backslashreplace"))


@dataclass(frozen=True)
class NamedPicture:
    """A picture, with what messages call it."""

    name: str
    picture: Picture

    @classmethod
    def read(cls, path: Path) -> "NamedPicture":
        if not path.is_file():
            raise UserError(f"{path} is not a file: correct the path.")
        return cls(str(path), read_picture(path))

    @classmethod
    def of_array(cls, name: str, pixels: np.ndarray) -> "NamedPicture":
        return cls(name, Picture(as_floats(rgb_planes(checked_array(name, pixels)))))


def checked_array(name: str, pixels: np.ndarray) -> np.ndarray:
    """(H, W, C) from sRGB (H, W, 3) or grey (H, W), as uint8, uint16, or floats from 0 to 1."""
    if pixels.ndim not in (2, 3) or pixels.shape[2:] not in ((), (3,)) or not pixels.size:
        raise UserError(f"{name} has shape {pixels.shape}: give (height, width, 3), or (height, width) for grey.")
    if pixels.dtype in (np.uint8, np.uint16):
        return np.atleast_3d(pixels)
    if pixels.dtype.kind != "f" or not (pixels.min() > -0.5 and pixels.max() < 1.5):
        raise UserError(f"{name} is neither uint8, uint16, nor floats from 0 to 1: convert it.")
    return np.atleast_3d(pixels).clip(0, 1).astype(np.float32, copy=False)
