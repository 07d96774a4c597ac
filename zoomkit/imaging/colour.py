"""Fitting one image's colours to another's."""

from dataclasses import dataclass

import numpy as np

from zoomkit.tiling import Box

_SAMPLES = 100_000


@dataclass(frozen=True)
class ColourFit:
    """Per channel: a gain, a mix of the other channels, an offset, and perhaps a tone curve and shading."""

    weights: np.ndarray  # (3, terms), added to the identity
    tone: bool
    shading: bool

    def __call__(self, rgb: np.ndarray) -> np.ndarray:
        """Apply to a whole frame (3, H, W)."""
        _, height, width = rgb.shape
        fitted = np.empty_like(rgb)
        for box in Box(0, 0, height, width).split(256):
            rows, columns = np.ogrid[box.index[1:]]
            place = ((np.float32(2) * index + 1) / side - 1 for index, side in ((rows, height), (columns, width)))
            fitted[box.index] = self.at(rgb[box.index], *(axis.astype(np.float32) for axis in place))
        return fitted

    def at(self, rgb: np.ndarray, y: np.ndarray, x: np.ndarray) -> np.ndarray:
        """Apply to colours (3, ...) that lie at (y, x) of the frame, which runs from -1 to 1."""
        fitted = rgb.copy()
        for channel, weights in enumerate(self.weights.tolist()):
            for weight, term in zip(weights, _terms(rgb, channel, y, x, self.tone, self.shading), strict=True):
                fitted[channel] += weight * term
        return fitted


def fit_colour(
    source: np.ndarray,
    wanted: np.ndarray,
    usable: np.ndarray,
    *,
    tone: bool,
    places: np.ndarray | None = None,
    robust: bool = False,
    ridge: float = 1e-6,
) -> ColourFit:
    """Least squares from source to wanted (3, H, W) over the usable pixels (H, W).

    With `places` (2, H, W), where each pixel lies in the source's frame, a smooth gain is fitted too.
    `robust` lets the fit ignore whatever differs in content. `ridge` holds back all but the gain,
    since a scene of few colours says little about the others.
    """
    chosen = np.flatnonzero(usable)
    if not len(chosen):
        return ColourFit(np.zeros((3, 4)), tone=False, shading=False)
    if len(chosen) > _SAMPLES:
        chosen = chosen[np.random.default_rng(0).integers(len(chosen), size=_SAMPLES)]
    rows, columns = np.unravel_index(chosen, usable.shape)
    source, wanted = (image[:, rows, columns].astype(np.float64) for image in (source, wanted))
    y, x = np.zeros((2, 1)) if places is None else places[:, rows, columns]
    designs = [np.stack(_terms(source, c, y, x, tone, places is not None), axis=1) for c in range(3)]
    # Start from medians, which a moved object does not pull.
    ratio = np.median(wanted, axis=1, keepdims=True) / np.maximum(np.median(source, axis=1, keepdims=True), 1e-6)
    errors, trust = wanted - ratio * source, np.ones(len(chosen))
    for _ in range(8 if robust else 1):
        if robust:
            size = np.linalg.norm(errors, axis=0)
            trust = 1 / (1 + (size / (3 * np.median(size) + 1e-9)) ** 2) ** 2
        weights = np.stack([_solve(*channel, trust, ridge) for channel in zip(designs, wanted - source, strict=True)])
        errors = wanted - source - np.stack([design @ w for design, w in zip(designs, weights, strict=True)])
    return ColourFit(weights, tone, places is not None)


def _terms(rgb: np.ndarray, channel: int, y: np.ndarray, x: np.ndarray, tone: bool, shading: bool) -> list[np.ndarray]:
    own = rgb[channel]
    terms = [own, rgb[channel - 1], rgb[channel - 2], np.ones_like(own)]
    if tone:
        terms += [own * own, own * own * own]
    if shading:
        terms += [own * x, own * y, own * (x * x), own * (x * y), own * (y * y)]
    return terms


def _solve(design: np.ndarray, change: np.ndarray, trust: np.ndarray, ridge: float) -> np.ndarray:
    weighted = design.T * trust
    gram = weighted @ design
    held = ridge * np.diag(gram) * (np.arange(len(gram)) > 0) + 1e-12
    return np.linalg.solve(gram + np.diag(held), weighted @ change)
