"""Metrics from the optional pyiqa, with its defaults, on 8-bit RGB."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, redirect_stdout
from functools import cache
from types import ModuleType
from typing import Any

import cv2
import numpy as np
import torch

from benchmark.scoring.catalogue import Metric
from benchmark.scoring.undefined import Undefined
from methods.inference import best_device
from zoomkit.errors import UserError
from zoomkit.mirror import NotInMirror, only_from_mirror
from zoomkit.nets.precision import true_float32
from zoomkit.nets.pretrained import MissingWeights


@cache
def load(name: str, device: torch.device) -> Any:
    """pyiqa fetches its own weights."""
    try:
        with redirect_stdout(sys.stderr), _with_pkg_resources(), only_from_mirror():
            import pyiqa

            model = pyiqa.create_metric(name, device=device)
    except ModuleNotFoundError as error:
        raise MissingWeights(f"pyiqa's {name} imports {error.name}, which is not installed: install it.") from error
    except NotInMirror as error:
        raise MissingWeights(
            f"the mirror lacks pyiqa's weights for {name}: save {error} in it as HOST/PATH."
        ) from error
    except Exception as error:  # of its many dependencies, and of two hubs' clients
        raise MissingWeights(
            f"pyiqa could not load {name} ({type(error).__name__}): run `download` where there is a network."
        ) from error
    # pyiqa turns TF32 on again just before it calls its network, and that would make a score depend on the GPU.
    if network := getattr(model, "net", None):
        network.forward = true_float32()(network.forward)
    return model


@contextmanager
def _with_pkg_resources() -> Iterator[None]:
    """CLIP's package takes `packaging` from `pkg_resources`, which today's setuptools no longer has."""
    import packaging.version

    stand_in = ModuleType("pkg_resources")
    vars(stand_in)["packaging"] = packaging
    sys.modules.setdefault("pkg_resources", stand_in)
    try:
        yield
    finally:
        if sys.modules.get("pkg_resources") is stand_in:
            del sys.modules["pkg_resources"]


def fetch(metric: Metric) -> None:
    load(metric.source, best_device())
    if metric.needs_target:
        _check_direction(metric)


def _check_direction(metric: Metric) -> None:
    """pyiqa's table can have it wrong, and the worst method would then be called the best."""
    squares = np.random.default_rng(0).integers(256, size=(3, 32, 32), dtype=np.uint8)
    sharp = squares.repeat(8, axis=1).repeat(8, axis=2)
    blurred = np.stack([cv2.GaussianBlur(plane, (0, 0), 4) for plane in sharp])
    of_equal, of_blurred = _values(metric.source, sharp, [sharp, blurred])
    if of_equal < of_blurred if metric.higher_is_better else of_equal > of_blurred:
        raise UserError(
            f"by pyiqa's table, {metric.source} prefers a blurred picture ({of_blurred:.4g}) to the target itself "
            f"({of_equal:.4g}): call it from a metric of your own, which says its direction."
        )


def score(name: str, target: np.ndarray, predictions: Sequence[np.ndarray], mask: None, peak: float) -> list[float]:
    if not np.isfinite(values := _values(name, target, predictions)).all():
        raise Undefined(f"pyiqa's {name} gave no finite number", "leave out the metric or the image.")
    return values


@true_float32()  # pyiqa reads torch's older settings, which a user's newer ones may contradict.
def _values(name: str, target: np.ndarray, predictions: Sequence[np.ndarray]) -> list[float]:
    model, values = load(name, best_device()), []
    reference = [_tensor(target)] if model.metric_mode == "FR" else []
    for prediction in predictions:
        torch.manual_seed(0)  # Some crop at random.
        with redirect_stdout(sys.stderr):
            values.append(float(model(_tensor(prediction), *reference)))
    return values


def _tensor(rgb: np.ndarray) -> torch.Tensor:
    return torch.tensor(np.ascontiguousarray(rgb))[None] / 255
