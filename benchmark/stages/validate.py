"""Scoring a part's weights while it trains, by the same inference, protocol and masks as a run's scores."""

import math
from dataclasses import dataclass
from functools import cached_property
from statistics import fmean

import numpy as np
import torch

from benchmark.datasets.pairs import StoredPair
from benchmark.scoring.catalogue import METRICS, Metric
from benchmark.scoring.protocols import PROTOCOLS, measure
from benchmark.scoring.undefined import Undefined
from benchmark.stages.parts import assemble, build_part, load_parts
from benchmark.stages.score import counted_pixels
from benchmark.stages.tasks import Train, Validating, ValidationPair
from benchmark.store import Store
from benchmark.terminal import say
from benchmark.training.steering import State, Validated, Validation
from methods.facts import Training
from methods.inference import zoom
from methods.interface import Zoomer
from zoomkit.errors import UserError
from zoomkit.tiling import Box

# Predicting and scoring a pixel costs about as much as training on two. This share of pixels keeps it under 5%.
_SHARE_OF_PIXELS = 1 / 45
_PIXELS_ALWAYS_AFFORDED = 100_000  # About a second's work.
_VALIDATIONS_TO_DECIDE, _PIXELS_TO_DECIDE = 9, 2_000_000  # Where they choose the best weights, or stop a trial.
_MOST_VALIDATIONS, _PICTURES, _PICTURE_SIDE = 50, 4, 256


def plan_validation(task: Train, store: Store, train: Training, is_heard: bool) -> Validation | None:
    """By default, as many scenes and as often as its share allows. That is counted in pixels, so that it repeats."""
    wanted = task.validating
    if wanted is None or wanted.stored_others is None or not wanted.pairs:
        if wanted and train.keep == "best":
            raise UserError(
                "`keep: best` needs validation scenes, and none could be prepared: add some, or keep the last."
            )
        return None
    pairs = [(each, StoredPair(store, each.key)) for each in wanted.pairs]
    totals = np.cumsum([math.prod(pair.record.size) for _, pair in pairs])
    if train.validate_every:
        steps = {*range(train.validate_every, train.steps, train.validate_every), train.steps}
    elif is_heard or train.keep == "best":  # Trials are compared, so their budgets must not choose the scenes.
        pairs, steps = (
            pairs[: max((totals <= _PIXELS_TO_DECIDE).sum(), 1)],
            _spread(_VALIDATIONS_TO_DECIDE, train.steps),
        )
    else:
        budget = train.steps * train.batch * train.accumulate * train.patch**2 * _SHARE_OF_PIXELS
        if not (pairs := pairs[: (totals <= max(budget, _PIXELS_ALWAYS_AFFORDED)).sum()]):
            say(f"{task.title} is too short to validate on such large pictures, unless you set train.validate_every.")
            return None
        steps = _spread(int(np.clip(budget // totals[len(pairs) - 1], 1, _MOST_VALIDATIONS)), train.steps)
    return Validation(
        steps,
        _Scorer(task, wanted, store, pairs, train.keep == "best"),
        wanted.metric.name,
        wanted.metric.higher_is_better,
    )


def _spread(count: int, steps: int) -> set[int]:
    return {math.ceil(steps * number / count) for number in range(1, count + 1)}


@dataclass
class _Scorer:
    task: Train
    wanted: Validating
    store: Store
    pairs: list[tuple[ValidationPair, StoredPair]]
    keeps_best: bool

    @cached_property
    def _zoomer(self) -> Zoomer:
        """It has its own copy of the part, which training's precision and hooks do not touch."""
        task, specs = self.task, self.task.method.parts()
        stored = task.stored_parts | (self.wanted.stored_others or {})
        parts = load_parts(self.store, specs, {name: stored[name] for name in specs if name in stored})
        parts[task.part] = build_part(specs[task.part], parts)
        return assemble(task.method.load(), task.method.scale, {name: parts[name] for name in specs})

    def __call__(self, weights: State) -> Validated:
        chooser, causes = self.wanted.metric, {}
        values: dict[Metric, list[float]] = {metric: [] for metric in (chooser, METRICS["psnr"], METRICS["ssim"])}
        pictures: dict[str, np.ndarray] = {}
        with torch.random.fork_rng(devices=[]):
            zoomer, scale = self._zoomer, self.task.method.scale
            zoomer.parts[self.task.part].load_state_dict(weights, strict=False)  # Training may have added a critic.
            zoomer.to(zoomer.device)
            for planned, pair in self.pairs:
                protocol, picture = PROTOCOLS[planned.protocol], pair.input.load()
                torch.manual_seed(self.task.seed if zoomer.method.fits_each_image() else 0)
                zoomed = zoom(
                    zoomer, zoomer.method.contract(scale, picture.domain), picture, self.wanted.tile, pair.tele_view()
                )
                target, mask = protocol.show(pair.target.load()), counted_pixels(pair, protocol, planned.region, scale)
                shown = protocol.match(protocol.show(zoomed.picture), target, mask)
                for metric, found in values.items():
                    try:
                        found += filter(math.isfinite, measure(protocol, metric, target, [shown], mask, scale)[0])
                    except Undefined as undefined:
                        causes[metric] = undefined.cause
                if protocol.renders and len(pictures) < _PICTURES:
                    middle = Box(0, 0, *target.shape[1:]).middle(_PICTURE_SIDE, _PICTURE_SIDE).index
                    pictures[f"{planned.name}, and its target"] = np.dstack([shown[middle], target[middle]]).transpose(
                        1, 2, 0
                    )
        if self.keeps_best and chooser in causes and not values[chooser]:
            raise UserError(
                f"`keep: best` has nothing to choose by, since {causes[chooser]}: put another metric first."
            )
        return Validated({metric.name: fmean(found) for metric, found in values.items() if found}, pictures)
