"""The ways in which a file says what its values mean, as one description."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from PIL import ExifTags

from zoomkit.errors import UserError
from zoomkit.imaging.decoding.icc import matrix_profile
from zoomkit.imaging.isp import decode_srgb

Curve = Callable[[np.ndarray], np.ndarray]  # From stored values to linear light, both from 0 to 1.
_D65, _ILLUMINANT_C = (0.3127, 0.329), (0.31, 0.316)
# Chromaticities are the x and y of white, red, green and blue.
_SRGB = (*_D65, 0.64, 0.33, 0.3, 0.6, 0.15, 0.06)
_ADOBE_RGB = (*_D65, 0.64, 0.33, 0.21, 0.71, 0.15, 0.06)
_P3 = (0.68, 0.32, 0.265, 0.69, 0.15, 0.06)
_STEPS = np.linspace(0, 1, 4096)


def _power(exponent: float) -> Curve:
    return lambda stored: stored**exponent


def _video(stored: np.ndarray) -> np.ndarray:
    return np.where(stored < 0.081, stored / 4.5, ((stored + 0.099) / 1.099) ** (1 / 0.45))


# These are the codes of ITU-T H.273, which HEIF, AVIF and PNG use. In both tables, 2 means unspecified.
_PRIMARIES = {
    **dict.fromkeys((1, 2), _SRGB),
    4: (*_ILLUMINANT_C, 0.67, 0.33, 0.21, 0.71, 0.14, 0.08),
    5: (*_D65, 0.64, 0.33, 0.29, 0.6, 0.15, 0.06),
    **dict.fromkeys((6, 7), (*_D65, 0.63, 0.34, 0.31, 0.595, 0.155, 0.07)),
    8: (*_ILLUMINANT_C, 0.681, 0.319, 0.243, 0.692, 0.145, 0.049),
    9: (*_D65, 0.708, 0.292, 0.17, 0.797, 0.131, 0.046),
    11: (0.314, 0.351, *_P3),
    12: (*_D65, *_P3),
    22: (*_D65, 0.63, 0.34, 0.295, 0.605, 0.155, 0.077),
}
_CURVES: dict[int, Curve] = {
    **dict.fromkeys((2, 13), decode_srgb),
    **dict.fromkeys((1, 6, 7, 11, 12, 14, 15), _video),
    **{4: _power(2.2), 5: _power(2.8), 8: _power(1)},
}
_HDR_CURVES = {16: "PQ", 18: "HLG"}


@dataclass(frozen=True)
class Colours:
    """With none of these, the values are sRGB."""

    embedded: bytes | None = None  # The file's own ICC profile.
    implied: bytes | None = None  # A profile for what the file says in another way. It comes before `embedded`.
    png_chunks: dict[bytes, bytes] = field(default_factory=dict)  # Those of a PNG that are about colour.

    @property
    def profile(self) -> bytes | None:
        return self.implied or self.embedded


def mode_of(profile: bytes | None) -> str | None:
    """Pillow's mode for the pixels that an RGB or grey profile describes."""
    return {b"RGB ": "RGB", b"GRAY": "L"}.get((profile or b"")[16:20])


def profile_for_codes(path: Path, primaries: int, curve: int, is_full_range: bool = True) -> bytes | None:
    """For an `nclx` box or a `cICP` chunk."""
    if curve in _HDR_CURVES:
        raise UserError(f"{path} is an HDR picture ({_HDR_CURVES[curve]}), which is not read: export it as sRGB.")
    if primaries not in _PRIMARIES or curve not in _CURVES:
        raise UserError(
            f"{path} has colours that are not read (primaries {primaries}, transfer {curve}): export it as sRGB."
        )
    if is_full_range:
        return _profile(_PRIMARIES[primaries], _CURVES[curve])
    return _profile(_PRIMARIES[primaries], lambda stored: _CURVES[curve](((255 * stored - 16) / 219).clip(0, 1)))


def profile_for_png(info: Mapping[Any, Any]) -> bytes | None:
    """For the chunks `gAMA` and `cHRM`, which `sRGB` overrides."""
    if "srgb" in info:
        return None
    gamma = info.get("gamma")
    # The standard has an sRGB file state a gamma of 1/2.2, and many writers state nothing else.
    curve = _power(1 / gamma) if gamma and abs(2.2 * gamma - 1) > 0.01 else decode_srgb
    return _profile(info.get("chromaticity", _SRGB), curve)


def profile_for_tags(white: Sequence[float], primaries: Sequence[float], table: Sequence[int]) -> bytes | None:
    """For TIFF's WhitePoint, PrimaryChromaticities and TransferFunction, each of which may be empty."""
    chromaticities = (*(white or _SRGB[:2]), *(primaries or _SRGB[2:]))
    if not table:
        return _profile(chromaticities, decode_srgb)
    return _profile(chromaticities, lambda stored: np.interp(stored, np.linspace(0, 1, len(table)), table) / 65535)


def profile_for_exif(exif: Any) -> bytes | None:
    """A camera that is set to Adobe RGB embeds no profile, and says so only with the index R03."""
    tags = exif.get_ifd(ExifTags.IFD.Exif)
    if tags.get(ExifTags.Base.ColorSpace) != 0xFFFF or ExifTags.IFD.Interop not in tags:
        return None
    is_adobe_rgb = exif.get_ifd(ExifTags.IFD.Interop).get(ExifTags.Interop.InteropIndex) == "R03"
    return _profile(_ADOBE_RGB, _power(563 / 256)) if is_adobe_rgb else None


def _profile(chromaticities: Sequence[float], curve: Curve) -> bytes | None:
    """None for sRGB. Chromaticities that span no colours are taken for sRGB's, as viewers take them."""
    points = np.reshape(chromaticities if len(chromaticities) == len(_SRGB) else _SRGB, (4, 2))
    spans_colours = points[0, 1] > 0 and abs(np.linalg.det(points[2:] - points[1])) > 1e-3
    if not spans_colours or np.allclose(points.ravel(), _SRGB, atol=1e-3):
        if curve is decode_srgb:
            return None
        points = np.reshape(_SRGB, (4, 2))
    return matrix_profile(points, curve(_STEPS))
