"""The ways in which the field's scripts compute PSNR and SSIM, tried all at once on one pair of pictures."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from benchmark.scoring.fidelity import WINDOW, gaussian_mean, ssim_terms
from benchmark.scoring.luma import full_luma, studio_luma

_REACH = WINDOW // 2
_FLAT_WINDOW = 7
CHANNELS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "RGB": lambda rgb: rgb,
    "Y from 16 to 235": studio_luma,
    "full-range luma (Y from 0 to 255, which costs 1.32 dB)": full_luma,
    "Y from 16 to 235 with red and blue swapped": lambda rgb: studio_luma(rgb[::-1]),
}


@dataclass(frozen=True)
class View:
    """The numbers of a picture that are compared. A script has one view for both metrics."""

    channels: str
    border: int

    def __str__(self) -> str:
        return f"{self.channels}, {f'{self.border}-pixel' if self.border else 'no'} border"


@dataclass(frozen=True)
class Way:
    """All that decides one image's figure."""

    view: View
    rounding: str  # Empty for RGB, which is whole numbers already.
    variant: str = ""


def usual_borders(scale: int | None) -> list[int]:
    """Most scripts shave the scale, or 4 at any scale. EDSR's shaves 6 more than the scale on DIV2K."""
    scales = [scale] if scale else [2, 3, 4, 8]
    return sorted({0, 4, *scales, *(own + 6 for own in scales)})


def squared_errors(target: np.ndarray, prediction: np.ndarray, borders: Sequence[int]) -> dict[Way, np.ndarray]:
    """Returns for 8-bit RGB (3, H, W) the mean squared error of each channel, on a scale from 0 to 1."""
    found = {}
    for channels, rounding, x, y in _planes(target, prediction):
        squares = np.square(x - y)
        for border in _fitting(borders, x, 1):
            found[Way(View(channels, border), rounding)] = np.array([_mean(own, border) for own in squares]) / 255**2
    return found


def similarities(target: np.ndarray, prediction: np.ndarray, borders: Sequence[int]) -> dict[Way, float]:
    """Returns each variant of SSIM for 8-bit RGB (3, H, W), as the mean over channels."""
    found: dict[Way, float] = {}
    for channels, rounding, x, y in _planes(target, prediction):
        for ours, theirs in zip(x, y, strict=True):
            for border, variant, value in _variants(ours, theirs, _fitting(borders, x, WINDOW)):
                way = Way(View(channels, border), rounding, variant)
                found[way] = found.get(way, 0) + value / len(x)
    return found


def _planes(target: np.ndarray, prediction: np.ndarray) -> Iterator[tuple[str, str, np.ndarray, np.ndarray]]:
    for channels, convert in CHANNELS.items():
        x, y = convert(target).astype(np.float32), convert(prediction).astype(np.float32)
        if len(x) > 1:
            yield channels, "", x, y
        else:
            yield channels, "unrounded", x, y
            yield channels, "rounded", np.rint(x), np.rint(y)


def _fitting(borders: Sequence[int], planes: np.ndarray, least_side: int) -> list[int]:
    return [border for border in borders if min(planes.shape[1:]) - 2 * border >= least_side]


def _variants(x: np.ndarray, y: np.ndarray, borders: Sequence[int]) -> Iterator[tuple[int, str, float]]:
    """A window inside a shaved picture is the same as in the whole one, so one map serves every border."""
    luminance, structure = _terms(x, y)
    plain, clamped = luminance * structure, luminance * np.maximum(structure, 0)
    # scikit-image divides its variances by one less than the number of pixels.
    flat = np.multiply(*_terms(x, y, _flat_mean, _FLAT_WINDOW**2 / (_FLAT_WINDOW**2 - 1)))
    for border in borders:
        shaved = _shaved(x, border), _shaved(y, border)
        inner = _mean(plain, border + _REACH)
        yield border, "Gaussian window", inner
        yield border, "negative terms counted as 0", _mean(clamped, border + _REACH)
        yield border, "scikit-image's flat 7x7 window", _mean(flat, border + _FLAT_WINDOW // 2)
        yield border, "edges padded with zeros", _with_edges(*shaved, inner, cv2.BORDER_CONSTANT)
        yield border, "edges repeated, as in MATLAB's own ssim", _with_edges(*shaved, inner, cv2.BORDER_REPLICATE)
        factor = int(min(shaved[0].shape) / 256 + 0.5)
        reduced = _inside(*(_reduced(plane, factor) for plane in shaved)).mean() if factor > 1 else inner
        yield border, "downsampled first, as in its authors' ssim.m", float(reduced)


def _terms(
    x: np.ndarray,
    y: np.ndarray,
    local_mean: Callable[[np.ndarray], np.ndarray] = gaussian_mean,
    variance_factor: float = 1,
) -> tuple[np.ndarray, np.ndarray]:
    level = cv2.mean(x)[0]
    x, y = x - level, y - level
    return ssim_terms(x, y, local_mean(x), level, 255, local_mean, variance_factor)


def _inside(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Returns the similarity in each Gaussian window that lies wholly in the planes."""
    return _shaved(np.multiply(*_terms(x, y)), _REACH)


def _with_edges(x: np.ndarray, y: np.ndarray, inner: float, padding: int) -> float:
    """Returns the mean with a window on every pixel, given that of the windows which need no padding."""
    padded = [cv2.copyMakeBorder(plane, _REACH, _REACH, _REACH, _REACH, padding) for plane in (x, y)]
    near, far, between = slice(3 * _REACH), slice(-3 * _REACH, None), slice(_REACH, -_REACH)
    strips = (near, slice(None)), (far, slice(None)), (between, near), (between, far)
    edges = sum(_inside(padded[0][strip], padded[1][strip]).sum(dtype=float) for strip in strips)
    return float(inner * _shaved(x, _REACH).size + edges) / x.size


def _reduced(plane: np.ndarray, factor: int) -> np.ndarray:
    """Takes every so many pixels after a box filter, which has its centre where MATLAB's `imfilter` puts it."""
    centre = (factor - 1) // 2
    return cv2.blur(plane, (factor, factor), anchor=(centre, centre), borderType=cv2.BORDER_REFLECT)[::factor, ::factor]


def _flat_mean(plane: np.ndarray) -> np.ndarray:
    return cv2.blur(plane, (_FLAT_WINDOW, _FLAT_WINDOW))


def _shaved(plane: np.ndarray, border: int) -> np.ndarray:
    return plane[border : plane.shape[0] - border, border : plane.shape[1] - border]


def _mean(plane: np.ndarray, border: int) -> float:
    return cv2.mean(_shaved(plane, border))[0]
