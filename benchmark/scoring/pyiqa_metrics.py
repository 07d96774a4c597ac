"""Metrics from the optional pyiqa, with its defaults, on 8-bit RGB."""

import sys
from collections.abc import Sequence
from contextlib import redirect_stdout
from functools import cache
from typing import Any

import numpy as np
import torch

from benchmark.scoring.undefined import Undefined
from methods.inference import best_device
from zoomkit.nets.precision import true_float32
from zoomkit.nets.pretrained import MissingWeights


@cache
def load(name: str, device: torch.device) -> Any:
    """pyiqa fetches its own weights."""
    try:
        with redirect_stdout(sys.stderr):
            import pyiqa

            model = pyiqa.create_metric(name, device=device)
    except Exception as error:  # of its many dependencies, and of two hubs' clients
        raise MissingWeights(
            f"pyiqa could not load {name} ({type(error).__name__}): run `download` where there is a network."
        ) from error
    # pyiqa turns TF32 on again just before it calls its network, and that would make a score depend on the GPU.
    if network := getattr(model, "net", None):
        network.forward = true_float32()(network.forward)
    return model


def fetch(name: str) -> None:
    load(name, best_device())


@true_float32()  # pyiqa reads torch's older settings, which a user's newer ones may contradict.
def score(name: str, target: np.ndarray, predictions: Sequence[np.ndarray], mask: None, peak: float) -> list[float]:
    model, values = load(name, best_device()), []
    reference = [_tensor(target)] if model.metric_mode == "FR" else []
    for prediction in predictions:
        torch.manual_seed(0)  # Some crop at random.
        with redirect_stdout(sys.stderr):
            values.append(float(model(_tensor(prediction), *reference)))
    if not np.isfinite(values).all():
        raise Undefined(f"pyiqa's {name} gave no finite number", "leave out the metric or the image.")
    return values


def _tensor(rgb: np.ndarray) -> torch.Tensor:
    return torch.tensor(np.ascontiguousarray(rgb))[None] / 255
