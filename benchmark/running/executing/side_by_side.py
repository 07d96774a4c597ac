"""Which of a run's tasks are done side by side in forks: those of many small pictures, on the CPU.

The plan and the number of cores decide it, and not the machine's load or how much has been done already. So a run that
was interrupted rounds as one that was not.
"""

import math
import os
from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pkgutil import resolve_name

from benchmark.datasets.pairs import PairRecord
from benchmark.running.plan import Plan
from benchmark.stages.planned import PlannedPrediction
from benchmark.stages.tasks import Predict, Prepare, Score, Task, Train
from benchmark.store import Store
from benchmark.system.forks import Forks, fitting_forks
from benchmark.system.machine import gpus
from benchmark.system.memory import keep_freed_memory
from zoomkit.imaging.files import is_raw

_LEAST_PIXELS = 200_000  # Of all inputs together. Less work does not repay the forks.
_MOST_PIXELS = 1_100_000  # Of the inputs that are in work at once. It is what one picture may have without tiles.
_MOST_WEIGHTS, _MOST_FILES = 1_000_000_000, 24_000_000  # In bytes, in all forks together.
_FEWEST_PAIRS, _FEWEST_PREDICTIONS = 8, 32


@dataclass(frozen=True)
class SideBySide:
    plan: Plan
    store: Store

    def choose(self, tasks: Sequence[Task]) -> list[Task]:
        """Returns those of a wave's tasks that forks should do, and loads what all the forks would otherwise load."""
        if (forks := fitting_forks()) == 1:
            return []
        pairs = [task for task in tasks if isinstance(task, Prepare) and _has_small_files(task, forks)]
        chosen = [*(pairs if len(pairs) >= _FEWEST_PAIRS else ()), *self._scores(tasks, forks)]
        for loading in (given := self._given_weights(tasks, forks)):
            resolve_name(loading.implementation)
        for task in (predictions := self._predictions(tasks, forks)):
            resolve_name(task.implementation)
            task.replay_to_record(self.store)
        return [*chosen, *given, *predictions]

    def _given_weights(self, tasks: Sequence[Task], forks: int) -> list[Train]:
        """A user's networks are tried and replayed as they are loaded, mostly on one thread."""
        given = [task for task in tasks if isinstance(task, Train) and task.supplied and task.code.is_users]
        if len(given) < 2 or len(self.plan.predict) < _FEWEST_PREDICTIONS or gpus():
            return []
        files = ((task, self.plan.specs[task.key].weights) for task in given)
        return [
            task for task, file in files if file and file.is_file() and forks * file.stat().st_size <= _MOST_WEIGHTS
        ]

    def _predictions(self, tasks: Sequence[Task], forks: int) -> list[Predict]:
        predictions = [task for task in tasks if isinstance(task, Predict)]
        if not predictions or gpus():
            return []
        pairs = (task.pair for task in self.plan.predict.values() if isinstance(task, PlannedPrediction))
        if not self._is_worth_it(pairs, forks):
            return []
        models = {_model(task): task for task in predictions}
        light = {model for model, task in models.items() if self._is_light(task, forks)}
        return [task for task in predictions if _model(task) in light and self._is_small(task.pair, forks)]

    def _scores(self, tasks: Sequence[Task], forks: int) -> list[Score]:
        """A metric that is a network would be loaded by every fork, and may want the GPU."""
        scores = [task for task in tasks if isinstance(task, Score) and task.metrics.keys() <= {"psnr", "ssim"}]
        if not self._is_worth_it((task.pair for task in scores), forks):
            return []
        return [task for task in scores if self._is_small(task.pair, forks)]

    def _is_light(self, task: Predict, forks: int) -> bool:
        """Training on each image and matching a view take much memory, and their times are reported."""
        method = task.method.load()
        if method.fits_each_image() or method.contract(task.method.scale, task.data).views:
            return False
        files = (self.store.folder("parts", key) / "weights.pt" for key in task.stored_parts.values())
        return forks * sum(file.stat().st_size for file in files) <= _MOST_WEIGHTS

    def _is_worth_it(self, pairs: Iterable[str], forks: int) -> bool:
        sizes = [self._pixels(pair) for pair in pairs if self._is_small(pair, forks)]
        return len(sizes) >= 2 * forks and sum(sizes) >= _LEAST_PIXELS

    def _is_small(self, pair: str, forks: int) -> bool:
        return 0 < forks * self._pixels(pair) <= _MOST_PIXELS

    def _pixels(self, pair: str) -> int:
        record = self.store.read("pairs", pair, PairRecord)
        return math.prod(record.size) if record else 0


def _model(task: Predict) -> tuple[str, ...]:
    return task.code.key, *task.weights


def _has_small_files(task: Prepare, forks: int) -> bool:
    """LibRaw does not survive a fork."""
    return not any(map(is_raw, task.files)) and forks * sum(file.stat().st_size for file in task.files) <= _MOST_FILES


class HeadStart(ExitStack):
    """Forks that prepare pairs on the other cores while this process imports torch, until it is closed."""

    def __init__(self, store: Store) -> None:
        super().__init__()
        self.store = store

    def prepare(self, tasks: Sequence[Prepare]) -> None:
        forks, parent = fitting_forks(), os.getpid()

        def prepare_share(share: int) -> None:
            """A fault is left for the run's own stage to report."""
            keep_freed_memory()
            for task in tasks[share :: forks - 1]:
                if os.getppid() != parent:
                    return
                if _has_small_files(task, forks) and not task.done(self.store):
                    with self.store.lock(task.key):
                        if not task.done(self.store):  # Another run may have held the lock.
                            task.run(self.store, lambda done, total: None)
                        self.store.drop_lock(task.key)

        if len(tasks) >= _FEWEST_PAIRS:
            self.enter_context(Forks(forks - 1, prepare_share, range(forks - 1)))
