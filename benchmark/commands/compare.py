"""`compare`: what differs between two runs, and by how much their scores do."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from benchmark.config.experiment import Experiment
from benchmark.config.values import flatten
from benchmark.results.manifest import DatasetInfo, Manifest, VariantInfo
from benchmark.results.runs import KeptRun
from benchmark.results.statistics import Comparison, Interval, Scores
from benchmark.results.summary import Group, Mean, Summary
from benchmark.stages.dependencies import changed_code
from zoomkit.errors import UserError


@dataclass(frozen=True)
class ScoreChange:
    row: str
    data: str
    metric: str
    before: float | None
    after: float | None
    difference: float | None  # After minus before. None unless the pairs, the protocol and the metric are the same.
    interval: Interval | None  # At 95%, over scenes and any seeds.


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
    if not isinstance(before, Manifest) or not isinstance(after, Manifest):
        raise UserError("the kernel study compares no methods: compare other runs.")
    unrecorded = [
        f"{run.name} is of format 1, which does not record it" for run in (first, second) if run.manifest.format == 1
    ]
    return Differences(
        first.name,
        second.name,
        settings=list(_settings(before, after)),
        code=[
            *(unrecorded or _code(before, after)),
            *(f"the metric {name}" for name in _changed_metrics(before, after)),
        ],
        data=list(_data(before, after)),
        libraries=_changes({k: v for k, v in before.versions.items() if k in after.versions}, after.versions),
        scores=list(_scores(before, after)),
    )


def _changes(before: dict[str, Any], after: dict[str, Any]) -> list[str]:
    """Of the keys that both have."""
    then, now = flatten(before), flatten(after)
    return [f"{key}: {then[key]} to {now[key]}" for key in then if now.get(key, then[key]) != then[key]]


def _one_sided(kind: str, before: list[str], after: list[str]) -> Iterator[str]:
    for names, others, which in ((before, after, "first"), (after, before, "second")):
        if only := [name for name in names if name not in others]:
            yield f"{kind} only in the {which}: {', '.join(only)}"


def _settings(before: Manifest, after: Manifest) -> Iterator[str]:
    general = {"profile", "split", "metrics", "scales", "seeds", "transfer"}
    yield from _changes(*(each.model_dump(mode="json", include=general) | _tile(each) for each in (before, after)))
    then, now = ({row.name: row for row in each.variants} for each in (before, after))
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
    """Those that have one name in both runs, and other code."""
    then, now = ({name for dataset in each.datasets for name in dataset.metrics} for each in (before, after))
    return [name for name in sorted(then & now) if before.facts_of(name).version != after.facts_of(name).version]


def _data(before: Manifest, after: Manifest) -> Iterator[str]:
    then, now = ({dataset.name: dataset for dataset in each.datasets} for each in (before, after))
    yield from _one_sided("datasets", list(then), list(now))
    for name in (name for name in then if name in now):
        described = {"layout", "protocol", "protocol_version", "notes"}
        found = _changes(*(each[name].model_dump(mode="json", include=described) for each in (then, now)))
        if then[name].scenes != now[name].scenes:
            found.append("other scenes, or another split")
        if any(
            _pairs(then[name], scale) != _pairs(now[name], scale) for scale in set(before.scales) & set(after.scales)
        ):
            found.append("other scored pairs")
        yield from (f"{name}: {change}" for change in found)
    trained_then, trained_now = (
        {key for part in each.parts.values() for key in part.record.pairs} for each in (before, after)
    )
    if trained_then and trained_now and trained_then != trained_now:
        new, gone = trained_now - trained_then, trained_then - trained_now
        yield f"{len(new)} training pairs are new, and {len(gone)} are gone"


def _pairs(dataset: DatasetInfo, scale: int) -> list[tuple[str, float]]:
    return [(pairs.fingerprint, round(pairs.detail, 6)) for pairs in dataset.pairs if pairs.scale == scale]


def _are_alike(before: Manifest, after: Manifest, group: Group) -> bool:
    then, now = (next(data for data in each.datasets if data.name == group.dataset) for each in (before, after))
    same_protocol = (then.protocol, then.protocol_version) == (now.protocol, now.protocol_version)
    return same_protocol and _pairs(then, group.scale) == _pairs(now, group.scale)


def _scores(before: Manifest, after: Manifest) -> Iterator[ScoreChange]:
    then, now = Summary(before), Summary(after)
    rows = [row for row in after.variants if any(row.name == other.name for other in before.variants)]
    for group in (group for group in now.groups if group in then.groups):
        for metric in (metric for metric in now.metrics(group) if metric in then.metrics(group)):
            alike = _are_alike(before, after, group) and metric not in _changed_metrics(before, after)
            for row in rows:
                series = [summary.ranked(row, group, metric) for summary in (then, now)]
                paired = Comparison([Scores.of(each) for each in series]).between(1, 0) if alike else None
                change = (paired.mean, paired.interval()) if paired else (None, None)
                yield ScoreChange(
                    row.name, group.title, metric, Mean.of(series[0]).value, Mean.of(series[1]).value, *change
                )
