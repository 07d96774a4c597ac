"""The protocols of the dual-lens sets that have a real ground truth."""

from collections.abc import Mapping
from typing import ClassVar

import numpy as np

from benchmark.scoring.protocols.base import Protocol
from zoomkit.imaging.picture import Picture


class DuSrFlow(Protocol):
    uses_confidence = False
    variants: ClassVar[Mapping[str, str]] = {"ssim": "benchmark.scoring.fidelity:kedusr_ssim"}
    usual_models: ClassVar[Mapping[str, str]] = {"lpips": "lpips-alex"}


class KeDuSr(DuSrFlow):
    """PSNR and SSIM see the network's values before they are rounded."""

    def show(self, picture: Picture) -> np.ndarray:
        return super().show(picture) if picture.sensor else picture.pixels * np.float32(255)

    def as_saved(self, shown: np.ndarray) -> np.ndarray:
        return np.floor(shown + 0.5).astype(np.uint8)
