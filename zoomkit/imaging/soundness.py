"""Whether a target is worth scoring against."""

import cv2
import numpy as np

from zoomkit.errors import UserError
from zoomkit.imaging import isp
from zoomkit.imaging.alignment.geometry import Unaligned, blur
from zoomkit.imaging.picture import Picture

# RealSR's and DRealSR's published crops have a sharpness of 0.86 or more.
_LEAST_SHARPNESS, _CLEARLY_SOFT, _LEAST_LOCAL_SHARPNESS = 0.8, 0.6, 0.5
_DIRECTIONS = 8
_FAINTEST = 2e-5  # Rounding to 8 bits gives a tenth of this much detail.
_FLAT = 0.5 / 255
_CLEAR_DETAIL = 0.01  # A band-passed deviation that is well above noise.
_SMALLEST_SIDE = 24  # A smaller input has too few pixels to judge by.


class Unsound(Unaligned):
    """A pair whose scores would mislead."""


class UnknownDepth(UserError):
    """A 16-bit file that may hold fewer bits."""


def check_depth(picture: Picture, name: object) -> None:
    """Data of 10, 12 or 14 bits in a 16-bit file looks almost black, and every error in it would seem tiny."""
    brightest = round(float(picture.pixels.max()) * 65535)
    if picture.sensor is None and brightest % 257 and (brightest < 2**12 or brightest == 2**14 - 1):
        bits = next(bits for bits in (8, 10, 12, 14) if brightest < 2**bits)
        raise UnknownDepth(
            f"{name} has 16 bits, but no value above {brightest}. Is it {bits}-bit data? Say how many bits count: "
            f"`bits: {bits}` in a dataset file, or --bits {bits} for `score`."
        )


def stretched(picture: Picture, bits: int, name: object) -> Picture:
    """For a 16-bit file whose white is the greatest number of so many bits."""
    pixels = picture.pixels * np.float32(65535 / (2**bits - 1))
    if picture.sensor or pixels.max() > 1.001:
        raise UserError(f"{name} is not {bits}-bit data in a 16-bit image: correct `bits`.")
    return Picture(pixels.clip(0, 1), profile=picture.profile)


def check_not_flat(target: Picture) -> None:
    if np.ptp(target.pixels, axis=(1, 2)).max() < (0 if target.sensor else _FLAT) + 1e-6:
        raise Unsound("the target is one flat colour")


def check_pair(low: Picture, high: Picture, trust: np.ndarray | None = None) -> None:
    """For an aligned pair. `trust` is a map, of any size, of the pixels that agree."""
    check_not_flat(high)
    if min(low.pixels.shape[1:]) < _SMALLEST_SIDE:
        return
    seen, wanted = _on_one_grid(low, high)
    if _correlation(blur(seen[0] - seen[2], 1), blur(wanted[0] - wanted[2], 1)) < -0.9:
        raise Unsound("red and blue are swapped in the input or the target")
    seen, wanted = seen.mean(axis=0), wanted.mean(axis=0)
    if _correlation(blur(seen, 2), blur(wanted, 2)) < 0.3:
        raise Unsound("the input and the target show different things")
    weight = np.ones_like(seen) if trust is None else cv2.resize(trust, seen.shape[::-1], interpolation=cv2.INTER_AREA)
    if (found := sharpness(seen, wanted, weight)) < _LEAST_SHARPNESS:
        raise Unsound(f"the target is softer than the input (sharpness {found:.2f}), as if shaken or out of focus")


def sharpness(seen: np.ndarray, wanted: np.ndarray, weight: np.ndarray) -> float:
    """The deviation of the target's fine detail over the input's. Both are grey, and on one grid.

    Shake blurs along one direction, so the direction with the least counts. The input's noise is left out, and so is
    a difference in contrast.
    """

    def curvatures(image: np.ndarray) -> np.ndarray:
        return np.stack([cv2.Sobel(blur(image, 0.7), -1, *orders)[3:-3, 3:-3] for orders in ((2, 0), (1, 1), (0, 2))])

    of_input, of_target, weight, ratios = curvatures(seen), curvatures(wanted), weight[3:-3, 3:-3], [np.inf]
    for angle in np.arange(_DIRECTIONS) * np.pi / _DIRECTIONS:
        along = np.array([np.cos(angle) ** 2, np.sin(2 * angle), np.sin(angle) ** 2], np.float32)
        low, high = (np.tensordot(along, curved, 1) for curved in (of_input, of_target))
        first, second = low**2, high**2
        # What the input has in excess even in its calmest parts is noise.
        noise = max(float(np.percentile(blur(first, 3), 25) - np.percentile(blur(second, 3), 25)), 0)
        if (detail := float((weight * (first - noise)).mean())) > max(_FAINTEST, noise):
            kept, shared = float((weight * second).mean()), float((weight * low * high).mean())
            ratio = (kept / detail) ** 0.5
            # A small excess may be aliasing, unless it follows the target's own detail.
            ratios.append(ratio if ratio < _CLEARLY_SOFT else max(ratio, kept / max(shared, 1e-12)))
    contrast = float(blur(wanted, 4).std() / (blur(seen, 4).std() + 1e-9))
    return min(ratios) / min(contrast + 1e-9, 1)


def without_soft_regions(trust: np.ndarray, low: Picture, high: Picture) -> np.ndarray:
    """A confidence map on the target's grid, with zeros where the input has detail that the target lacks."""
    seen, wanted = (_band(image.mean(axis=0), 0.8) for image in _on_one_grid(low, high))
    of_input, of_target = (np.sqrt(blur(image**2, 6).clip(0)) for image in (seen, wanted))
    # The calmest tenth of the input shows how much of its detail is noise.
    is_clear = of_input > max(_CLEAR_DETAIL, 2 * min(float(np.percentile(of_input, 10)), _CLEAR_DETAIL))
    is_soft = is_clear & (of_target < _LEAST_LOCAL_SHARPNESS * of_input)
    return trust * cv2.resize((~is_soft).astype(np.float32), trust.shape[::-1], interpolation=cv2.INTER_LINEAR)


def _on_one_grid(low: Picture, high: Picture) -> tuple[np.ndarray, np.ndarray]:
    """Both as display-encoded colour (3, h, w) at the input's size."""

    def shown(picture: Picture) -> np.ndarray:
        if picture.sensor is None:
            return picture.pixels
        return np.sqrt(isp.camera_rgb(picture).clip(0))

    reduced = [cv2.resize(plane, low.size[::-1], interpolation=cv2.INTER_AREA) for plane in shown(high)]
    return shown(low), np.stack(reduced)


def _band(image: np.ndarray, sigma: float) -> np.ndarray:
    return blur(image, sigma) - blur(image, 2 * sigma)


def _correlation(first: np.ndarray, second: np.ndarray) -> float:
    """NaN, which passes every test above, if either is nearly flat."""
    if min(first.std(), second.std()) < 0.01:
        return np.nan
    return float(((first - first.mean()) * (second - second.mean())).mean() / (first.std() * second.std()))
