"""Finding the stored parts that were asked for as a training is now, whatever their keys and their code.

A task's key holds the settings that were chosen. It changes when a default is written out or a chosen value becomes the
default, though the training is the same.
"""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from benchmark.stages.tasks import ResultKey, Train, has_weights, result_key, task_key
from benchmark.store import Store
from benchmark.store.records import Dependencies, PartRecord
from methods.facts import Method, PartSpec
from methods.provenance.places import USERS_PREFIX
from zoomkit.errors import UserError


@dataclass(frozen=True)
class EarlierTraining:
    key: ResultKey
    record: PartRecord
    dependencies: Dependencies


@dataclass
class EarlierTrainings:
    store: Store
    specs: Mapping[str, PartSpec]  # By task key.

    def equal_to(self, task: Train) -> ResultKey | None:
        """The part that this training would give again."""
        for found in self.like(task):
            then = found.dependencies
            if _has_inputs_of(task, found) and not task.code.changes(then) and task.replays_as(then, self.store):
                return found.key
        return None

    def reusable(self, task: Train) -> ResultKey | None:
        """What `--reuse-stale` would keep: it has the same settings, and started from the parts now in use."""
        for found in self.like(task):
            if not task.code.changed_values(found.dependencies.settings) and found.record.parents == task.weights:
                return found.key
        return None

    def like(self, task: Train) -> Iterator[EarlierTraining]:
        """Those with the task's own key, or with its budget, seed, inputs and settings. The newest is first."""
        spec = self.specs[task.key]
        budget = _budget(spec.public())
        for key, record in self._records:
            is_own = task_key(key) == task.key and _class_of(record.spec.implementation) == budget["implementation"]
            if not is_own and (record.seed != task.seed or _budget(record.spec.model_dump()) != budget):
                continue
            then = self.store.read("dependencies", record.dependencies, Dependencies) if record.dependencies else None
            if then is None:
                continue
            found = EarlierTraining(key, record, _as_written_now(then, task, spec))
            if task.code.has_namesake and not is_own and task.code.changes(found.dependencies):
                continue  # It may be the other repository's, and no earlier state of this one.
            if (is_own or _asks_the_same(task, found)) and has_weights(self.store, key):
                yield found

    @cached_property
    def _records(self) -> list[tuple[ResultKey, PartRecord]]:
        paths = self.store.folder("parts", "").glob("[!.]*/record.json")
        keys = (ResultKey(path.parent.name) for path in sorted(paths, key=lambda path: -path.stat().st_mtime_ns))
        return [(key, record) for key in keys if (record := self.store.read("parts", key, PartRecord))]


def _has_inputs_of(task: Train, found: EarlierTraining) -> bool:
    """Its key is made from its inputs, and so tells whether they were the task's."""
    return found.key == result_key(task_key(found.key), task.inputs, found.record.dependencies)


def _asks_the_same(task: Train, found: EarlierTraining) -> bool:
    then, code = found.dependencies, task.code
    # A setting may since have gone. One that is new may have been given a value that the old training lacked.
    has_same_settings = code.settings.items() <= then.settings.items()
    is_alike = has_same_settings and (then.settings_class, then.given) == (code.settings_class, code.given)
    return is_alike and _has_inputs_of(task, found)


def _as_written_now(then: Dependencies, task: Train, spec: PartSpec) -> Dependencies:
    """With today's settings in place of its own, if both build the same network."""
    method, now = spec.settings, task.code.settings
    if isinstance(method, Method) and then.settings != now and then.settings.keys() == now.keys():
        with suppress(UserError):  # Then one of them builds none.
            if method.comparable(then.settings, spec.scale) == method.comparable(now, spec.scale):
                return then.but(settings=now)
    return then


def _budget(spec: dict[str, Any]) -> dict[str, Any]:
    """What a part's spec says of its training, apart from its method's settings."""
    train = {name: value for name, value in (spec["train"] or {}).items() if name != "validate_every"}
    return spec | {"settings": None, "label": None, "train": train, "implementation": _class_of(spec["implementation"])}


def _class_of(implementation: str) -> str:
    """A user's file is the same one, whether we imported it or they did."""
    return implementation.removeprefix(USERS_PREFIX)
