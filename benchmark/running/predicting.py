"""Running a method on one stored input. Nothing here opens a target."""

import time
from collections.abc import Mapping
from pkgutil import resolve_name

import torch

from benchmark.datasets.pairs import StoredPair, save_pixels
from benchmark.running.records import PredictionRecord
from benchmark.running.tasks import Predict, Progress
from benchmark.running.training import load_parts
from benchmark.store import Store
from methods.facts import Method
from methods.inference import best_device, zoom
from methods.interface import Zoomer


def assemble(store: Store, method: Method, scale: int, parts: Mapping[str, str]) -> Zoomer:
    loaded = load_parts(store, method.parts(scale), parts)
    return resolve_name(method.facts.implementation)(method, scale, loaded).to(best_device())


def predict(task: Predict, store: Store, progress: Progress) -> None:
    method, scale = task.recipe.load(), task.recipe.scale
    zoomer, picture = assemble(store, method, scale, task.parts), StoredPair(store, task.pair).input.load()
    torch.manual_seed(task.seed)
    started = time.perf_counter()
    prediction, tile = zoom(zoomer, method.contract(scale, task.data), picture, task.tile)
    record = PredictionRecord(
        domain=prediction.domain, weights=task.weights(store), tile=tile, seconds=time.perf_counter() - started
    )
    save_pixels(store.folder("predictions", task.key) / "prediction.npy", prediction.pixels)
    store.write("predictions", task.key, record)
