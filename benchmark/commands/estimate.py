"""A plan's time and disk, from a rehearsal in a scratch folder: one pair, and a few steps of each part."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
from lightning.pytorch.callbacks import LambdaCallback

from benchmark.datasets.pairs import OK, PairRecord, StoredPair, temporary_store
from benchmark.running.executing.executor import execute
from benchmark.running.lookup import Lookup
from benchmark.running.plan import Case, Plan
from benchmark.scoring.availability import lacks_parameters
from benchmark.scoring.protocols import PROTOCOLS, measure
from benchmark.stages.memory import step_memory
from benchmark.stages.parts import assemble, start_parts
from benchmark.stages.planned import MethodAtScale, PlannedPrediction
from benchmark.stages.predicting.predict import zoom_seeded
from benchmark.store import Store, key_of
from benchmark.system.memory import keep_freed_memory
from benchmark.training.batches import Batches, CropsModule
from benchmark.training.crops import Crops, training_area
from benchmark.training.trainer import Fitting, fit
from methods.exported import parts_of
from methods.facts import PartSpec
from methods.provenance.scripts import as_its_own_program
from zoomkit.nets.pretrained import is_cached
from zoomkit.settings import Domain

_STEPS = 4
_SIDE = 96
_SCORED_SIDE = 192


@dataclass
class Estimate:
    seconds: dict[str, float] = field(
        default_factory=lambda: dict.fromkeys(("prepare", "train", "predict", "score"), 0)
    )
    bytes: float = 0
    gpu_bytes: dict[str, int] = field(default_factory=dict)  # For a batch, by the key of its training.
    not_counted: list[str] = field(default_factory=list)


def estimate(lookup: Lookup) -> Estimate:
    """For the tasks that are not done, run in turn on this machine. Every pair is taken to be like the first."""
    keep_freed_memory()
    with temporary_store() as store:
        rehearsal = _Rehearsal(lookup.plan, lookup, store, Estimate())
        groups: dict[tuple[str, int], list[Case]] = {}
        for case in (case for case in lookup.plan.cases if case.prediction):
            groups.setdefault((case.dataset.title, case.source.scale), []).append(case)
        for cases in groups.values():
            rehearsal.add(cases)
    rehearsal.total.not_counted = list(dict.fromkeys(rehearsal.total.not_counted))
    return rehearsal.total


@dataclass
class _Rehearsal:
    plan: Plan
    lookup: Lookup
    scratch: Store
    total: Estimate
    counted: set[str] = field(default_factory=set)
    rates: dict[str, float] = field(default_factory=dict)
    prediction_bytes: int = 0

    def add(self, cases: list[Case]) -> None:
        plan, first, scale = self.plan, cases[0], cases[0].source.scale
        started = time.perf_counter()
        execute(plan.data.tasks[first.pair], self.scratch)
        seconds, record = time.perf_counter() - started, self.scratch.read("pairs", first.pair, PairRecord)
        if record is None or record.status != OK:
            self.total.not_counted.append(f"{first.dataset.title}, whose first pair could not be prepared")
            return
        keys = {plan.data.keys[source] for source in first.dataset.sources if source.scale == scale}
        unmade = sum(not task.done(self.lookup.store) for key, task in plan.data.tasks.items() if key in keys)
        self.total.seconds["prepare"] += unmade * seconds
        self.total.bytes += unmade * record.stored_bytes
        pair, pixels = StoredPair(self.scratch, first.pair), record.size[0] * record.size[1]
        for case in cases:
            task = plan.predict[case.prediction or ""]
            if (
                isinstance(task, PlannedPrediction)
                and task.key not in self.counted
                and not self.lookup.prediction(task.key)
            ):
                self.counted.add(task.key)
                with as_its_own_program(task.code.roots.main_repository):
                    self._add_case(case, task.method, pair, pixels)

    def _add_case(self, case: Case, at_scale: MethodAtScale, pair: StoredPair, pixels: int) -> None:
        method, scale, seconds = at_scale.load(), case.source.scale, self.total.seconds
        specs = {name: self.plan.specs[key] for name, key in case.parts.items()}
        for name, key in case.parts.items():
            if key not in self.counted and not self.lookup.part(key):
                self.counted.add(key)
                self.total.bytes += (12 if specs[name].train else 4) * sum(
                    each.numel() for each in start_parts(specs)[name].parameters()
                )
                if train := specs[name].train:
                    step = self._rate(lambda: self._step(specs, name, pair, at_scale.title), "step", specs[name])  # noqa: B023
                    seconds["train"] += train.steps * train.accumulate * step
                    self._add_memory(key, specs, name, pair)
        contract = method.contract(scale, case.dataset.domain)
        size = pixels * scale**2 * (2 if contract.domain_out == "raw" else 6)
        if (kept := self.prediction_bytes + size) <= self.plan.config.experiment.predictions_gb * 1e9:
            self.prediction_bytes, self.total.bytes = kept, self.total.bytes + size
        if method.fits_each_image():
            self.total.not_counted.append(f"{method.facts.title}'s training on each input")
        else:
            seconds["predict"] += pixels * self._rate(
                lambda: self._predict(at_scale, case.dataset.domain, pair), "predict", method, scale
            )
        for metric in self.plan.metrics(case.dataset, case.variant):
            rate = self._rate(lambda: self._score(metric), "score", metric)  # noqa: B023
            seconds["score"] += pixels * scale**2 * len(case.dataset.regions) * rate

    def _add_memory(self, key: str, specs: dict[str, PartSpec], name: str, pair: StoredPair) -> None:
        spec = specs[name]
        if spec.train and _can_be_tried(spec, pair):
            one = Batches(Crops([pair], spec.but(train=spec.train.but(batch=1, accumulate=1)), 0, 1))[0]
            if memory := step_memory(start_parts(specs)[name], one):
                self.total.gpu_bytes[key] = memory[0] + spec.train.batch * memory[1]

    def _rate(self, measure_it: Callable[[], float], *identity: object) -> float:
        if (key := key_of(identity)) not in self.rates:
            self.rates[key] = measure_it()
        return self.rates[key]

    def _step(self, specs: dict[str, PartSpec], name: str, pair: StoredPair, title: str) -> float:
        spec = specs[name]
        assert spec.train is not None
        if not _can_be_tried(spec, pair):
            self.total.not_counted.append(f"{title}'s training, which could not be tried")
            return 0
        # Time grows with the batch, and a whole one may not fit.
        batch = min(spec.train.batch, 4)
        short, ends = (
            spec.but(train=spec.train.but(steps=_STEPS, batch=batch, accumulate=1, callbacks=())),
            list[float](),
        )
        crops = CropsModule(Crops([pair], short, 0, _STEPS))
        timer = LambdaCallback(on_train_batch_end=lambda *arguments: ends.append(time.perf_counter()))
        fit(start_parts(specs)[name], Fitting(crops, callbacks=[timer]))
        return float(np.diff(ends).min()) * spec.train.batch / batch

    def _predict(self, at_scale: MethodAtScale, data: Domain, pair: StoredPair) -> float:
        """Seconds for each input pixel."""
        method, scale = at_scale.load(), at_scale.scale
        contract = method.contract(scale, data)
        zoomer = assemble(method, scale, start_parts(parts_of(method, scale, at_scale.exported)))
        picture, views = pair.small_input(_SIDE, contract.views, scale)
        seconds = _timed(lambda: zoom_seeded(zoomer, picture, views, None, 0))
        return seconds / (picture.size[0] * picture.size[1])

    def _score(self, metric: str) -> float:
        """Seconds for each target pixel."""
        facts = self.plan.known_metrics[metric]
        if facts.source or lacks_parameters(facts) or (facts.backbone and not is_cached(facts.backbone)):
            self.total.not_counted.append(facts.heading)
            return 0
        target, *others = np.random.default_rng(0).integers(
            256, size=(3, 3, _SCORED_SIDE, _SCORED_SIDE), dtype=np.uint8
        )
        return _timed(lambda: measure(PROTOCOLS["rgb"], facts, target, others, None, 1)) / 3 / _SCORED_SIDE**2


def _can_be_tried(spec: PartSpec, pair: StoredPair) -> bool:
    fits = spec.train is not None and min(training_area(pair.record, spec).shape) >= spec.train.patch
    return fits and all(map(is_cached, spec.needs))


def _timed(call: Callable[[], object]) -> float:
    call()
    started = time.perf_counter()
    call()
    return time.perf_counter() - started
