"""Scoring the stored predictions of one target."""

from functools import partial

import numpy as np

from benchmark.datasets.pairs import StoredPair, StoredPicture
from benchmark.scoring.catalogue import METRICS
from benchmark.scoring.protocols import PROTOCOLS, Protocol, measure
from benchmark.scoring.undefined import Undefined
from benchmark.stages.tasks import Score
from benchmark.store import Store
from benchmark.store.records import PredictionRecord, ScoreRecord
from benchmark.system import libraries
from benchmark.terminal import Progress

_BYTES_AT_ONCE = 400_000_000


def stored_prediction(store: Store, key: str, pair: StoredPair) -> StoredPicture:
    raw = store.get("predictions", key, PredictionRecord).domain == "raw"
    return StoredPicture(store.folder("predictions", key) / "prediction.npy", pair.record.sensor if raw else None)


def counted_pixels(pair: StoredPair, protocol: Protocol, region: str, scale: int) -> np.ndarray | None:
    """The mask on what the protocol shows of the target, or None if every pixel counts."""
    mask = pair.mask(scale) if protocol.uses_confidence else None
    if (inside := pair.region(region, scale)) is not None:
        mask = inside if mask is None else mask & inside
    return mask if mask is None or protocol.renders else mask[::2, ::2]


def score(task: Score, store: Store, progress: Progress) -> None:
    protocol, pair = PROTOCOLS[task.protocol], StoredPair(store, task.pair)
    missing = list(task.missing(store).items())
    # A metric that needs no target takes only the size of what it is given.
    target = protocol.show(
        (pair.target if pair.record.has_target else stored_prediction(store, missing[0][0], pair)).load()
    )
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
        shown = {
            key: protocol.match(protocol.show(stored_prediction(store, key, pair).load()), target, mask)
            for key in lacking
        }
        for metric in dict.fromkeys(metric for metrics in lacking.values() for metric in metrics):
            keys, reason = [key for key in lacking if metric in lacking[key]], ""
            try:
                results = measure(protocol, metric, target, [shown[key] for key in keys], mask, task.scale)
            except Undefined as undefined:
                results, reason = [()] * len(keys), undefined.cause
            versions = libraries.versions((*libraries.IMAGING, *METRICS[metric].libraries))
            for key, values in zip(keys, results, strict=True):
                sha256 = store.get("predictions", key, PredictionRecord).sha256
                done = record(
                    prediction=key, sha256=sha256, metric=metric, values=values, reason=reason, versions=versions
                )
                store.write("scores", task.records[key][metric], done)
        progress(start + len(lacking), len(missing))
