"""Saying, before any training, why a part that was trained before is trained again, and what the user can do."""

from collections import defaultdict
from typing import Any

from benchmark.config.values import flatten
from benchmark.results.manifest import Model, VariantInfo
from benchmark.results.runs import KeptRun
from benchmark.running.earlier import EarlierTraining
from benchmark.running.lookup import Lookup
from benchmark.running.plan import Case
from benchmark.stages import replay
from benchmark.stages.planned import EARLIER_ROW, PlannedTraining
from benchmark.stages.tasks import Train, has_weights
from benchmark.store import Store
from benchmark.store.records import PartRecord
from benchmark.terminal import say
from methods.facts import PartSpec
from zoomkit.errors import first_few

_MOST_NAMED = 4


def announce_retraining(lookup: Lookup, latest: KeptRun | None) -> None:
    """One line for each method and cause."""
    plan, lines = lookup.plan, defaultdict[tuple[str, str], list[str]](list)
    first_cases = {key: case for case in reversed(plan.cases) for key in case.parts.values()}
    for key, task in plan.train.items():
        case = first_cases.get(key)  # There is none for a seed that is trained only for another row to start from.
        if case and task.patch and not lookup.part(key) and (told := _explain(task, case, lookup, latest)):
            lines[task.method.name, told].append(task.title)
    for (method, told), titles in lines.items():
        say(f"{titles[0] if len(titles) == 1 else f'{len(titles)} parts of {method}'} will be trained{told}")
    if lookup.stale:
        say(f"--reuse-stale keeps {len(lookup.stale)} of {len(plan.train)} parts, which earlier code trained.")


def _explain(planned: PlannedTraining, case: Case, lookup: Lookup, latest: KeptRun | None) -> str:
    task, store = lookup.training(planned.key), lookup.store
    unmatched = "--reuse-stale found no weights with the same settings, seed and data"
    keeping = f"To keep the old weights, stop now and pass --reuse-stale {planned.method.name}."
    if task is None and any(store.folder("parts", "").glob(f"{planned.key}-*/record.json")):
        return " again, because a part that it starts from is."
    if task and (earlier := next(lookup.earlier.like(task), None)):
        cause = _code_change(task, earlier, store)
        if planned.may_be_stale:
            return f" again, because {cause}, and {unmatched}."
        if lookup.earlier.reusable(task):
            return f" again, because {cause}. {keeping}"
        return f" again, because {cause}. The old weights stay, and are used again if you undo that."
    if latest and (key := _in_run(planned, case, latest)):
        if not has_weights(store, key):
            return f" again, because the weights of {latest.name} are not in {store.folder('parts', '')}."
        record = latest.manifest.parts[key].record
        cause = _request_change(planned, lookup.plan.specs[planned.key], record)
        why = f"{cause}, and {unmatched}" if planned.may_be_stale else cause
        advice = _how_to_continue(planned, record, lookup, latest)
        return f" again, because {why}. The old weights stay with {latest.name}.{advice}"
    if task and task.unfinished(store) and not task.resumable(store):
        if planned.may_be_stale and task.resumable_if_stale(store):
            return " on from a checkpoint that earlier code wrote."
        return (
            " from the start, because its code or files changed after it stopped. "
            f"To go on from its checkpoint, stop now and pass --reuse-stale {planned.method.name}."
        )
    return f", because {unmatched}." if planned.may_be_stale else ""


def _how_to_continue(planned: PlannedTraining, record: PartRecord, lookup: Lookup, run: KeptRun) -> str:
    train, before = lookup.plan.specs[planned.key].train, record.spec.train
    if not train or not before or train.steps <= before.steps or planned.method.start or EARLIER_ROW in planned.parts:
        return ""
    start = f"--settings.{planned.method.name}.start_from={run.folder.with_name(run.name)}"
    return f" To continue them instead, pass {start}, with the further steps as train.steps."


def _code_change(task: Train, earlier: EarlierTraining, store: Store) -> str:
    then = earlier.dependencies
    if task.code.is_users and then.replay is None:
        return "no replay was recorded against which its code could be checked"
    if changes := task.code.changes(then):
        return f"{first_few(changes, _MOST_NAMED)} changed"
    if task.weights != earlier.record.parents:
        return "a part that it starts from changed"
    if then.replay and (differing := replay.differences(then.replay, task.replay(store))):
        return f"a replay gives other {differing[0]}, so a variable, file or package that its code uses has changed"
    return "zoombench's training or pairs have a new version"


def _in_run(task: PlannedTraining, case: Case, run: KeptRun) -> str | None:
    """The key of the same row's part of the same name."""
    manifest = run.manifest

    def is_same(variant: VariantInfo, model: Model) -> bool:
        same_set = not manifest.transfer or model.train_data == case.training_set.title
        return (variant.name, model.scale, model.seed) == (
            case.variant.full_name,
            case.source.scale,
            case.seed,
        ) and same_set

    keys = (model.parts.get(task.part) for row in manifest.variants for model in row.models if is_same(row, model))
    return next((key for key in keys if key in manifest.parts), None)


def _request_change(task: PlannedTraining, spec: PartSpec, record: PartRecord) -> str:
    then, now = _by_name(record.spec.model_dump()), _by_name(spec.public())
    changes = [f"{name} ({then[name]} to {now[name]})" for name in now if then.get(name, now[name]) != now[name]]
    changes += [f"{name} (now {value})" for name, value in now.items() if name not in then and value]
    if not set(record.pairs) <= set(task.training):
        changes.append("the training data")
    if not changes:
        return "its stored weights were not recorded as coming from this data, class and code"
    return f"{first_few(changes, _MOST_NAMED)} changed"


def _by_name(spec: dict[str, Any]) -> dict[str, Any]:
    return flatten(spec["settings"]) | flatten(
        {key: spec[key] for key in spec if key not in ("settings", "label", "reads_input")}
    )
