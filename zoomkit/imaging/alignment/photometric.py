"""Refining the map between two views on the pixels themselves, by robust Gauss-Newton from coarse to fine."""

import numpy as np
import scipy  # It loads a submodule on first use, which keeps this out of every command's start.

from zoomkit.imaging.alignment.geometry import Unaligned, Warp, blur, shift, transform

_SAMPLES = 60_000
_STEPS = 15
_LEAST_CORRELATION = 0.5


def refine(fixed: np.ndarray, moving: np.ndarray) -> Warp:
    """The map from `fixed`'s pixels to `moving`'s, for nearly aligned grey images of one size."""
    height, width = fixed.shape
    radius = max(height, width) / 2
    to_unit = np.diag([1 / radius, 1 / radius, 1]) @ shift(-width / 2, -height / 2)
    to_pixels, homography = np.linalg.inv(to_unit), np.eye(3)
    bend = np.zeros(3)
    sigmas = [sigma for sigma in (8, 4, 2, 1) if 16 * sigma <= min(height, width)]
    for sigma in sigmas:
        # A band-pass leaves out exposure, vignetting and the detail that only one view has.
        wanted, band = (blur(image, sigma) - blur(image, 4 * sigma) for image in (fixed, moving))
        layers = [band, *np.gradient(band)]
        stride, margin = max(round((height * width / _SAMPLES) ** 0.5), 1), 3 * sigma
        rows, columns = np.mgrid[margin : height - margin : stride, margin : width - margin : stride].reshape(2, -1)
        values, points = wanted[rows, columns].astype(float), transform(to_unit, np.stack([columns, rows], axis=1))
        gain = values.std() / (band[rows, columns].std() + 1e-12)
        for _ in range(_STEPS):
            mapped = Warp(homography, bend=tuple(bend))(points)
            at = transform(to_pixels, mapped)[:, ::-1].T
            seen, down, across = (scipy.ndimage.map_coordinates(layer, at, order=1, mode="nearest") for layer in layers)
            residual = values - gain * seen
            # Judge misfit against the local contrast, or flat areas would make every edge an outlier.
            relative = residual / (np.hypot(down, across) * gain * sigma + abs(values).mean() + 1e-12)
            trust = 1 / (1 + (relative / (4 * np.median(abs(relative)) + 1e-12)) ** 2) ** 2
            (x, y), (u, v), dx, dy = points.T, mapped.T, gain * radius * across, gain * radius * down
            outward = dx * u + dy * v
            bending = (x * x + y * y) * np.stack([dx * x + dy * y, dx, dy])
            jacobian = np.stack([dx * x, dx * y, dx, dy * x, dy * y, dy, -outward * x, -outward * y, *bending, seen])
            normal = (jacobian * trust) @ jacobian.T
            step = np.linalg.solve(normal + np.diag(1e-4 * np.diag(normal) + 1e-20), (jacobian * trust) @ residual)
            homography = homography + np.append(step[:8], 0).reshape(3, 3)
            bend, gain = bend + step[8:11], gain + step[11]
            if abs(step[:11]).max() * radius < 2e-3:
                break
    agreement = (trust * values) @ seen / (np.sqrt((trust @ values**2) * (trust @ seen**2)) + 1e-20)
    if not agreement > _LEAST_CORRELATION:
        raise Unaligned(f"the views' features match but their pixels do not (correlation {agreement:.2f})")
    return Warp(to_pixels @ homography, to_unit, tuple(bend.tolist()))
