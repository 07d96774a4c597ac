"""`check`: holding a method to the interface, after a few real training steps on simulated pairs."""

from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np
import torch

from benchmark.commands.repeating import unrepeatable
from benchmark.config.loading import Config
from benchmark.datasets.pairs import StoredPair, temporary_store
from benchmark.running.data import prepare_here
from benchmark.running.lookup import Lookup
from benchmark.running.planner import make_plan
from benchmark.scoring.availability import fetch_backbone
from benchmark.stages.parts import assemble
from benchmark.stages.predicting.predict import load_zoomer, zoom_seeded
from benchmark.stages.tasks import MethodTask, Predict
from benchmark.stages.train import train
from benchmark.store import Store
from benchmark.terminal import say
from methods.facts import Contract
from methods.inference import padded_input, with_halo, with_multiple
from methods.interface import Zoomer
from methods.provenance.loading import imported_by_us
from methods.provenance.scripts import as_its_own_program
from methods.provenance.state import restored
from methods.remedies import explain
from zoomkit.errors import UserError, WrongRange
from zoomkit.imaging.picture import Picture
from zoomkit.imaging.views import View
from zoomkit.tiling import Box

_TILE = 16
_OVERSHOOT, _MOST_OVERSHOOT = 4, 32  # As multiples of white.


@dataclass(frozen=True)
class _Subject:
    trained: Zoomer  # as training left it
    reloaded: Zoomer
    contract: Contract
    picture: Picture
    views: list[View]
    tasks: tuple[MethodTask, ...]  # Its trainings, and then a prediction.
    store: Store

    def run(self, zoomer: Zoomer, tile: int = 1024) -> np.ndarray:
        return zoom_seeded(zoomer, self.picture, self.views, tile, 0, self.contract).picture.pixels


def check_method(config: Config) -> dict[str, str]:
    """Each check, with what is wrong, or nothing if it passed."""
    with temporary_store() as store:
        lookup = Lookup(plan := make_plan(config, store), store)
        for backbone in {need for task in plan.train.values() for need in task.needs}:
            fetch_backbone(backbone)
        prepare_here(plan.data, store)
        with as_its_own_program(plan.codes[0].roots.main_repository):
            return _check_planned(lookup)


def _check_planned(lookup: Lookup) -> dict[str, str]:
    plan, store, parts, trainings = lookup.plan, lookup.store, {}, []
    try:
        for key in plan.train:
            task = lookup.training(key)
            assert task is not None
            trainings.append(replace(task, validation=(), validating=None))
            with restored(imported_by_us):
                parts[task.part] = train(trainings[-1], store, lambda done, total: None)
            lookup.look_again()
        like = lookup.predicting(next(iter(plan.predict)))
        assert isinstance(like, Predict)
        like.replay_to_record(store)  # It must come before the real work, as in a run.
        method, scale = like.method.load(), like.method.scale
        trained, reloaded = assemble(method, scale, parts), load_zoomer(like, store)
    except UserError:
        raise
    except Exception as error:
        return {"training": explain(error)}
    pair = StoredPair(store, like.pair)
    picture, views = pair.input.load(), pair.views()
    # A strip: long enough to tile, and divided by nothing, as real inputs are.
    strip = Box(0, 0, 15, picture.pixels.shape[2] - 3)
    if views:
        shown = views[0].box
        strip = Box.at(shown.top, shown.left - 8, 35, shown.shape[1] + 15)
    picture, views = Picture(picture.pixels[strip.index], picture.sensor), [view.cropped(strip) for view in views]
    problems = {"training": "", "shapes": ""}
    try:
        contract = with_multiple(reloaded, method.contract(scale, like.data), picture)
        measured = with_halo(reloaded, contract, picture)
        subject = _Subject(trained, reloaded, measured, picture, views, (*trainings, like), store)
        if contract.halo is None:
            found = subject.contract
            say(f"Measured: multiples of {found.multiple}, and {found.tiling} tiling with a halo of {found.halo}.")
        for name, check in _CHECKS.items():
            problems[name] = ""
            problems[name] = check(subject)
    except Exception as error:  # The later checks would all fail in the same way.
        problems[list(problems)[-1]] = explain(error)
    return problems


def _shapes(subject: _Subject) -> str:
    with suppress(WrongRange):  # The next check says so.
        subject.run(subject.reloaded)  # the harness raises for a wrong shape
    return ""


@torch.no_grad()
def _unguarded(subject: _Subject) -> tuple[torch.Tensor, bool]:
    """The prediction before the harness clamps it, and whether the input came through unchanged."""
    whole = padded_input(subject.picture, subject.contract, subject.views).to(subject.reloaded.device)
    given = replace(whole, pixels=whole.pixels.clone())
    output = subject.reloaded.eval().predict(given, subject.reloaded.adapt(given))
    return output, torch.equal(given.pixels, whole.pixels)


def _range(subject: _Subject) -> str:
    """A sound network may overshoot after so few steps, above all in a RAW picture's highlights, but not everywhere."""
    values = _unguarded(subject)[0].abs()
    largest = values.max().item()
    if largest < _OVERSHOOT or (largest < _MOST_OVERSHOOT and values.median() <= 1):
        return ""
    return f"values reach {largest:.3g}, but images run from 0 to 1: rescale them, or give `module` range: 255"


def _input_unchanged(subject: _Subject) -> str:
    return "" if _unguarded(subject)[1] else "it writes to its input"


def _differs(first: np.ndarray, second: np.ndarray, problem: str) -> str:
    gap = abs(first - second).max()
    return f"{problem} by up to {gap:.2g}" if gap > 2e-5 else ""


def _determinism(subject: _Subject) -> str:
    here = _differs(subject.run(subject.reloaded), subject.run(subject.reloaded), "two runs with one seed differ")
    return here or unrepeatable(subject.tasks, subject.store)


def _reload(subject: _Subject) -> str:
    return _differs(subject.run(subject.trained), subject.run(subject.reloaded), "the saved weights' output differs")


def _tiling(subject: _Subject) -> str:
    whole, tiled = subject.run(subject.reloaded), subject.run(subject.reloaded, _TILE)
    if subject.contract.tiling == "exact":
        return _differs(whole, tiled, "the halo is too small, or tiling should be blended: tiles differ")
    steps = abs(np.diff(tiled - whole, axis=2)).mean(axis=(0, 1))
    seam = steps.max() - 3 * np.median(steps)
    return f"tiles leave a seam of {seam:.2g}: widen the halo" if seam > 2 / 255 else ""


_CHECKS = {
    "shapes": _shapes,
    "range": _range,
    "input unchanged": _input_unchanged,
    "determinism": _determinism,
    "save and reload": _reload,
    "tiling": _tiling,
}
