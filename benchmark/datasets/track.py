"""A track is one way to use what is on disk. It owns the builders of its pairs, and the regions that are scored."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from benchmark.datasets.dataset import Collection, Dataset, PairBuilder
from benchmark.datasets.pairs import PairRecord


@dataclass(frozen=True)
class Region:
    name: str  # It goes into the keys of scores.
    title: str
    pixels: Callable[[PairRecord], np.ndarray | None]  # The input's pixels that lie in it, or None for all.

    def mask(self, pair: PairRecord, scale: int) -> np.ndarray | None:
        """Returns the same on the target's grid."""
        pixels = self.pixels(pair)
        return None if pixels is None else pixels.repeat(scale, axis=0).repeat(scale, axis=1)


WHOLE = Region("all", "whole image", lambda pair: None)


class Track:
    builders: ClassVar[tuple[type[PairBuilder], ...]]
    regions: ClassVar[tuple[Region, ...]] = (WHOLE,)  # Summaries and validation use the first.
    views: ClassVar[tuple[str, ...]] = ()  # The names of those that come with each input.
    no_reference: ClassVar[tuple[str, ...]] = ()  # The metrics that its papers use where there is no target.

    def datasets(self, found: Collection, scales: Sequence[int]) -> list[Dataset]:
        """Returns the datasets that it makes of these files, or raises if they do not suit it."""
        raise NotImplementedError
