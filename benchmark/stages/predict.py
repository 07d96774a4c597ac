"""Running a method on one stored input. Nothing here opens a target."""

import time
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from benchmark.datasets.pairs import StoredPair, pixels_digest
from benchmark.stages.keeping import keep
from benchmark.stages.parts import assemble, load_parts
from benchmark.stages.tasks import Predict
from benchmark.store import Store, atomic
from benchmark.store.records import FindingsRecord, PredictionRecord
from benchmark.terminal import Progress
from methods.facts import Contract
from methods.inference import Zoomed, usual_tile, zoom
from methods.interface import Findings, Zoomer
from zoomkit.imaging.images import write_png
from zoomkit.imaging.picture import Picture, quantise
from zoomkit.imaging.views import View
from zoomkit.seeds import seeded


def load_zoomer(task: Predict, store: Store) -> Zoomer:
    return assemble(task.method.load(), task.method.scale, load_parts(store, task.method.parts(), task.stored_parts))


def zoom_seeded(
    zoomer: Zoomer,
    picture: Picture,
    views: Sequence[View],
    tile: int | None,
    seed: int,
    contract: Contract | None = None,
    check_tiling: bool = False,
) -> Zoomed:
    """The one way in which the harness predicts. Only a method that trains on each image follows its model's seed."""
    contract = contract or zoomer.method.contract(zoomer.scale, picture.domain)
    with seeded(seed if zoomer.method.fits_each_image() else 0):
        return zoom(zoomer, contract, picture, tile, views, check_tiling)


def predict(task: Predict, store: Store, progress: Progress) -> None:
    task.replay_to_record(store)
    pair, zoomer = StoredPair(store, task.pair), load_zoomer(task, store)
    zoomer.progress = lambda stage, done, total: progress(done, total)
    picture, views = pair.input.load(), pair.views()
    wanted_tile = task.tile or usual_tile(zoomer.method.contract(zoomer.scale, picture.domain), picture, zoomer.device)
    started = time.perf_counter()
    zoomed = zoom_seeded(zoomer, picture, views, wanted_tile, task.seed, check_tiling=True)
    seconds = time.perf_counter() - started
    dependencies = task.save_dependencies(store, task.code.used())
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
        ran_out_of_memory=zoomed.tile < wanted_tile and (zoomed.is_blended or zoomed.tiling_error > 0),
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
