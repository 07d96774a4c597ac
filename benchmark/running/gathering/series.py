"""Reading a run's score records, with the reason for each one that is missing."""

from collections import defaultdict
from itertools import product
from statistics import fmean

from benchmark.datasets.dataset import Source
from benchmark.results.basis import PairSet
from benchmark.results.manifest import Series, Unscored
from benchmark.running.gathering.sets import with_set_scores
from benchmark.running.plan import Case
from benchmark.running.runner import Outcome
from benchmark.store import key_of
from benchmark.store.records import Failure, ScoreRecord


def gather_series(
    outcome: Outcome, scored: list[tuple[Case, bool | None]]
) -> tuple[list[Series], list[dict[str, str]]]:
    """Each case comes with whether its training saw its sensor. Also returns the libraries that did the scoring."""
    models: dict[tuple, list[Case]] = defaultdict(list)
    sources: dict[tuple[str, int, str], set[Source]] = defaultdict(set)
    for case, seen in scored:
        place = case.dataset.title, case.source.scale, case.source.sensor
        models[seen, place, case.variant.full_name, case.seed, case.training_set.title].append(case)
        sources[place].add(case.source)
    pair_sets = {place: _pair_set(outcome, own, *place[1:]) for place, own in sources.items()}
    versions: list[dict[str, str]] = []
    series = [
        _series(outcome, cases, pair_sets[place], region, metric, versions).but(sensor_seen=seen)
        for (seen, place, *_), cases in models.items()
        for region, metric in product(
            cases[0].dataset.regions, outcome.lookup.plan.metrics(cases[0].dataset, cases[0].variant)
        )
    ]
    return with_set_scores(series, outcome.lookup.plan, outcome.lookup.store), versions


def _pair_set(outcome: Outcome, sources: set[Source], scale: int, sensor: str) -> PairSet:
    data = outcome.lookup.plan.data
    usable = [source for source in sources if outcome.pairs.usable(data.keys[source])]
    details = {data.identities[source]: outcome.pairs.records[data.keys[source]].detail for source in usable}
    return PairSet(
        scale=scale,
        sensor=sensor,
        fingerprint=key_of(sorted(details)),
        builders=tuple(sorted({(source.builder.kind, source.builder.version) for source in usable})),
        naming=key_of(sorted((source.scene, data.identities[source]) for source in usable)),
        detail=fmean(details.values()) if details else 0,
    )


def _series(
    outcome: Outcome, cases: list[Case], pairs: PairSet, region: str, metric: str, versions: list[dict[str, str]]
) -> Series:
    lookup, plan = outcome.lookup, outcome.lookup.plan

    def find(case: Case, protocol: str | None = None) -> tuple[str | None, ScoreRecord | None]:
        task = plan.scoring(case, region, protocol)
        if (
            not task
            or case.prediction in outcome.failures
            or metric not in task.predictions.get(case.prediction or "", ())
        ):
            return None, None
        key = lookup.score_key(task, case.prediction, metric)
        return key, lookup.store.read("scores", key, ScoreRecord) if key else None

    rows: list[tuple[str, str, float | None, float | None, str | None]] = []
    gains, unscored, reason, failed = [], [], "", False
    for case in cases:
        (key, record), source = find(case), case.source
        if record is None or record.reason:
            failure = None if record else _failure(outcome, case, region, metric)
            failed = failed or failure is not None
            reason = reason or (record.reason if record else _reason(outcome, case, metric, failure))
            rows.append((source.scene, source.name, None, None, None))
            if not case.dataset.has_targets and not failure and (made := lookup.prediction(case.prediction)):
                unscored.append(
                    Unscored(image=source.name, pair=case.pair, prediction=made.key, sha256=made.record.sha256)
                )
            continue
        if record.versions not in versions:
            versions.append(record.versions)
        if record.protocol == "rgb" and record.values and (matched := find(case, "rgb-matched")[1]) and matched.values:
            gains.append(matched.values[0] - record.values[0])
        windows = record.values or (None,) * len(record.features)  # Of a whole set's score, no image has a value.
        for index, value in enumerate(windows, start=1):
            image = source.name if len(windows) == 1 else f"{source.name}#{index}"
            rows.append((source.scene, image, value, record.coverage, key))
    scenes, images, values, coverages, records = zip(*rows, strict=True)
    return Series(
        dataset=case.dataset.title,
        scale=source.scale,
        method=case.variant.method_name,
        variant=case.variant.variant,
        seed=case.seed,
        train_data=case.training_set.title,
        native=case.training_set.only_of == (case.dataset.title, source.sensor),
        region=region,
        sensor=source.sensor,
        pair_sets=(pairs,),
        protocol=plan.protocol(case.dataset).name,
        protocol_version=plan.protocol(case.dataset).version,
        metric=metric,
        metric_version=plan.known_metrics[metric].version,
        reason=reason,
        failed=failed,
        tone_gain=fmean(gains) if gains else None,
        unscored=tuple(unscored),
        scenes=scenes,
        images=images,
        values=values,
        coverages=coverages,
        records=records,
    )


def _failure(outcome: Outcome, case: Case, region: str, metric: str) -> Failure | None:
    if case.prediction is None or metric in outcome.unavailable:
        return None
    scoring = outcome.lookup.plan.scoring(case, region)
    tasks = (case.pair, case.prediction, scoring.key if scoring else "")
    return next((outcome.failures[key] for key in tasks if key in outcome.failures), None)


def _reason(outcome: Outcome, case: Case, metric: str, failure: Failure | None) -> str:
    if case.prediction is None:
        return case.reason
    return f"failed ({failure.kind})" if failure else outcome.unavailable.get(metric, "not scored")
