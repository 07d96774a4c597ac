"""Metrics from piq, on 8-bit RGB. None of them has a definition under a mask, so none is given one."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import piq
import torch
from torch import Tensor

from benchmark.scoring.undefined import Undefined


@dataclass(frozen=True)
class _Piq:
    heading: str
    compare: Callable[[Tensor, Tensor], Tensor]
    smallest: int

    def __call__(self, target: np.ndarray, predictions: Sequence[np.ndarray], mask: None, peak: float) -> list[float]:
        if min(target.shape[1:]) < self.smallest:
            raise Undefined(f"{self.heading} needs {self.smallest} pixels a side", "leave out the metric or the image.")
        reference = _tensor(target)
        values = [self.compare(_tensor(prediction), reference).item() for prediction in predictions]
        if not np.isfinite(values).all():
            raise Undefined(f"{self.heading} is not defined for an image without structure", "leave one of them out.")
        return values


def _tensor(rgb: np.ndarray) -> Tensor:
    return torch.tensor(np.ascontiguousarray(rgb))[None] / 255


def _by_channel(x: Tensor, y: Tensor) -> Tensor:
    """What piq computes for RGB, in a third of the memory."""
    return torch.stack([piq.multi_scale_ssim(x[:, c : c + 1], y[:, c : c + 1]) for c in range(3)]).mean()


ms_ssim = _Piq("MS-SSIM", _by_channel, 161)
fsim = _Piq("FSIM", piq.fsim, 16)
gmsd = _Piq("GMSD", piq.gmsd, 4)
haarpsi = _Piq("HaarPSI", piq.haarpsi, 16)
