"""Scoring the stored predictions of one target."""

from collections.abc import Callable
from functools import partial

import numpy as np

from benchmark.datasets.pairs import StoredPair, StoredPicture
from benchmark.scoring.catalogue import Metric
from benchmark.scoring.protocols import PROTOCOLS, Protocol, measure
from benchmark.scoring.undefined import Undefined
from benchmark.stages.tasks import Score, pixels_of
from benchmark.store import Store
from benchmark.store.records import PredictionRecord, ScoreRecord
from benchmark.system import libraries
from benchmark.terminal import Progress
from zoomkit.imaging.picture import Picture

_BYTES_AT_ONCE = 400_000_000


def stored_prediction(store: Store, key: str, pair: StoredPair) -> StoredPicture:
    record = store.get("predictions", key, PredictionRecord)
    return StoredPicture(pixels_of(store, key, record), pair.record.sensor if record.domain == "raw" else None)


def counted_pixels(pair: StoredPair, protocol: Protocol, region: str, scale: int) -> np.ndarray | None:
    """The mask on what the protocol shows of the target, or None if every pixel counts."""
    mask = pair.mask(scale) if protocol.uses_confidence else None
    if (inside := pair.region(region, scale)) is not None:
        mask = inside if mask is None else mask & inside
    return mask if mask is None or protocol.renders else mask[::2, ::2]


def score(task: Score, store: Store, progress: Progress) -> None:
    pair = StoredPair(store, task.pair)

    def load(key: str) -> tuple[Picture, PredictionRecord]:
        return stored_prediction(store, key, pair).load(), store.get("predictions", key, PredictionRecord)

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
    # A metric that needs no target takes only the size of what it is given.
    target = protocol.show(pair.target.load() if pair.record.has_target else load(missing[0][0])[0])
    mask = counted_pixels(pair, protocol, task.region, task.scale)
    record = partial(
        ScoreRecord,
        pair=task.pair,
        protocol=protocol.name,
        protocol_version=protocol.version,
        protocol_fingerprint=protocol.fingerprint,
        coverage=1 if mask is None else float(mask.mean()),
    )
    at_once = max(_BYTES_AT_ONCE // target.nbytes, 1)
    for start in range(0, len(missing), at_once):
        lacking = dict(missing[start : start + at_once])
        shown, digests = {}, {}
        for key in lacking:
            picture, made = load(key)
            shown[key], digests[key] = protocol.match(protocol.show(picture), target, mask), made.sha256
            del picture
        wanted = dict.fromkeys(metric for metrics in lacking.values() for metric in metrics)
        # Other people's code comes last, so that its failure leaves the built-in metrics scored.
        for metric in sorted(wanted, key=lambda name: bool(task.metrics[name].source)):
            keys = [key for key in lacking if metric in lacking[key]]
            outcomes = _measured(protocol, task.metrics[metric], target, [shown[key] for key in keys], mask, task.scale)
            versions = _versions(task.metrics[metric])
            for key, (values, reason) in zip(keys, outcomes, strict=True):
                done = record(
                    prediction=key, sha256=digests[key], metric=metric, values=values, reason=reason, versions=versions
                )
                store.write("scores", task.records[key][metric], done)
        progress(start + len(lacking), len(missing))


def _versions(metric: Metric) -> dict[str, str]:
    imported = (*metric.imports, *libraries.distributions_of(metric.imports))
    return libraries.versions((*libraries.IMAGING, *metric.libraries, *imported))


def _measured(
    protocol: Protocol, metric: Metric, target: np.ndarray, shown: list[np.ndarray], mask: np.ndarray | None, scale: int
) -> list[tuple[tuple[float, ...], str]]:
    """Each prediction's values, or the reason why it has none. One that has no value takes none from the others."""
    try:
        return [(values, "") for values in measure(protocol, metric, target, shown, mask, scale)]
    except Undefined as undefined:
        if len(shown) == 1:
            return [((), undefined.cause)]
    return [_measured(protocol, metric, target, [each], mask, scale)[0] for each in shown]
