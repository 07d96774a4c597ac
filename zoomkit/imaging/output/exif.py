"""The EXIF that an enlarged picture keeps: the camera's name and the exposure, and nothing of place or owner."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import tifffile
from PIL import ExifTags, Image, TiffImagePlugin

from zoomkit.imaging.metadata import number, read_tags

_RATIOS = ("ExposureTime", "FNumber", "FocalLength")
# tifffile will not write a pointer to an EXIF directory, so it writes this unused tag, which is then renumbered.
_STAND_IN = 34666


@dataclass(frozen=True)
class Exif:
    make: str = ""
    model: str = ""
    exposure: dict[int, Any] = field(default_factory=dict)

    @classmethod
    def read(cls, path: Path) -> "Exif":
        tags = read_tags(path)

        def text(name: str) -> str:
            return str(tags.get(name, "")).encode("ascii", "ignore").decode().strip(" \0")

        exposure: dict[str, Any] = {name: TiffImagePlugin.IFDRational(number(tags, name)) for name in _RATIOS}
        exposure["ISOSpeedRatings"] = min(int(number(tags, "ISOSpeedRatings")), 65535)
        exposure |= {name: text(name) for name in ("DateTimeOriginal", "LensModel")}
        return cls(
            text("Make"), text("Model"), {ExifTags.Base[name]: value for name, value in exposure.items() if value}
        )

    def for_png(self) -> bytes:
        exif = Image.Exif()
        exif.update({code: value for code, _, _, value in self._names()})
        if self.exposure:
            exif.get_ifd(ExifTags.IFD.Exif).update(self.exposure)
        return exif.tobytes().removeprefix(b"Exif\0\0") if exif else b""

    def _names(self) -> list[tuple[int, str, int, Any]]:
        return [(code, "s", 0, text) for code, text in ((271, self.make), (272, self.model)) if text]

    def tiff_tags(self, is_big: bool = False) -> list[tuple[int, str, int, Any]]:
        """Once a file is written with these, `finish_tiff` must follow."""
        return self._names() + ([(_STAND_IN, "Q" if is_big else "I", 1, 0)] if self.exposure else [])

    def finish_tiff(self, path: Path) -> None:
        if not self.exposure:
            return
        with tifffile.TiffFile(path) as tiff:
            entry, width = tiff.pages.first.tags[_STAND_IN].offset, tiff.tiff.offsetsize
        # Pillow lays the directory out as classic TIFF or as BigTIFF, by the file's header.
        with path.open("rb") as file:
            directory = TiffImagePlugin.ImageFileDirectory_v2(file.read(2 * width), group=ExifTags.IFD.Exif)
        directory.update(self.exposure)
        with path.open("rb+") as file:
            file.write(bytes(file.seek(0, 2) % 2))
            start = file.tell()
            file.write(directory.tobytes(start))
            file.seek(entry)
            file.write(ExifTags.IFD.Exif.to_bytes(2, "little"))
            file.seek(entry + 4 + width)
            file.write(start.to_bytes(width, "little"))
