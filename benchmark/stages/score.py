"""Scoring the stored predictions of one target."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from benchmark.datasets.catalogue import REGIONS
from benchmark.datasets.pairs import StoredPair, StoredPicture
from benchmark.scoring.catalogue import Metric
from benchmark.scoring.protocols import PROTOCOLS, Protocol
from benchmark.scoring.targets import Target
from benchmark.scoring.undefined import Undefined
from benchmark.scoring.user_metrics import check_reads
from benchmark.stages.features import save_features
from benchmark.stages.tasks import Score
from benchmark.store import Store
from benchmark.store.arrays import StoredArray
from benchmark.store.records import PredictionRecord, ScoreRecord
from benchmark.system import libraries
from benchmark.terminal import Progress
from zoomkit.imaging.picture import Picture

_BYTES_AT_ONCE = 400_000_000


def stored_prediction(store: Store, key: str) -> StoredPicture:
    record = store.get("predictions", key, PredictionRecord)
    return StoredPicture(StoredArray(store.arrays("predictions", key)), record.sensor)


def stored_target(pair: StoredPair, protocol: Protocol, region: str, scale: int, picture: Picture) -> Target:
    """The picture with the pair's masks: its region, and its confidence if the protocol uses that."""
    confident = pair.mask(scale) if protocol.uses_confidence else None
    return Target.of(protocol, picture, scale, confident, REGIONS[region].mask(pair.record, scale))


def score(task: Score, store: Store, progress: Progress) -> None:
    def load(key: str) -> tuple[Picture, PredictionRecord]:
        return stored_prediction(store, key).load(), store.get("predictions", key, PredictionRecord)

    score_pictures(task, store, load, progress)


def score_pictures(
    task: Score,
    store: Store,
    load: Callable[[str], tuple[Picture, PredictionRecord]],
    progress: Progress = lambda done, total: None,
) -> None:
    """`load` gives a prediction by its key."""
    protocol, pair = PROTOCOLS[task.protocol], StoredPair(store, task.pair)
    if not (missing := list(task.missing(store).items())):
        return
    # A metric that needs no target takes only the size of what it is given, and no colours are matched to that.
    picture = pair.target.load() if pair.record.has_target else load(missing[0][0])[0]
    target = stored_target(pair, protocol, task.region, task.scale, picture)
    record = partial(
        ScoreRecord,
        pair=task.pair,
        protocol=protocol.name,
        protocol_version=protocol.version,
        protocol_fingerprint=protocol.fingerprint,
        coverage=target.coverage,
    )
    at_once = max(_BYTES_AT_ONCE // target.shown.nbytes, 1)
    for start in range(0, len(missing), at_once):
        lacking = dict(missing[start : start + at_once])
        shown, digests = {}, {}
        for key in lacking:
            picture, made = load(key)
            shown[key] = target.match(picture) if pair.record.has_target else protocol.show(picture)
            digests[key] = made.sha256
            del picture
        wanted = dict.fromkeys(metric for metrics in lacking.values() for metric in metrics)
        # Other people's code comes last, so that its failure leaves the built-in metrics scored.
        for metric in sorted(wanted, key=lambda name: bool(task.metrics[name].source)):
            keys = [key for key in lacking if metric in lacking[key]]
            outcomes = _measured(target, task.metrics[metric], [shown[key] for key in keys])
            if task.metrics[metric].is_users:
                check_reads(task.metrics[metric])
            versions = _versions(task.metrics[metric])
            for key, outcome in zip(keys, outcomes, strict=True):
                if "features" in outcome:
                    outcome["features"] = save_features(store, task.records[key][metric], outcome["features"])
                done = record(prediction=key, sha256=digests[key], metric=metric, versions=versions, **outcome)
                store.write("scores", task.records[key][metric], done)
        progress(start + len(lacking), len(missing))


def _versions(metric: Metric) -> dict[str, str]:
    imported = (*metric.imports, *libraries.distributions_of(metric.imports))
    return libraries.versions((*libraries.IMAGING, *metric.libraries, *imported))


def _measured(target: Target, metric: Metric, shown: list[np.ndarray]) -> list[dict[str, Any]]:
    """Each prediction's values or features, or the reason why it has none, which takes none from the others."""
    try:
        found = target.measure(metric, shown)
    except Undefined as undefined:
        if len(shown) == 1:
            return [{"values": (), "reason": undefined.cause}]
        return [_measured(target, metric, [alone])[0] for alone in shown]
    if metric.of_set:
        return [{"values": (), "features": own} for own in found]
    return [{"values": values} for values in found]
