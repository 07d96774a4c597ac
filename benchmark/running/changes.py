"""Saying, before any training, why a part that was trained before is trained again, and what the user can do."""

from collections import defaultdict
from typing import Any

from benchmark.config.values import flatten
from benchmark.results.manifest import Manifest, Model, VariantInfo
from benchmark.results.runs import KeptRun
from benchmark.running.lookup import Lookup
from benchmark.running.plan import Case
from benchmark.stages.tasks import Train
from benchmark.store.records import Dependencies, PartRecord
from benchmark.terminal import say
from methods.facts import PartSpec, Training

_MOST_NAMED = 4


def announce_retraining(lookup: Lookup, latest: KeptRun | None) -> None:
    """One line for each method and cause."""
    plan, lines = lookup.plan, defaultdict[tuple[str, str], list[str]](list)
    first_cases = {key: case for case in reversed(plan.cases) for key in case.parts.values()}
    for key, task in plan.train.items():
        if task.patch and not lookup.part(key) and (told := _explain(task, first_cases[key], lookup, latest)):
            lines[first_cases[key].variant.method.facts.name, told].append(task.title)
    for (method, told), titles in lines.items():
        say(f"{titles[0] if len(titles) == 1 else f'{len(titles)} parts of {method}'} will be trained{told}")
    if lookup.stale:
        say(f"--reuse-stale keeps {len(lookup.stale)} of {len(plan.train)} parts, which earlier code trained.")


def _explain(task: Train, case: Case, lookup: Lookup, latest: KeptRun | None) -> str:
    method, asked = case.variant.method.facts.name, task.key in lookup.plan.may_be_stale
    unmatched = "--reuse-stale found no weights with the same settings, seed and data"
    if earlier := lookup.earlier(task.key):
        cause = _code_change(task, earlier[0].record, lookup)
        if asked:
            return f" again, because {cause}, and {unmatched}."
        if lookup.reusable(task.key) or lookup.training(task.key) is None:
            return f" again, because {cause}. To keep the old weights, stop now and pass --reuse-stale {method}."
        return f" again, because {cause}. The old weights stay, and are used again if you undo that."
    if latest and (record := _in_run(task, case, latest)):
        cause = _request_change(task, lookup.plan.specs[task.key], record)
        why = f"{cause}, and {unmatched}" if asked else cause
        advice = _how_to_continue(task, record, lookup, latest)
        return f" again, because {why}. The old weights stay with {latest.name}.{advice}"
    if asked:
        return f", because {unmatched}."
    if any(lookup.store.folder("parts", "").glob(f"{task.key}-*/checkpoint.ckpt")) and not _can_resume(task, lookup):
        return " from the start, because its code or files changed after it was interrupted. Undo that to go on."
    return ""


def _how_to_continue(task: Train, record: PartRecord, lookup: Lookup, run: KeptRun) -> str:
    train, before = lookup.plan.specs[task.key].train, record.spec.train
    if not train or not before or train.steps <= before.steps or task.method.start:
        return ""
    start = f"--settings.{task.method.load().facts.name}.start_from={run.folder.with_name(run.name)}"
    return f" To continue them instead, pass {start}, with the further steps as train.steps."


def _can_resume(task: Train, lookup: Lookup) -> bool:
    ready, store = lookup.training(task.key), lookup.store
    keys = map(ready.result_key, task.code.current(store)) if ready else ()
    return any((store.folder("parts", key) / "checkpoint.ckpt").exists() for key in keys)


def _code_change(task: Train, record: PartRecord, lookup: Lookup) -> str:
    if record.format == 1:
        return "an earlier release trained it, and did not record which code it loaded"
    then = lookup.store.read("dependencies", record.dependencies, Dependencies)
    if then and (changes := task.code.changes(then)):
        return f"{_listed(changes)} changed"
    ready = lookup.training(task.key)
    if ready is None or ready.weights != record.parents:
        return "a part that it starts from changed"
    return "zoombench's training or pairs have a new version"


def _in_run(task: Train, case: Case, run: KeptRun) -> PartRecord | None:
    """The record of the same row's part of the same name."""
    if not isinstance(manifest := run.manifest, Manifest):
        return None

    def is_same(variant: VariantInfo, model: Model) -> bool:
        same_set = not manifest.transfer or model.train_data == case.training_set.title
        return (variant.name, model.scale, model.seed) == (
            case.variant.title,
            case.source.scale,
            case.seed,
        ) and same_set

    keys = (model.parts.get(task.part) for row in manifest.variants for model in row.models if is_same(row, model))
    return next((manifest.parts[key].record for key in keys if key in manifest.parts), None)


def _request_change(task: Train, spec: PartSpec, record: PartRecord) -> str:
    defaults = flatten({"train": Training().model_dump(mode="json")})  # For the keys that an older record lacks.
    then, now = defaults | _by_name(record.spec.model_dump()), _by_name(spec.public())
    changes = [f"{name} ({then[name]} to {now[name]})" for name in now if then.get(name, now[name]) != now[name]]
    changes += [f"{name} (now {value})" for name, value in now.items() if name not in then and value]
    if not set(record.pairs) <= set(task.training):
        changes.append("the training data")
    return f"{_listed(changes) or 'its training data, its class or a file in its settings'} changed"


def _by_name(spec: dict[str, Any]) -> dict[str, Any]:
    return flatten(spec["settings"]) | flatten(
        {key: spec[key] for key in spec if key not in ("settings", "label", "reads_input")}
    )


def _listed(names: list[str]) -> str:
    more = f" and {len(names) - _MOST_NAMED} more" if len(names) > _MOST_NAMED else ""
    return ", ".join(names[:_MOST_NAMED]) + more
