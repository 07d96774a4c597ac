"""The stored features of single images. They are too large for the journals, which every reader holds in memory."""

import numpy as np

from benchmark.scoring.sets import Features
from benchmark.store import Store, key_of
from benchmark.store.arrays import StoredArray, save_arrays


def save_features(store: Store, score: str, windows: tuple[Features, ...]) -> tuple[str, ...]:
    """Returns a key for each window of the protocol, which the record of this score is to keep."""
    keys = tuple(key_of(score, place) for place in range(len(windows)))
    for key, own in zip(keys, windows, strict=True):
        save_arrays(store.arrays("features", key), {"both": np.stack([own.prediction, own.target])})
    return keys


def load_features(store: Store, key: str) -> Features:
    return Features(*StoredArray(store.arrays("features", key)).load())
