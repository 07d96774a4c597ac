"""Finding a plan's results in the store.

A task's key says what is asked for. Which stored result answers it depends on the code as it is now, and on what the
earlier stages gave. Once a result is found it stays the answer, so that one run never mixes two.
"""

from collections.abc import Callable, Collection
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Generic, TypeVar

from benchmark.datasets.pairs import PairRecord
from benchmark.results.runs import latest_run
from benchmark.running import keys
from benchmark.running.plan import Plan
from benchmark.scoring.protocols import PROTOCOLS
from benchmark.stages.dependencies import Code
from benchmark.stages.tasks import Import, Measure, MethodTask, Predict, Prepare, Score, Train, has_weights, task_key
from benchmark.store import Record, Store
from benchmark.store.records import Dependencies, PartRecord, PredictionRecord

RecordT = TypeVar("RecordT", bound=Record)
TaskT = TypeVar("TaskT", bound=MethodTask)


@dataclass(frozen=True)
class Stored(Generic[RecordT]):
    key: str
    record: RecordT


@dataclass
class Lookup:
    plan: Plan
    store: Store
    stale: set[str] = field(default_factory=set)  # The parts in the store that `--reuse-stale` has kept.
    _parts: dict[str, Stored[PartRecord] | None] = field(default_factory=dict)
    _predictions: dict[str, Stored[PredictionRecord] | None] = field(default_factory=dict)
    _dependencies: dict[str, list[str]] = field(default_factory=dict)
    _score_keys: dict[tuple[str, ...], str] = field(default_factory=dict)
    _done: set[str] = field(default_factory=set)  # There are so many pairs and scores that each is looked for once.
    _sizes: dict[str, tuple[int, int]] = field(default_factory=dict)

    def look_again(self) -> None:
        """Forgets what was not found, after some work has been done."""
        self._dependencies.clear()
        self._parts = {key: found for key, found in self._parts.items() if found}
        self._predictions = {key: found for key, found in self._predictions.items() if found}

    def training(self, key: str) -> Train | None:
        """The task, ready to run. None while a part that it starts from is missing."""
        task = self._with_parts(self.plan.train[key])
        return task and replace(task, inputs=keys.training_inputs(task.training, task.weights))

    def with_validation(self, task: Train, usable: Callable[[str], bool]) -> Train:
        if not task.validating:
            return task
        others = {name: found.key for name, key in task.validating.others.items() if (found := self.part(key))}
        pairs = tuple(each for each in task.validating.pairs if usable(each.key))
        stored = others if len(others) == len(task.validating.others) else None
        return replace(task, validating=replace(task.validating, pairs=pairs, stored_others=stored))

    def part(self, key: str) -> Stored[PartRecord] | None:
        if key not in self._parts:
            task = self.training(key)
            found = task and (task.find(self.store, self._current(task.code)) or self._equal_in_latest_run(task))
            self._parts[key] = Stored(found, self.store.get("parts", found, PartRecord)) if found else None
            if not found and key in self.plan.may_be_stale and (kept := self.reusable(key)):
                self._parts[key] = kept
                self.stale.add(kept.key)
        return self._parts[key]

    def _equal_in_latest_run(self, task: Train) -> str | None:
        """A value that was chosen may have become the default, which changes the task's key and not its settings."""
        spec = _budget(self.plan.specs[task.key].public())
        for key, record in self._latest_parts.items():
            if (
                not task.patch
                or spec["weights"]
                or spec["exported"]
                or spec["train"]["keep"] == "best"
                or (record.seed, _budget(record.spec.model_dump())) != (task.seed, spec)
            ):
                continue
            has_same_inputs = replace(task, key=task_key(key)).result_key(record.dependencies) == key
            then = self.store.read("dependencies", record.dependencies, Dependencies) if has_same_inputs else None
            is_alike = then and (then.settings_class, then.settings) == (task.code.settings_class, task.code.settings)
            if then and is_alike and not task.code.changes(then) and has_weights(self.store, key):
                return key
        return None

    @cached_property
    def _latest_parts(self) -> dict[str, PartRecord]:
        run = latest_run(self.store.out / self.plan.config.name)
        return (
            {key: part.record for key, part in run.manifest.parts.items()}
            if run and run.manifest.study == "methods"
            else {}
        )

    def earlier(self, key: str) -> list[Stored[PartRecord]]:
        """Every training with the same chosen settings, seed and data, by any code. The newest is first."""
        task, shelf = self.plan.train[key], self.store.folder("parts", "")
        found = [path.parent.name for path in shelf.glob(f"{key}-*/record.json")] + self._of_format_1(task)
        found.sort(key=lambda each: (shelf / each / "record.json").stat().st_mtime_ns, reverse=True)
        return [
            Stored(each, self.store.get("parts", each, PartRecord)) for each in found if has_weights(self.store, each)
        ]

    def reusable(self, key: str) -> Stored[PartRecord] | None:
        """What `--reuse-stale` would keep: it has the same defaults too, and started from the parts now in use."""
        if (task := self.training(key)) is None:
            return None
        for each in self.earlier(key):
            if each.record.format == 1:  # Its key has matched every setting and parent.
                return each
            then = self.store.read("dependencies", each.record.dependencies, Dependencies)
            if then and not task.code.changed_values(then.settings) and each.record.parents == task.weights:
                return each
        return None

    def _of_format_1(self, task: Train) -> list[str]:
        spec = self.plan.specs[task.key]
        parents = [found.key if (found := self.part(task.parts[name])) else "" for name in spec.starts_from]
        if not self._format_1_parts:
            return []
        data = self.plan.data
        then = {key: keys.format_1_pair_key(data.identities[each], each.builder) for each, key in data.keys.items()}
        pairs = [then[key] for key in task.training]
        return [
            key
            for key, record in self._format_1_parts
            if (record.spec.implementation, record.seed) == (spec.implementation, task.seed)
            and task_key(key) == keys.format_1_training_key(record, spec, self._digest, pairs, parents)
        ]

    @cached_property
    def _format_1_parts(self) -> list[tuple[str, PartRecord]]:
        shorter = (key for key in self.store.keys("parts") if len(key.partition("-")[2]) == 8)  # As that format's are.
        records = ((key, self.store.read("parts", key, PartRecord)) for key in shorter)
        return [(key, record) for key, record in records if record and record.format == 1]

    def _digest(self, path: Path) -> str:
        return self.store.digest(path, remember=False)

    def predicting(self, key: str) -> Predict | Import | None:
        """The task, ready to run. None while its pair or a part is missing."""
        planned = self.plan.predict[key]
        if isinstance(planned, Import):
            return planned
        if planned.pair not in self._sizes and (pair := self.store.read("pairs", planned.pair, PairRecord)):
            self._sizes[planned.pair] = pair.size
        if planned.pair not in self._sizes or (task := self._with_parts(planned)) is None:
            return None
        return replace(task, inputs=keys.prediction_inputs(task.weights, task.tile, self._sizes[task.pair]))

    def prediction(self, key: str | None) -> Stored[PredictionRecord] | None:
        if key is None:
            return None
        if key not in self._predictions:
            task = self.predicting(key)
            found = task.find(self.store, self._current(task.code)) if isinstance(task, Predict) else task and task.key
            record = self.store.read("predictions", found, PredictionRecord) if found else None
            self._predictions[key] = Stored(found, record) if found and record else None
        return self._predictions[key]

    def forget(self, predictions: Collection[str]) -> None:
        """For those that are made again after `clean`, which on a GPU may give other pixels."""
        self._predictions = {key: found for key, found in self._predictions.items() if key not in predictions}
        if predictions:
            self._done -= self.plan.score.keys()

    def measuring(self, row: str, scale: int) -> Measure | None:
        for key in self.plan.measure.get((row, scale), ()):
            if (found := self.prediction(key)) and isinstance(task := self.predicting(key), Predict):
                return Measure(keys.cost_key(found.key, task.tile), row, task)
        return None

    def score_key(self, task: Score, prediction: str | None, metric: str) -> str | None:
        found = self.prediction(prediction)
        if not found:
            return None
        if (asked := (found.record.sha256, found.record.domain, task.key, metric)) not in self._score_keys:
            protocol = PROTOCOLS[task.protocol]
            self._score_keys[asked] = keys.score_key(
                found.record, task.pair, protocol, task.region, task.metrics[metric]
            )
        return self._score_keys[asked]

    def scoring(self, task: Score, without: Collection[str] = ()) -> Score:
        """The task for the predictions that exist, and for all metrics but some."""
        records = {
            found.key: {m: key for m in metrics if m not in without and (key := self.score_key(task, prediction, m))}
            for prediction, metrics in task.predictions.items()
            if (found := self.prediction(prediction))
        }
        return replace(task, records=records)

    def is_scored(self, task: Score) -> bool:
        if (
            task.key not in self._done
            and all(map(self.prediction, task.predictions))
            and self.scoring(task).done(self.store)
        ):
            self._done.add(task.key)
        return task.key in self._done

    def is_prepared(self, task: Prepare) -> bool:
        if task.key not in self._done and task.done(self.store):
            self._done.add(task.key)
        return task.key in self._done

    def _current(self, code: Code) -> list[str]:
        if code.key not in self._dependencies:
            self._dependencies[code.key] = list(code.current(self.store))
        return self._dependencies[code.key]

    def _with_parts(self, task: TaskT) -> TaskT | None:
        parts = {name: found for name, key in task.parts.items() if (found := self.part(key))}
        if len(parts) < len(task.parts):
            return None
        stored = {name: found.key for name, found in parts.items()}
        return replace(task, stored_parts=stored, weights=tuple(found.record.sha256 for found in parts.values()))


def _budget(spec: dict[str, Any]) -> dict[str, Any]:
    """All that a part's spec says apart from its method's settings."""
    return {name: value for name, value in spec.items() if name not in ("settings", "label")}
