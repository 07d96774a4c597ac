"""Reading a run's score records, with the reason for each one that is missing."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import product
from statistics import fmean

from benchmark.manifest import Series
from benchmark.running.plan import Case, Plan
from benchmark.running.records import PredictionRecord, ScoreRecord
from benchmark.running.runner import Outcome
from benchmark.store import Store


def all_series(plan: Plan, store: Store, outcome: Outcome, scored: list[tuple[Case, bool | None]]) -> Iterator[Series]:
    models: dict[tuple, list[Case]] = defaultdict(list)
    for case, seen in scored:
        source = case.source
        models[
            seen, case.dataset.title, source.scale, case.variant.title, case.seed, case.train_data, source.sensor
        ].append(case)
    for (seen, *_), cases in models.items():
        for region, metric in product(cases[0].dataset.regions, plan.metrics(cases[0].dataset)):
            yield _series(plan, store, outcome, cases, region, metric).but(sensor_seen=seen)


def _series(plan: Plan, store: Store, outcome: Outcome, cases: list[Case], region: str, metric: str) -> Series:
    def find(case: Case, protocol: str | None = None) -> tuple[str | None, ScoreRecord | None]:
        task = plan.scoring(case, region, protocol)
        key = task.records.get(case.prediction or "", {}).get(metric) if task else None
        record = store.read("scores", key, ScoreRecord) if key and case.prediction not in outcome.failures else None
        made = store.read("predictions", case.prediction or "", PredictionRecord) if record else None
        return key, record if record and made and record.sha256 == made.sha256 else None

    rows: list[tuple[str, str, float | None, float | None, str | None]] = []
    gains, reason = [], ""
    for case in cases:
        (key, record), source = find(case), case.source
        if record is None or record.reason:
            reason = reason or (record.reason if record else _reason(plan, outcome, case, region, metric))
            rows.append((source.scene, source.name, None, None, None))
            continue
        if record.protocol == "rgb" and (matched := find(case, "rgb-matched")[1]) and matched.values:
            gains.append(matched.values[0] - record.values[0])
        for index, value in enumerate(record.values, start=1):
            image = source.name if len(record.values) == 1 else f"{source.name}#{index}"
            rows.append((source.scene, image, value, record.coverage, key))
    scenes, images, values, coverages, records = zip(*rows, strict=True)
    return Series(
        dataset=case.dataset.title,
        scale=source.scale,
        method=case.variant.method.facts.name,
        variant=case.variant.name,
        seed=case.seed,
        train_data=case.train_data,
        region=region,
        sensor=source.sensor,
        metric=metric,
        reason=reason,
        tone_gain=fmean(gains) if gains else None,
        scenes=scenes,
        images=images,
        values=values,
        coverages=coverages,
        records=records,
    )


def _reason(plan: Plan, outcome: Outcome, case: Case, region: str, metric: str) -> str:
    if case.prediction is None:
        return case.reason
    if metric in outcome.unavailable:
        return outcome.unavailable[metric]
    scoring = plan.scoring(case, region)
    for key in (case.pair, case.prediction, scoring.key if scoring else ""):
        if key in outcome.failures:
            return f"failed ({outcome.failures[key].kind})"
    return "not scored"
