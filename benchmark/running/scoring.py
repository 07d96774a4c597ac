"""Scoring the stored predictions of one target."""

from benchmark.datasets.pairs import StoredPair, StoredPicture
from benchmark.running.records import PredictionRecord, ScoreRecord
from benchmark.running.tasks import Progress, Score
from benchmark.scoring.protocols import PROTOCOLS, measure
from benchmark.store import Store

_BYTES_AT_ONCE = 400_000_000


def stored_prediction(store: Store, key: str, pair: StoredPair) -> StoredPicture:
    raw = store.get("predictions", key, PredictionRecord).domain == "raw"
    return StoredPicture(store.folder("predictions", key) / "prediction.npy", pair.record.sensor if raw else None)


def score(task: Score, store: Store, progress: Progress) -> None:
    protocol, pair = PROTOCOLS[task.protocol], StoredPair(store, task.pair)
    target = protocol.show(pair.target.load())
    mask = pair.mask(task.scale) if protocol.uses_confidence else None
    if mask is not None and not protocol.renders:
        mask = mask[::2, ::2]
    missing = task.missing(store)
    groups: dict[tuple[str, ...], list[str]] = {}
    for prediction, metrics in missing.items():
        groups.setdefault(tuple(metrics), []).append(prediction)
    at_once, done = max(_BYTES_AT_ONCE // target.nbytes, 1), 0
    for wanted, predictions in groups.items():
        for start in range(0, len(predictions), at_once):
            keys = predictions[start : start + at_once]
            shown = [protocol.show(stored_prediction(store, key, pair).load()) for key in keys]
            for metric, results in measure(protocol, wanted, target, shown, mask, task.scale):
                for key, values in zip(keys, results, strict=True):
                    record = ScoreRecord(
                        prediction=key,
                        metric=metric,
                        protocol=protocol.name,
                        protocol_version=protocol.version,
                        protocol_fingerprint=protocol.fingerprint,
                        coverage=1 if mask is None else float(mask.mean()),
                        values=values,
                    )
                    store.write("scores", task.records[key][metric], record)
            done += len(keys)
            progress(done, len(missing))
