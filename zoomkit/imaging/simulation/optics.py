"""What a lens does to a scene, on a grid that is `scale` times finer than the sensor's."""

import math
from collections.abc import Iterable

import cv2
import numpy as np
from scipy import fft, special

from zoomkit.imaging.simulation.camera import Camera

_BLUR_LEVELS = 5
_WAVELENGTHS = (610 / 540, 1, 465 / 540)  # Of red, green and blue, over green's.


def through_lens(scene: np.ndarray, camera: Camera, scale: int, rng: np.random.Generator) -> list[np.ndarray]:
    """Each of the planes (3, H, W) as it falls on the sensor."""
    names = ("centre_blur", "corner_blur", "diffraction", "defocus", "anti_aliasing", "astigmatism", "fringing")
    centre, corner, diffraction, defocus, spots, astigmatism, fringing = (
        scale * camera.draw(name, rng) for name in names
    )
    angle, planes = rng.uniform(0, np.pi) if astigmatism else 0, []
    for plane, wavelength, outward in zip(scene, _WAVELENGTHS, (1, 0, -1), strict=True):
        if diffraction or defocus or spots or astigmatism:
            plane = _filtered(plane, diffraction * wavelength, defocus, spots, astigmatism, angle)
        if fringing * outward:
            plane = _magnified(plane, fringing * outward)
        planes.append(_blurred(plane, centre, corner))
    return planes


def through_gaussian(scene: np.ndarray, deviation: float) -> np.ndarray:
    """The planes (C, H, W) through a lens that is alike everywhere."""
    if not deviation:
        return scene
    return np.stack([cv2.GaussianBlur(plane, (0, 0), deviation) for plane in scene])


def blended(versions: Iterable[np.ndarray], level: np.ndarray) -> np.ndarray:
    """Each pixel from the version that `level` (H, W) numbers, or from between the two nearest."""
    return np.asarray(sum((1 - abs(level - index)).clip(0) * version for index, version in enumerate(versions)))


def _filtered(
    plane: np.ndarray, diffraction: float, defocus: float, spots: float, astigmatism: float, angle: float
) -> np.ndarray:
    """By the product of their transfer functions, which are exact however narrow the blur is beside the grid."""
    margin = math.ceil(8 * diffraction + defocus + spots + 4 * astigmatism) + 4
    padded = np.pad(plane, margin, "symmetric")
    shape = [fft.next_fast_len(side, real=True) for side in padded.shape]
    padded = np.pad(padded, [(0, wanted - side) for wanted, side in zip(shape, padded.shape, strict=True)], "edge")
    down, across = fft.fftfreq(shape[0])[:, None].astype(np.float32), fft.rfftfreq(shape[1]).astype(np.float32)
    radial = np.hypot(down, across)
    transfer = np.cos(np.pi * spots * down) * np.cos(np.pi * spots * across)
    transfer *= np.exp(-2 * (np.pi * astigmatism * (math.cos(angle) * across + math.sin(angle) * down)) ** 2)
    if diffraction:
        share = (radial * diffraction / 1.22).clip(0, 1)  # Of the frequency at which the aperture passes nothing.
        transfer *= 2 / np.pi * (np.arccos(share) - share * np.sqrt(1 - share**2))
    if defocus:
        phase = (2 * np.pi * defocus * radial).clip(1e-6)
        transfer *= 2 * special.j1(phase) / phase
    return np.ascontiguousarray(
        fft.irfft2(fft.rfft2(padded) * transfer, shape)[margin:, margin:][: len(plane), : plane.shape[1]]
    )


def _magnified(plane: np.ndarray, at_corner: float) -> np.ndarray:
    height, width = plane.shape
    step = 1 / (1 + at_corner / (math.hypot(height, width) / 2))
    to_source = np.array([[step, 0, (1 - step) * (width - 1) / 2], [0, step, (1 - step) * (height - 1) / 2]])
    flags = cv2.INTER_LANCZOS4 | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(plane, to_source, (width, height), flags=flags, borderMode=cv2.BORDER_REFLECT)


def _blurred(plane: np.ndarray, centre: float, corner: float) -> np.ndarray:
    """Blur that grows with the squared distance from the centre, blended from a few uniform blurs."""
    rows, columns = (np.arange(side, dtype=np.float32) - (side - 1) / 2 for side in plane.shape)
    level = rows[:, None] ** 2 + columns**2
    level *= (_BLUR_LEVELS - 1) / level.max()
    deviations = np.linspace(centre, corner, _BLUR_LEVELS)
    return blended((through_gaussian(plane[None], deviation)[0] for deviation in deviations), level)
