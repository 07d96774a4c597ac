"""Protocols: which numbers of an image a metric sees. Raise a version whenever its scores would change."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pkgutil import resolve_name

import numpy as np

from benchmark.scoring.catalogue import METRICS
from benchmark.store import code_key, key_of
from zoomkit.errors import UserError
from zoomkit.imaging.isp import render
from zoomkit.imaging.picture import Picture, quantise
from zoomkit.tiling import Box


@dataclass(frozen=True)
class Protocol:
    """The `rgb` protocol, and the steps that the others change."""

    name: str
    version: int
    description: str
    peak = 255.0
    renders = True
    uses_confidence = True

    @property
    def fingerprint(self) -> str:
        return key_of(self.name, self.version, code_key(__name__, "zoomkit.imaging.isp", "zoomkit.imaging.picture"))

    def show(self, picture: Picture) -> np.ndarray:
        """The image as it would be saved."""
        return quantise(render(picture), np.uint8)

    def match(self, prediction: np.ndarray, target: np.ndarray, mask: np.ndarray | None) -> np.ndarray:
        return prediction

    def windows(self, height: int, width: int, scale: int) -> list[Box]:
        """The parts of the image that each count once in the mean."""
        return [Box(0, 0, height, width)]

    def channels(self, shown: np.ndarray) -> np.ndarray:
        """What PSNR and SSIM compare."""
        return shown


PROTOCOLS = {
    protocol.name: protocol for protocol in (Protocol("rgb", 1, "8-bit sRGB, all channels, confident pixels only"),)
}


def measure(
    protocol: Protocol,
    metrics: Sequence[str],
    target: np.ndarray,
    predictions: Sequence[np.ndarray],
    mask: np.ndarray | None,
    scale: int,
) -> Iterator[tuple[str, list[tuple[float, ...]]]]:
    """For each metric, each prediction's values: one for each window. Images come from `protocol.show`."""
    for prediction in predictions:
        if prediction.shape != target.shape:
            raise ValueError(f"a prediction of shape {prediction.shape} for a target of {target.shape}")
    _, height, width = target.shape
    windows = [box.index for box in protocol.windows(height, width, scale)]
    if mask is not None and not all(mask[window].any() for window in windows):
        raise UserError("the mask is empty, so there is nothing to score: correct it or remove the image.")
    images = [target, *(protocol.match(prediction, target, mask) for prediction in predictions)]
    for name in metrics:
        metric, values = METRICS[name], []
        for window in windows:
            seen = [image[window] if metric.needs_rgb else protocol.channels(image[window]) for image in images]
            compare = resolve_name(metric.implementation)
            values.append(compare(seen[0], seen[1:], None if mask is None else mask[window], protocol.peak))
        yield name, list(zip(*values, strict=True))
