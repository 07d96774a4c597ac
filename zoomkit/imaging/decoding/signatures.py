"""A file's format by its first bytes, whatever its name says."""

import re
from pathlib import Path

from zoomkit.errors import UserError

_READ = {
    "PNG": rb"\x89PNG",
    "JPEG": rb"\xff\xd8\xff",
    "TIFF": rb"II[*+]\0|MM\0[*+]",
    "BMP": rb"BM.{4}\0{4}",
    "WebP": rb"RIFF.{4}WEBP",
    "GIF": rb"GIF8[79]a",
    "AVIF": rb".{4}ftypavi[fs]",
    "HEIF": rb".{4}ftyp(hei[cxms]|hev[cxms]|m[is]f1)",
    "PPM": rb"P[1-6]\s",
}
_UNREAD = {
    "JPEG XL": rb"\xff\x0a|\0\0\0\x0cJXL ",
    "JPEG 2000": rb"\xff\x4f\xff\x51|\0\0\0\x0cjP  ",
    "JPEG XR": rb"II\xbc",
    "OpenEXR": rb"\x76\x2f\x31\x01",
    "Radiance HDR": rb"#\?(RADIANCE|RGBE)",
    "Photoshop": rb"8BPS",
    "PAM": rb"P7\s",
    "PFM": rb"P[Ff]\s",
    "QOI": rb"qoif",
    "PDF": rb"%PDF",
    "PostScript": rb"%!PS|\xc5\xd0\xd3\xc6",
    "SVG": rb"<svg",
}
READ_FORMATS = frozenset(_READ)


def format_of(path: Path) -> str | None:
    with path.open("rb") as file:
        head = file.read(16)
    return next((name for name, start in (_READ | _UNREAD).items() if re.match(start, head, re.DOTALL)), None)


def refuse_unread_format(path: Path) -> None:
    if (name := format_of(path)) in _UNREAD:
        raise UserError(f"{path} is in the format {name}, which is not read: save it as PNG or TIFF.")
