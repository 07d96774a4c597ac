"""`compare`: what differs between two runs, and by how much their scores do."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product
from typing import Any

from benchmark.config.experiment import Experiment
from benchmark.config.values import flatten
from benchmark.reporting.columns import Column
from benchmark.results.basis import UnlikeBases
from benchmark.results.manifest import Manifest, VariantInfo
from benchmark.results.runs import KeptRun
from benchmark.results.statistics import Interval
from benchmark.results.summary import Mean, Summary
from benchmark.stages.dependencies import changed_code


@dataclass(frozen=True)
class ScoreChange:
    row: str
    data: str
    metric: str
    before: float | None
    after: float | None
    difference: float | None  # After minus before. None unless the pairs, the protocol and the metric are the same.
    interval: Interval | None  # At 95%, over scenes and any seeds.
    reason: str  # Why the two may not be compared, if they may not.


@dataclass(frozen=True)
class Differences:
    before: str
    after: str
    settings: list[str]
    code: list[str]
    data: list[str]
    libraries: list[str]
    scores: list[ScoreChange]


def compare(first: KeptRun, second: KeptRun) -> Differences:
    before, after = first.manifest, second.manifest
    unrecorded = [f"{run.name} has no record of its code" for run in (first, second) if not run.manifest.code]
    scores = list(_scores(before, after))
    metrics = _changed_metrics(before, after)
    unlike = dict.fromkeys(f"{c.data}: {c.reason}" for c in scores if c.reason and c.metric not in metrics)
    return Differences(
        first.name,
        second.name,
        settings=list(_settings(before, after)),
        code=[
            *(unrecorded or _code(before, after)),
            *(f"the metric {name}" for name in metrics),
        ],
        data=[*_data(before, after), *unlike],
        libraries=_changes({k: v for k, v in before.versions.items() if k in after.versions}, after.versions),
        scores=scores,
    )


def _changes(before: dict[str, Any], after: dict[str, Any]) -> list[str]:
    """Lists the changed values of the keys that both have."""
    then, now = flatten(before), flatten(after)
    return [f"{key}: {then[key]} to {now[key]}" for key in then if now.get(key, then[key]) != then[key]]


def _one_sided(kind: str, before: list[str], after: list[str]) -> Iterator[str]:
    for names, others, which in ((before, after, "first"), (after, before, "second")):
        if only := [name for name in names if name not in others]:
            yield f"{kind} only in the {which}: {', '.join(only)}"


def _settings(before: Manifest, after: Manifest) -> Iterator[str]:
    general = {"profile", "split", "metrics", "scales", "seeds", "transfer"}
    yield from _changes(*(run.model_dump(mode="json", include=general) | _tile(run) for run in (before, after)))
    then, now = ({row.name: row for row in run.variants} for run in (before, after))
    yield from _one_sided("rows", list(then), list(now))
    rows_by_change: dict[str, list[str]] = {}
    shared = [name for name in then if name in now]
    for name in shared:
        changes = _changes(then[name].settings, now[name].settings)
        changes += (
            f"{key} was added or removed" for key in sorted(then[name].settings.keys() ^ now[name].settings.keys())
        )
        if then[name].origin and _weights(before, then[name]) != _weights(after, now[name]):
            changes.append("other given weights")
        for change in changes:
            rows_by_change.setdefault(change, []).append(name)
    for change, rows in rows_by_change.items():
        yield f"{change} ({'every row' if len(rows) == len(shared) > 1 else ', '.join(rows)})"


def _tile(manifest: Manifest) -> dict[str, int]:
    return {"tile": manifest.config.get("tile", Experiment.model_fields["tile"].default)}


def _weights(manifest: Manifest, row: VariantInfo) -> list[str]:
    return [manifest.parts[key].record.sha256 for key in row.parts if key in manifest.parts]


def _code(before: Manifest, after: Manifest) -> list[str]:
    """With other methods in the two runs, a file that only one of them loaded is no change of code."""
    if {row.method for row in before.variants} == {row.method for row in after.variants}:
        return changed_code(before.code, after.code)
    both = before.code.keys() & after.code.keys()
    return changed_code({key: before.code[key] for key in both}, {key: after.code[key] for key in both})


def _changed_metrics(before: Manifest, after: Manifest) -> list[str]:
    """Returns those that have one name in both runs, and other code."""
    then, now = ({name for dataset in run.datasets for name in dataset.metrics} for run in (before, after))
    return [name for name in sorted(then & now) if before.facts_of(name).version != after.facts_of(name).version]


def _data(before: Manifest, after: Manifest) -> Iterator[str]:
    then, now = ({dataset.name: dataset for dataset in run.datasets} for run in (before, after))
    yield from _one_sided("datasets", list(then), list(now))
    for name in sorted(then.keys() & now.keys()):
        described = {"layout", "protocol", "protocol_version", "notes"}
        found = _changes(*(run[name].model_dump(mode="json", include=described) for run in (then, now)))
        if then[name].scenes != now[name].scenes:
            found.append("other scenes, or another split")
        yield from (f"{name}: {change}" for change in found)
    trained_then, trained_now = (
        {key for part in run.parts.values() for key in part.record.pairs} for run in (before, after)
    )
    if trained_then and trained_now and trained_then != trained_now:
        new, gone = trained_now - trained_then, trained_then - trained_now
        yield f"{len(new)} training pairs are new, and {len(gone)} are gone"


def _scores(before: Manifest, after: Manifest) -> Iterator[ScoreChange]:
    then, now = Summary(before), Summary(after)
    earlier = {row.name for row in before.variants}
    for group in now.groups:
        metrics = [metric for metric in now.metrics(group) if group in then.groups and metric in then.metrics(group)]
        for metric, row in product(metrics, (row for row in after.variants if row.name in earlier)):
            series, paired, reason = [summary.ranked(row, group, metric) for summary in (then, now)], None, ""
            try:
                paired = Column(after.facts_of(metric), ("before", "after"), series).comparison.between(1, 0)
            except UnlikeBases as unlike:
                reason = unlike.reason
            first, second = (Mean.of(own).value for own in series)
            difference, interval = (paired.mean, paired.interval()) if paired else (None, None)
            yield ScoreChange(row.name, group.title, metric, first, second, difference, interval, reason)
