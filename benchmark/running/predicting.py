"""Running a method on one stored input. Nothing here opens a target."""

import time
from collections.abc import Mapping
from pathlib import Path
from pkgutil import resolve_name

import numpy as np
import torch

from benchmark.datasets.pairs import StoredPair, save_pixels
from benchmark.running.records import FindingsRecord, PredictionRecord
from benchmark.running.tasks import Predict, Progress
from benchmark.running.training import load_parts
from benchmark.store import Store, atomic
from methods.facts import Method
from methods.inference import best_device, zoom
from methods.interface import Findings, Zoomer
from zoomkit.imaging.images import write_png
from zoomkit.imaging.picture import quantise


def assemble(store: Store, method: Method, scale: int, parts: Mapping[str, str]) -> Zoomer:
    loaded = load_parts(store, method.parts(scale), parts)
    return resolve_name(method.facts.implementation)(method, scale, loaded).to(best_device())


def predict(task: Predict, store: Store, progress: Progress) -> None:
    method, scale, pair = task.recipe.load(), task.recipe.scale, StoredPair(store, task.pair)
    zoomer, folder = assemble(store, method, scale, task.parts), store.folder("predictions", task.key)
    zoomer.progress = lambda stage, done, total: progress(done, total)
    picture, tele = pair.input.load(), pair.tele_view()
    torch.manual_seed(task.seed)
    started = time.perf_counter()
    zoomed = zoom(zoomer, method.contract(scale, task.data), picture, task.tile, tele)
    seconds = time.perf_counter() - started
    record = PredictionRecord(
        domain=zoomed.picture.domain,
        sha256=save_pixels(folder / "prediction.npy", zoomed.picture.pixels),
        weights=task.weights(store),
        tile=zoomed.tile,
        seconds=seconds,
        findings=_keep(zoomed.findings, folder),
    )
    store.write("predictions", task.key, record)


def _keep(findings: Findings, folder: Path) -> FindingsRecord:
    files = {title: f"finding-{index}.png" for index, title in enumerate(findings.pictures)}
    for title, picture in findings.pictures.items():
        with atomic(folder / files[title]) as scratch:
            write_png(scratch, quantise(picture.float().cpu().numpy(), np.uint8))
    return FindingsRecord(seconds=findings.seconds, pictures=files, curves=findings.curves, axes=findings.axes)
