"""Which predictions are kept whole. The others are scored as they are made, and only a crop is saved."""

import os
from collections import defaultdict
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import replace

from benchmark.datasets.pairs import PairRecord
from benchmark.running import keys
from benchmark.running.lookup import Lookup
from benchmark.stages.planned import PlannedScoring
from benchmark.stages.tasks import Import, Predict, ScoreAtOnce
from benchmark.store import Store
from benchmark.terminal import say

# Tiny files use up a quota of inodes long before one of bytes.
_SMALL_BYTES, _MOST_SMALL = 200_000, 4000


def within_budget(
    tasks: Sequence[Predict | Import], lookup: Lookup, unavailable: Collection[str]
) -> list[Predict | Import]:
    """The same tasks, with those that find no room told to score themselves."""
    if not tasks:
        return []
    plan, store = lookup.plan, lookup.store
    budget = plan.config.experiment.predictions_gb
    room, small = budget * 1e9 - _held_bytes(store), sum(lookup.prediction(key) is not None for key in plan.predict)
    scoring: dict[str, list[PlannedScoring]] = defaultdict(list)
    for task in plan.score.values():
        for prediction, metrics in task.predictions.items():
            wanted = tuple(metric for metric in metrics if metric not in unavailable)
            scoring[prediction].append(replace(task, predictions={prediction: wanted}))
    decided, passed_over = [], 0
    for each in tasks:
        height, width = store.get("pairs", each.pair, PairRecord).size
        # This is for RGB. A RAW prediction takes a third of it.
        size = 6 * height * width * scoring[each.key][0].scale ** 2
        small += size < _SMALL_BYTES
        if size <= room and (size >= _SMALL_BYTES or small <= _MOST_SMALL):
            room -= size
            decided.append(each)
        else:
            passed_over += 1
            decided.append(replace(each, at_once=ScoreAtOnce(tuple(scoring[each.key]), keys.score_key)))
    if passed_over:
        limit = f"predictions_gb is {budget:g}" if room < size else f"over {_MOST_SMALL:,} are small"
        say(f"Of {passed_over} predictions only the scores and a crop will be kept, because {limit}.")
    return decided


def _held_bytes(store: Store) -> int:
    with suppress(FileNotFoundError), os.scandir(store.folder("predictions", "")) as entries:
        return sum(entry.stat().st_size for entry in entries if entry.name.endswith(".npy") and entry.name[0] != ".")
    return 0
