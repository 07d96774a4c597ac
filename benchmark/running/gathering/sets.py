"""Scores of whole sets, from the features that are stored for each image."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from benchmark.results.basis import SetScore
from benchmark.results.manifest import Series
from benchmark.running.plan import Plan
from benchmark.scoring.catalogue import Metric
from benchmark.scoring.sets import Features, score_set
from benchmark.scoring.undefined import Undefined
from benchmark.stages.features import load_features
from benchmark.store import Store
from benchmark.store.records import ScoreRecord


def with_set_scores(series: Sequence[Series], plan: Plan, store: Store) -> list[Series]:
    """A set has all of a dataset's sensors, except in a transfer, whose tables show each sensor apart."""
    sets: dict[tuple, list[int]] = defaultdict(list)
    for index, own in enumerate(series):
        if plan.known_metrics[own.metric].of_set:
            sensor = own.sensor if plan.config.experiment.train_on == "sensor" else None
            sets[own.dataset, own.scale, sensor, own.region, own.metric, own.method, own.variant, own.model].append(
                index
            )
    side_scenes = {dataset.title: plan.side_scenes(dataset) for dataset in plan.data.datasets}
    scored = list(series)
    for indices in sets.values():
        members = [series[index] for index in indices]
        changes = _scored(members, plan.known_metrics[members[0].metric], side_scenes[members[0].dataset], store)
        for index in indices:
            scored[index] = series[index].but(**changes)
    return scored


def _scored(members: list[Series], metric: Metric, side_scenes: Sequence[str], store: Store) -> Mapping[str, object]:
    """Returns the scores of the set and of the side tables' part of it, or the reason why there are none."""
    if reason := next((own.reason for own in members if own.reason), ""):
        return {"reason": reason}
    try:
        scores = [_score(members, metric, store)]
    except Undefined as undefined:
        return {"reason": undefined.cause}
    side = [own.only(side_scenes) for own in members]
    if 1 < sum(len(own.scenes) for own in side) < scores[0].images:
        scores.append(_score(side, metric, store))
    return {"set_scores": tuple(scores)}


def _score(members: list[Series], metric: Metric, store: Store) -> SetScore:
    features: list[Features] = []
    for own in members:
        # An image that is scored in windows has one record for all of them.
        for key in dict(zip(own.whole_images, own.records, strict=True)).values():
            windows = store.get("scores", key or "", ScoreRecord).features
            features += [load_features(store, window) for window in windows]
    return SetScore(value=score_set(metric, features), images=len(features), members=SetScore.members_of(members))
