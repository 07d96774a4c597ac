"""The steps that a protocol may change."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np

from benchmark.store import key_of
from zoomkit.imaging.bayer import fill_frame
from zoomkit.imaging.isp import render_8_bits
from zoomkit.imaging.picture import Picture
from zoomkit.tiling import Box


@dataclass(frozen=True)
class Protocol:
    """The `rgb` protocol, and the steps that the others change."""

    name: str
    version: int
    description: str
    peak = 255.0
    renders = True
    uses_confidence = True  # the published scripts score every pixel
    needs_scale = False
    variants: ClassVar[Mapping[str, str]] = {}  # Its own implementations of built-in metrics, by their names.
    usual_models: ClassVar[Mapping[str, str]] = {}  # The metric that its papers mean by another's name.

    @cached_property
    def fingerprint(self) -> str:
        return key_of(self.name, self.version)

    def show(self, picture: Picture) -> np.ndarray:
        """The image as it would be saved, with any lines that were cut from its file to make it RGGB."""
        shown = render_8_bits(picture)
        return fill_frame(shown, picture.cut_from) if picture.cut_from else shown

    def match(self, prediction: np.ndarray, target: np.ndarray, mask: np.ndarray | None) -> np.ndarray:
        return prediction

    def as_saved(self, shown: np.ndarray) -> np.ndarray:
        """What figures show, and what the metrics that need RGB see."""
        return shown

    def windows(self, height: int, width: int, scale: int) -> list[Box]:
        """The parts of the image that each count once in the mean."""
        return [Box(0, 0, height, width)]

    def channels(self, shown: np.ndarray) -> np.ndarray:
        """What PSNR and SSIM compare."""
        return shown
