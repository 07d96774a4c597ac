"""Finding a plan's results in the store, and making its tasks ready to run.

A task's key says what is asked for. Which stored result answers it depends on the code as it is now, and on what the
earlier stages gave. Once a result is found it stays the answer, so that one run never mixes two.
"""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Generic, TypeVar

from benchmark.config import challenges
from benchmark.datasets.pairs import PairRecord
from benchmark.running import keys
from benchmark.running.earlier import EarlierTrainings
from benchmark.running.plan import Plan
from benchmark.scoring.protocols import PROTOCOLS
from benchmark.stages.dependencies import Code
from benchmark.stages.planned import Planned, PlannedPrediction, PlannedScoring, PlannedTraining
from benchmark.stages.tasks import Import, Measure, Predict, ResultKey, Score, Task, Train
from benchmark.store import Record, Store, key_of
from benchmark.store.records import Dependencies, PartRecord, PredictionRecord

RecordT = TypeVar("RecordT", bound=Record)


@dataclass(frozen=True)
class Stored(Generic[RecordT]):
    key: ResultKey
    record: RecordT


@dataclass
class Lookup:
    plan: Plan
    store: Store
    stale: set[str] = field(default_factory=set)  # The parts in the store that `--reuse-stale` has kept.
    _parts: dict[str, Stored[PartRecord] | None] = field(default_factory=dict)
    _predictions: dict[str, Stored[PredictionRecord] | None] = field(default_factory=dict)
    _editions: dict[str, dict[str, Dependencies]] = field(default_factory=dict)
    _score_keys: dict[tuple[str, ...], str] = field(default_factory=dict)
    _done: set[str] = field(default_factory=set)  # There are so many pairs and scores that each is looked for once.

    def look_again(self) -> None:
        """Forgets what was not found, after some work has been done."""
        self._editions.clear()
        vars(self).pop("earlier", None)
        self._parts = {key: found for key, found in self._parts.items() if found}
        self._predictions = {key: found for key, found in self._predictions.items() if found}

    def forget(self, predictions: Collection[str]) -> None:
        """For those that are made again, which may give other pixels."""
        self._predictions = {key: found for key, found in self._predictions.items() if key not in predictions}
        if predictions:
            self._done -= self.plan.score.keys()

    @cached_property
    def earlier(self) -> EarlierTrainings:
        return EarlierTrainings(self.store, self.plan.specs)

    def has_result(self, planned: Planned) -> bool:
        """A prediction counts even if `clean` has freed its pixels."""
        match planned:
            case PlannedTraining():
                return self.part(planned.key) is not None
            case PlannedPrediction() | Import():
                return self.prediction(planned.key) is not None
            case _ if planned.key in self._done:
                return True
            case PlannedScoring():
                is_done = all(map(self.prediction, planned.predictions)) and self.scoring(planned).done(self.store)
            case _:
                is_done = isinstance(planned, Task) and planned.done(self.store)
        if is_done:
            self._done.add(planned.key)
        return is_done

    def training(self, key: str) -> Train | None:
        """None while a part that it starts from is missing."""
        planned = self.plan.train[key]
        if (parents := self._stored(planned.parts)) is None:
            return None
        others = self._stored(planned.validating.others) if planned.validating else None
        inputs = keys.training_inputs(self.plan.specs[planned.key], planned.training, _weights_of(parents))
        stored_others = None if others is None else _keys_of(others)
        return Train(**_ready(planned, parents, inputs), stored_others=stored_others)

    def part(self, key: str) -> Stored[PartRecord] | None:
        if key not in self._parts:
            task = self.training(key)
            found = task and (task.find(self.store, self._current(task.code)) or self.earlier.equal_to(task))
            if task and not found and task.may_be_stale and (found := self.earlier.reusable(task)):
                self.stale.add(found)
            self._parts[key] = Stored(found, self.store.get("parts", found, PartRecord)) if found else None
        return self._parts[key]

    def predicting(self, key: str) -> Predict | Import | None:
        """None while its pair or a part is missing."""
        planned = self.plan.predict[key]
        if isinstance(planned, Import):
            return planned
        pair, parts = self.store.read("pairs", planned.pair, PairRecord), self._stored(planned.parts)
        if pair is None or parts is None:
            return None
        return Predict(**_ready(planned, parts, keys.prediction_inputs(_weights_of(parts), planned.tile, pair.size)))

    def prediction(self, key: str | None) -> Stored[PredictionRecord] | None:
        if key is None:
            return None
        if key not in self._predictions:
            task = self.predicting(key)
            if isinstance(task, Predict):
                found = task.find(self.store, self._current(task.code))
            else:
                found = ResultKey(task.key) if task else None
            record = self.store.read("predictions", found, PredictionRecord) if found else None
            self._predictions[key] = Stored(found, record) if found and record else None
        return self._predictions[key]

    def measuring(self, row: str, scale: int) -> Measure | None:
        if not (measured := self._measured(row, scale)):
            return None
        experiment, rivals = self.plan.config.experiment, ""
        if (experiment.protocol, scale) == (challenges.PROTOCOL, challenges.SCALE):
            # Its score compares times, so all rows are timed again when one changes.
            every = (self._measured(other, scale) for other, at in self.plan.measure if at == scale)
            rivals = key_of(sorted(each[0] for each in every if each))
        (key, task), sizes = measured, experiment.counted_sizes
        return Measure(keys.cost_key(key, sizes, rivals), row, task, sizes, rivals)

    def _measured(self, row: str, scale: int) -> tuple[ResultKey, Predict] | None:
        """Returns the row's first prediction that was made."""
        for key in self.plan.measure.get((row, scale), ()):
            if (found := self.prediction(key)) and isinstance(task := self.predicting(key), Predict):
                return found.key, task
        return None

    def score_key(self, planned: PlannedScoring, prediction: str | None, metric: str) -> str | None:
        if not (found := self.prediction(prediction)):
            return None
        if (asked := (found.record.sha256, found.record.domain, planned.key, metric)) not in self._score_keys:
            protocol, facts = PROTOCOLS[planned.protocol], planned.metrics[metric]
            self._score_keys[asked] = keys.score_key(found.record, planned.pair, protocol, planned.region, facts)
        return self._score_keys[asked]

    def scoring(self, planned: PlannedScoring, without: Collection[str] = ()) -> Score:
        """The task for the predictions that exist. `without` names metrics and predictions to leave out."""
        records: dict[str, dict[str, str]] = {}
        for prediction, metrics in planned.predictions.items():
            if prediction not in without and (found := self.prediction(prediction)):
                wanted = {name: self.score_key(planned, prediction, name) for name in metrics if name not in without}
                records.setdefault(found.key, {}).update({name: key for name, key in wanted.items() if key})
        return Score(**vars(planned), records=records)

    def _current(self, code: Code) -> dict[str, Dependencies]:
        if code.key not in self._editions:
            self._editions[code.key] = code.current(self.store)
        return self._editions[code.key]

    def _stored(self, parts: Mapping[str, str]) -> dict[str, Stored[PartRecord]] | None:
        """The results of these trainings by the parts' names, or None unless all are there."""
        found = {name: part for name, key in parts.items() if (part := self.part(key))}
        return found if len(found) == len(parts) else None


def _ready(planned: Planned, parts: dict[str, Stored[PartRecord]], inputs: str) -> dict[str, Any]:
    return vars(planned) | {"inputs": inputs, "stored_parts": _keys_of(parts), "weights": _weights_of(parts)}


def _keys_of(parts: dict[str, Stored[PartRecord]]) -> dict[str, ResultKey]:
    return {name: part.key for name, part in parts.items()}


def _weights_of(parts: dict[str, Stored[PartRecord]]) -> tuple[str, ...]:
    return tuple(part.record.sha256 for part in parts.values())
