"""Running a method on one stored input. Nothing here opens a target."""

import time
from pathlib import Path

import numpy as np
import torch

from benchmark.datasets.pairs import StoredPair, pixels_digest
from benchmark.stages.keeping import keep
from benchmark.stages.parts import assemble, load_parts
from benchmark.stages.tasks import Predict
from benchmark.store import Store, atomic
from benchmark.store.records import FindingsRecord, PredictionRecord
from benchmark.terminal import Progress
from methods.inference import zoom
from methods.interface import Findings, Zoomer
from zoomkit.imaging.images import write_png
from zoomkit.imaging.picture import quantise


def load_zoomer(task: Predict, store: Store) -> Zoomer:
    return assemble(task.method.load(), task.method.scale, load_parts(store, task.method.parts(), task.stored_parts))


def predict(task: Predict, store: Store, progress: Progress) -> None:
    pair, zoomer = StoredPair(store, task.pair), load_zoomer(task, store)
    zoomer.progress = lambda stage, done, total: progress(done, total)
    picture, tele = pair.input.load(), pair.tele_view()
    torch.manual_seed(task.seed)
    started = time.perf_counter()
    zoomed = zoom(zoomer, zoomer.method.contract(zoomer.scale, task.data), picture, task.tile, tele, check_tiling=True)
    seconds = time.perf_counter() - started
    dependencies = task.code.save(store, task.code.used())
    key = task.result_key(dependencies)
    folder = store.folder("predictions", key)
    record = PredictionRecord(
        domain=zoomed.picture.domain,
        sha256=pixels_digest(zoomed.picture.pixels),
        weights=task.weights,
        tile=zoomed.tile,
        seconds=seconds,
        findings=_save_findings(zoomed.findings, folder),
        dependencies=dependencies,
        sensor=zoomed.picture.sensor,
        tiling_error=zoomed.tiling_error,
        is_blended=zoomed.is_blended,
        versions=task.code.versions(),
    )
    keep(store, key, record, zoomed.picture.pixels, task.at_once)


def _save_findings(findings: Findings, folder: Path) -> FindingsRecord:
    files = {title: f"finding-{index}.png" for index, title in enumerate(findings.pictures)}
    for title, picture in findings.pictures.items():
        with atomic(folder / files[title]) as scratch:
            write_png(scratch, quantise(picture.float().cpu().numpy(), np.uint8))
    return FindingsRecord(
        seconds=findings.seconds,
        pictures=files,
        curves=findings.curves,
        axes=findings.axes,
        notes=findings.notes,
        output_pixels=findings.output_pixels,
    )
