"""Which files are pictures, and reading any of them."""

import unicodedata
from pathlib import Path

from zoomkit.imaging.images import read_image
from zoomkit.imaging.picture import Picture
from zoomkit.imaging.raw import read_raw

IMAGE_SUFFIXES = {".png", ".jpg", ".jpeg", ".tif", ".tiff", ".bmp", ".webp"}
RAW_SUFFIXES = {
    *(".3fr", ".arw", ".cr2", ".cr3", ".crw", ".dcr", ".dng", ".erf", ".iiq", ".kdc", ".mef", ".mos"),
    *(".mrw", ".nef", ".nrw", ".orf", ".pef", ".raf", ".raw", ".rw2", ".rwl", ".sr2", ".srf", ".srw", ".x3f"),
}


def is_raw(path: Path) -> bool:
    return path.suffix.lower() in RAW_SUFFIXES


def read_picture(path: Path) -> Picture:
    return read_raw(path) if is_raw(path) else read_image(path)


def visible(folder: Path) -> list[Path]:
    """A folder's entries in order, without what operating systems and archivers leave behind."""
    return sorted(path for path in folder.iterdir() if not path.name.startswith((".", "__MACOSX")))


def pictures_in(folder: Path) -> list[Path]:
    """The pictures directly in a folder."""
    suffixes = IMAGE_SUFFIXES | RAW_SUFFIXES
    return [path for path in visible(folder) if path.suffix.lower() in suffixes and not path.is_dir()]


def stem(path: Path) -> str:
    """The name without its extension. macOS stores accents decomposed; this composes them."""
    return unicodedata.normalize("NFC", path.stem)
