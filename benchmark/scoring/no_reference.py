"""MANIQA and PaQ-2-PiQ, from the optional pyiqa. They judge a prediction alone."""

import sys
from collections.abc import Sequence
from contextlib import redirect_stdout
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
import torch

from benchmark.scoring.undefined import Undefined
from methods.inference import best_device
from zoomkit.nets.pretrained import MissingWeights


@cache
def load(name: str) -> Any:
    """pyiqa fetches its own weights."""
    try:
        with redirect_stdout(sys.stderr):
            import pyiqa

            return pyiqa.create_metric(name, device=best_device())
    except Exception as error:  # of its many dependencies, and of two hubs' clients
        raise MissingWeights(
            f"pyiqa could not load {name} ({type(error).__name__}): run `download` where there is a network."
        ) from error


@dataclass(frozen=True)
class _Judge:
    name: str

    def __call__(
        self, target: np.ndarray, predictions: Sequence[np.ndarray], mask: np.ndarray | None, peak: float
    ) -> list[float]:
        if mask is not None:
            raise Undefined(f"{self.name} is not defined under a mask", "use a protocol without one, such as classic.")
        values = []
        for prediction in predictions:
            torch.manual_seed(0)  # some versions crop at random
            values.append(float(load(self.name)(torch.tensor(np.ascontiguousarray(prediction))[None] / 255)))
        return values


maniqa, paq2piq = _Judge("maniqa"), _Judge("paq2piq")
