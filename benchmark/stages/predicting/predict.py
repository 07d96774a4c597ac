"""Running a method on one stored input. Nothing here opens a target."""

import math
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np
import torch
from torch import nn

from benchmark.datasets.pairs import StoredPair, pixels_digest
from benchmark.stages.keeping import keep
from benchmark.stages.parts import assemble, load_parts
from benchmark.stages.predicting import loaded
from benchmark.stages.predicting.fingerprint import fingerprint
from benchmark.stages.tasks import Predict
from benchmark.store import Store, atomic
from benchmark.store.records import FindingsRecord, PredictionRecord
from benchmark.terminal import Progress
from benchmark.training.examples import example_input
from methods.calling import rehearsed
from methods.facts import Contract
from methods.inference import Zoomed, best_device, usual_tile, zoom
from methods.interface import Findings, Zoomer
from methods.provenance import watching
from zoomkit.imaging.images import write_png
from zoomkit.imaging.picture import Picture, quantise
from zoomkit.imaging.views import View
from zoomkit.seeds import seeded

_WORTH_A_TRIAL = 96 * 96  # The pixels of an input from which a quicker layout is worth trying.
_TRIAL_SIDE = 32
_ROUNDING = 2e-5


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
    pair = StoredPair(store, task.pair)
    zoomed, wanted_tile, seconds = _zoom_pair(task, store, pair.input.load(), pair.views(), progress)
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


def _zoom_pair(
    task: Predict, store: Store, picture: Picture, views: Sequence[View], progress: Progress
) -> tuple[Zoomed, int, float]:
    """Also returns the tile that was asked for, and the seconds."""

    def run(channels_last: bool) -> tuple[Zoomed, int, float]:
        with _as_if_fresh(task, store, channels_last, progress) as zoomer:
            contract = zoomer.method.contract(zoomer.scale, picture.domain)
            tile, started = task.tile or usual_tile(contract, picture, zoomer.device), time.perf_counter()
            zoomed = zoom_seeded(zoomer, picture, views, tile, task.seed, check_tiling=True)
            return zoomed, tile, time.perf_counter() - started

    if math.prod(picture.size) >= _WORTH_A_TRIAL and _gains_by_channels_last(task, store):
        with suppress(RuntimeError):  # It may call `view` only at some sizes.
            return run(channels_last=True)
    return run(channels_last=False)


@contextmanager
def _as_if_fresh(task: Predict, store: Store, channels_last: bool, progress: Progress) -> Iterator[Zoomer]:
    """The last image's model, unless that image changed it. So no prediction depends on the images before it."""
    key = _model_key(task), channels_last
    if not (model := loaded.take(key)):
        zoomer = load_zoomer(task, store)
        with seeded(0):
            zoomer.eval()
        if channels_last:
            _to_channels_last(zoomer)
        model = loaded.Loaded(key, zoomer, fingerprint(zoomer), frozenset(watching.read_by_this_task))
    watching.read_by_this_task.update(model.files)
    silent, model.zoomer.progress = model.zoomer.progress, lambda stage, done, total: progress(done, total)
    yield model.zoomer
    model.zoomer.progress = silent
    if model.fingerprint is not None and fingerprint(model.zoomer) == model.fingerprint:
        loaded.put_back(model)


def _model_key(task: Predict) -> tuple[str, ...]:
    return task.method.imports.plan, task.code.key, *task.stored_parts.values(), *task.weights


def _gains_by_channels_last(task: Predict, store: Store) -> bool:
    """A CPU's convolutions are quicker so, but some code counts on the usual layout. A spare network shows that."""

    def is_same_in_both() -> bool:
        method = task.method.load()
        contract = method.contract(task.method.scale, task.data)
        if best_device().type != "cpu" or method.fits_each_image() or contract.views:
            return False
        changed = load_zoomer(task, store).eval()
        if not _to_channels_last(changed):
            return False
        example = example_input(contract, task.method.scale, task.data, _TRIAL_SIDE)[0]
        try:
            quick, usual = (zoom_seeded(each, example, (), None, 0) for each in (changed, load_zoomer(task, store)))
        except Exception:  # It is any method's code, and the real work will report a real fault.
            return False
        return np.allclose(quick.picture.pixels, usual.picture.pixels, rtol=0, atol=_ROUNDING)

    return rehearsed((_gains_by_channels_last, _model_key(task)), is_same_in_both)


def _to_channels_last(zoomer: Zoomer) -> bool:
    """A convolution's output follows the layout of its weights. Returns whether any of them changed."""
    weights = (layer.weight for layer in zoomer.modules() if isinstance(layer, nn.Conv2d))
    usual = [weight for weight in weights if not weight.is_contiguous(memory_format=torch.channels_last)]
    for weight in usual:
        weight.data = weight.data.contiguous(memory_format=torch.channels_last)
    return bool(usual)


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
