"""Scoring a part's weights while it trains, by the same inference, protocol and masks as a run's scores."""

import math
from dataclasses import dataclass
from functools import cached_property
from statistics import fmean

import numpy as np
from lightning import LightningModule

from benchmark.datasets.pairs import StoredPair
from benchmark.scoring.catalogue import METRICS, Metric
from benchmark.scoring.protocols import PROTOCOLS
from benchmark.scoring.undefined import Undefined
from benchmark.stages.parts import assemble, build_part, load_parts
from benchmark.stages.planned import Validating, ValidationPair
from benchmark.stages.predicting.predict import zoom_seeded
from benchmark.stages.score import stored_target
from benchmark.stages.tasks import Train, is_usable
from benchmark.store import Store
from benchmark.terminal import say
from benchmark.training.steering import State, Validated, Validation
from methods.facts import Training
from methods.interface import Zoomer
from zoomkit.errors import UserError
from zoomkit.seeds import seeded
from zoomkit.tiling import Box

# Predicting and scoring a pixel costs about as much as training on two. This share of pixels keeps it under 5%.
_SHARE_OF_PIXELS = 1 / 45
_PIXELS_ALWAYS_AFFORDED = 100_000  # About a second's work.
_VALIDATIONS_TO_DECIDE, _PIXELS_TO_DECIDE = 9, 2_000_000  # Where they choose the best weights, or stop a trial.
_MOST_VALIDATIONS, _PICTURES, _PICTURE_SIDE = 50, 4, 256


def plan_validation(task: Train, store: Store, train: Training, is_heard: bool) -> Validation | None:
    """By default, as many scenes and as often as its share allows. That is counted in pixels, so that it repeats."""
    wanted = task.validating
    pairs = (
        [(pair, StoredPair(store, pair.key)) for pair in wanted.pairs if is_usable(store, pair.key)] if wanted else []
    )
    if wanted is None or task.stored_others is None or not pairs:
        if wanted and train.keep == "best":
            raise UserError(
                "`keep: best` needs validation scenes, and none could be prepared: add some, or keep the last."
            )
        return None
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
    def _other_parts(self) -> dict[str, LightningModule]:
        specs, stored = self.task.method.parts(), self.task.stored_parts | (self.task.stored_others or {})
        return load_parts(self.store, specs, {name: stored[name] for name in specs if name in stored})

    def _zoomer(self, weights: State) -> Zoomer:
        """It has a new copy of the part, since a used one may have folded its layers, or kept what it computed."""
        task, specs, parts = self.task, self.task.method.parts(), dict(self._other_parts)
        with seeded(task.seed):
            parts[task.part] = build_part(specs[task.part], parts)
        parts[task.part].load_state_dict(weights, strict=False)  # Training may have added a critic.
        return assemble(task.method.load(), task.method.scale, {name: parts[name] for name in specs})

    def __call__(self, weights: State) -> Validated:
        chooser, causes = self.wanted.metric, {}
        values: dict[Metric, list[float]] = {metric: [] for metric in (chooser, METRICS["psnr"], METRICS["ssim"])}
        pictures: dict[str, np.ndarray] = {}
        zoomer, scale = self._zoomer(weights), self.task.method.scale
        for planned, pair in self.pairs:
            zoomed = zoom_seeded(zoomer, pair.input.load(), pair.views(), self.wanted.tile, self.task.seed)
            target = stored_target(pair, PROTOCOLS[planned.protocol], planned.region, scale, pair.target.load())
            shown = target.match(zoomed.picture)
            for metric, found in values.items():
                try:
                    found += filter(math.isfinite, target.measure(metric, [shown])[0])
                except Undefined as undefined:
                    causes[metric] = undefined.cause
            if target.protocol.renders and len(pictures) < _PICTURES:
                middle = Box(0, 0, *shown.shape[1:]).middle(_PICTURE_SIDE, _PICTURE_SIDE).index
                side_by_side = target.protocol.as_saved(np.dstack([shown[middle], target.shown[middle]]))
                pictures[f"{planned.name}, and its target"] = side_by_side.transpose(1, 2, 0)
        if self.keeps_best and chooser in causes and not values[chooser]:
            raise UserError(
                f"`keep: best` has nothing to choose by, since {causes[chooser]}: put another metric first."
            )
        return Validated({metric.name: fmean(found) for metric, found in values.items() if found}, pictures)
