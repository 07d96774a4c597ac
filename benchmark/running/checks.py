"""What would spoil a whole run, and so stops it before anything is trained."""

from collections import defaultdict
from collections.abc import Iterable

from benchmark.running.data import Prepared
from benchmark.running.leaks import check_given_weights, check_trainings
from benchmark.running.plan import Plan
from benchmark.stages.planned import PlannedTraining
from benchmark.store import Store
from benchmark.terminal import say
from zoomkit.errors import UserError

_MOST_NAMED = 10


def check_pairs(plan: Plan, pairs: Prepared, store: Store) -> None:
    if all(pairs.rejected(case.pair) for case in plan.cases):
        raise UserError(f"no {plan.config.experiment.split} pair could be prepared: see the reasons above.")
    check_trainings(plan, pairs, store)
    check_given_weights(plan, pairs, store)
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
