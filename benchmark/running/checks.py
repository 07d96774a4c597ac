"""What would spoil a whole run, and so stops it before anything is trained."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from pathlib import Path

import numpy as np

from benchmark.datasets import leaks
from benchmark.datasets.pairs import StoredPair
from benchmark.running.data import Prepared
from benchmark.running.plan import Plan
from benchmark.stages.planned import PlannedTraining
from benchmark.store import Record, Store, key_of
from benchmark.terminal import say
from methods.exported import Start
from zoomkit.errors import UserError

_MOST_NAMED = 10


def check_pairs(plan: Plan, pairs: Prepared, store: Store) -> None:
    if all(pairs.rejected(case.pair) for case in plan.cases):
        raise UserError(f"no {plan.config.experiment.split} pair could be prepared: see the reasons above.")
    _check_leaks(plan, pairs, store)
    _check_starts(plan, pairs, store)
    for task in plan.train.values():
        largest = max((min(pairs.records[key].size) for key in filter(pairs.usable, task.training)), default=0)
        if task.patch and largest and task.patch > largest:
            raise UserError(
                f"train.patch is {task.patch}, but the largest training input at x{task.method.scale} "
                f"is {largest} pixels a side: pass --train.patch={largest // 4 * 4} or less."
            )


def name_small_pairs(plan: Plan, pairs: Prepared, trainings: Iterable[PlannedTraining]) -> None:
    """Says which training pairs hold no whole crop, and so take no part in these trainings."""
    names = {key: source.name for source, key in plan.data.keys.items()}
    small: dict[tuple[int | None, int], set[str]] = defaultdict(set)
    for task in trainings:
        spec = plan.specs[task.key]
        for key in filter(pairs.usable, task.training):
            if min(pairs.records[key].shown_by(spec.cropped_views).shape) < (task.patch or 0):
                small[task.patch, spec.scale].add(names[key])
    for (patch, scale), found in small.items():
        listed = ", ".join(sorted(found)[:_MOST_NAMED]) + (", and more" if len(found) > _MOST_NAMED else "")
        say(
            f"Training pairs at x{scale} that are smaller than the patch of {patch} pixels, and so left out: "
            f"{len(found)} ({listed}). Lower train.patch to use them."
        )


def _check_leaks(plan: Plan, pairs: Prepared, store: Store) -> None:
    """Validation pictures choose checkpoints and settings, so they must not be among the test pictures either."""
    scored_by: dict[str, set[str]] = defaultdict(set)
    for case in plan.cases:
        for key in case.parts.values():
            scored_by[key].add(case.pair)
    is_test = plan.config.experiment.split == "test"
    for key, scored in scored_by.items():
        task = plan.train[key]
        used = {*task.training, *task.validation} if is_test else set(task.training)
        seen, tested = sorted(filter(pairs.usable, used)), sorted(filter(pairs.usable, scored))
        if not seen or store.read("checks", check := key_of(leaks.VERSION, seen, tested), Record):
            continue
        if found := leaks.find_copy(_signatures(store, seen), _signatures(store, tested)):
            how, remedy = "show the same scene", "remove one"
        elif found := leaks.find_crop(_landmarks(store, seen), _landmarks(store, tested)):
            how, remedy = "show parts of the same picture", "remove one, or give them one `scene` in a list of pairs"
        else:
            store.write("checks", check, Record())
            continue
        first, second = seen[found[0]], tested[found[1]]
        use = "training" if first in task.training else "validation"
        trained = _file_of(plan, first, ("train", "validation"))
        tested_file = _file_of(plan, second, (split := plan.config.experiment.split,), besides=trained)
        raise UserError(f"{trained} and {tested_file} {how}, in {use} and in {split}: {remedy}.")


def _file_of(plan: Plan, pair: str, splits: Collection[str], besides: Path | None = None) -> Path:
    """Copies of a file share a key, so the one in these splits is preferred."""
    sources = [source for source, key in plan.data.keys.items() if key == pair]
    files = [source.capture.target for source in sorted(sources, key=lambda source: source.split not in splits)]
    return next((file for file in files if file != besides), files[0])


def _check_starts(plan: Plan, pairs: Prepared, store: Store) -> None:
    """Weights of ours that a row is given, or starts from, must not have seen what is scored."""
    given = {
        row.full_name: Start(row.origin, row.trained_on, pairs=row.card.pairs)
        for row in plan.config.run_here
        if row.card
    }
    scored: dict[Start, dict[str, str]] = defaultdict(dict)
    for case in plan.cases if plan.starts or given else ():
        row = case.variant.full_name
        start = plan.starts.get((row, case.source.scale, case.seed)) or given.get(row)
        if start and case.prediction and pairs.usable(case.pair):
            scored[start][case.source.name] = case.pair
    for start, keys in scored.items():
        if (place := _first_seen(start, list(keys.values()), store)) is not None:
            raise UserError(
                f"the weights of {start.origin} were trained on {list(keys)[place]}, which is scored here: remove it."
            )


def _first_seen(start: Start, scored: list[str], store: Store) -> int | None:
    """Sketches show a copy. A crop shows only in the pairs themselves, which a run keeps and a file does not."""
    place = leaks.find_sketched(start.pairs, _signatures(store, scored))
    if place is not None or start.out is None or not start.pair_keys:
        return place
    found = leaks.find_crop(_landmarks(Store(start.out), start.pair_keys), _landmarks(store, scored))
    return found[1] if found else None


def _signatures(store: Store, keys: Collection[str]) -> list[np.ndarray]:
    return [StoredPair(store, key).signature() for key in keys]


def _landmarks(store: Store, keys: Collection[str]) -> list[np.ndarray]:
    return [StoredPair(store, key).landmarks() for key in keys]
