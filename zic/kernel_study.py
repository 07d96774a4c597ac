"""Why RAW (section 3.2): the one kernel of Eq. 3 that joins a pair, and how far it is from a Gaussian. NumPy only."""

from collections.abc import Iterator

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.optimize import least_squares, nnls

from zoomkit.imaging import bayer, isp
from zoomkit.imaging.picture import Picture


def stages(picture: Picture) -> Iterator[tuple[str, np.ndarray]]:
    """The ISP's output after each stage, as planes (n, h, w) on the grid of a Bayer plane.

    A demosaiced image gives four planes for each colour, so every stage's kernel has the same taps and samples.
    """
    sensor = picture.sensor
    assert sensor is not None
    pedestal = np.float32(np.mean(sensor.black) / sensor.white)
    yield "sensor", pedestal + picture.pixels * (1 - pedestal)
    yield "black level", picture.pixels
    yield "white balance", (planes := isp.white_balance(picture.pixels, sensor))
    camera = isp.demosaic(planes)
    linear = isp.apply_matrix(np.array(sensor.matrix), camera)
    for name, rgb in (("demosaic", camera), ("colour matrix", linear), ("sRGB curve", isp.encode_srgb(linear))):
        yield name, np.concatenate([bayer.pack(channel) for channel in rgb])


def constrained_kernel(y: np.ndarray, x: np.ndarray, weight: np.ndarray, scale: int) -> np.ndarray:
    """Eq. 3: the kernel (3s, 3s), nowhere negative and summing to 1, that best takes x (sh, sw) to y (h, w)."""
    size = 3 * scale
    windows = sliding_window_view(x, (size, size))[::scale, ::scale].reshape(-1, size**2)
    # With taps that sum to 1, the error is k . (x_N - y).
    errors = (windows.astype(float) - y[1:-1, 1:-1].reshape(-1, 1)) * np.sqrt(weight[1:-1, 1:-1].reshape(-1, 1))
    gram = errors.T @ errors
    gram = gram / (gram.diagonal().mean() + 1e-30) + 1e-10 * np.eye(size**2)
    # Minimising k'Gk + (sum k - 1)^2 over k >= 0 gives the constrained answer, up to its scale.
    design = np.vstack([np.linalg.cholesky(gram).T, np.ones(size**2)])
    taps = nnls(design, np.append(np.zeros(size**2), 1), maxiter=100 * size**2)[0]
    return (taps / taps.sum()).reshape(size, size)


def gaussian_error(kernel: np.ndarray) -> float:
    """The mean absolute difference for each tap from the nearest Gaussian of Eq. 2, whose centre is free."""
    grid = np.indices(kernel.shape).reshape(2, -1)

    def difference(parameters: np.ndarray) -> np.ndarray:
        distances = ((grid - parameters[:2, None]) ** 2).sum(axis=0)
        gaussian = np.exp(-(distances - distances.min()) / (2 * parameters[2] ** 2))
        return gaussian / gaussian.sum() - kernel.ravel()

    centre = grid @ kernel.ravel()
    starts = ([*centre, deviation] for deviation in (0.5, len(kernel) / 6))
    fits = (least_squares(difference, start, bounds=([-np.inf, -np.inf, 0.05], np.inf)) for start in starts)
    return float(abs(min(fits, key=lambda fit: fit.cost).fun).mean())
