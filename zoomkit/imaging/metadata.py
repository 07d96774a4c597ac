"""What a file's header says, without decoding its pixels."""

import logging
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

import exifread

from zoomkit.imaging.files import is_packed, is_raw, read_picture
from zoomkit.imaging.images import open_image
from zoomkit.imaging.raw import open_raw

UNKNOWN = "unknown"
logging.getLogger("exifread").setLevel(logging.CRITICAL)  # it warns of every file without EXIF


@dataclass(frozen=True)
class Shot:
    path: Path
    camera: str
    focal_length: float  # in mm; 0 if the file does not say
    taken: datetime


def read_shot(path: Path) -> Shot:
    """For a RAW file."""
    with open_raw(path) as raw:
        other = raw.other
    return Shot(path, camera_model(path), other.focal_length, other.timestamp)


def camera_model(path: Path) -> str:
    return str(_tags(path, "Model").get("Image Model", "")).strip() or UNKNOWN


def exif_focal_length(path: Path) -> float:
    tags = _tags(path, "FocalLength")
    tag = tags.get("EXIF FocalLength") or tags.get("Image FocalLength")
    return float(tag.values[0]) if tag and tag.values[0].denominator else 0


def _tags(path: Path, last: str) -> dict:
    with path.open("rb") as file:
        try:
            return exifread.process_file(file, stop_tag=last, details=False, extract_thumbnail=False)
        except Exception:  # damaged EXIF fails in many ways, and the pixels may still be sound
            return {}


def pixel_aspect(path: Path) -> float:
    """The width of a RAW file's upright pixels over their height."""
    with open_raw(path) as raw:
        return 1 / raw.sizes.pixel_aspect if raw.sizes.flip & 4 else raw.sizes.pixel_aspect


def long_side(path: Path) -> int:
    """In pixels. Unlike the height, it does not depend on the orientation."""
    if is_packed(path):
        return max(read_picture(path).size)
    if is_raw(path):
        with open_raw(path) as raw:
            return max(raw.sizes.height, raw.sizes.width)
    with open_image(path) as image:
        return max(image.size)
