"""The steps of every score: show the pictures, mask the target, match a prediction to it, and measure."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from benchmark.scoring.catalogue import Metric
from benchmark.scoring.protocols import Protocol, measure
from zoomkit.imaging import bayer
from zoomkit.imaging.picture import Picture
from zoomkit.tiling import Box


@dataclass(frozen=True)
class Target:
    """A target as a protocol shows it. It is shown once, however many predictions are scored against it."""

    protocol: Protocol
    shown: np.ndarray
    mask: np.ndarray | None  # The pixels of `shown` that count, or None if all do.
    scale: int

    @classmethod
    def of(cls, protocol: Protocol, picture: Picture, scale: int, *masks: np.ndarray | None) -> Self:
        """A pixel counts if every mask has it. A Bayer cell counts if all four of its pixels do."""
        shown, given = protocol.show(picture), [mask for mask in masks if mask is not None]
        mask = np.logical_and.reduce(given) if given else None
        if mask is not None and mask.shape != shown.shape[1:]:
            mask = bayer.pack(mask).min(axis=0)
        return cls(protocol, shown, mask, scale)

    @property
    def coverage(self) -> float:
        return 1 if self.mask is None else float(self.mask.mean())

    def cropped(self, box: Box) -> Self:
        return replace(self, shown=self.shown[box.index], mask=None if self.mask is None else self.mask[box.index])

    def match(self, prediction: Picture) -> np.ndarray:
        """Returns the prediction as `measure` takes it."""
        return self.protocol.match(self.protocol.show(prediction), self.shown, self.mask)

    def measure(self, metric: Metric, predictions: Sequence[np.ndarray]) -> list[tuple[Any, ...]]:
        """Returns each prediction's values, one for each of the protocol's windows. See `protocols.measure`."""
        return measure(self.protocol, metric, self.shown, predictions, self.mask, self.scale)
