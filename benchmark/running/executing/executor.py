"""Running tasks, here, in forks or in worker processes, with progress bars."""

import errno
import shutil
import traceback
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from concurrent.futures.process import BrokenProcessPool
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Literal

from benchmark.running.executing.display import Display
from benchmark.stages import replay
from benchmark.stages.predicting import loaded
from benchmark.stages.tasks import Measure, MethodTask, Predict, Task
from benchmark.store import Store, write_text
from benchmark.store.records import Failure, Replay
from benchmark.system.device import release_gpu_memory
from benchmark.system.forks import Forks, fitting_forks
from benchmark.system.machine import gpus
from benchmark.system.memory import keep_freed_memory
from benchmark.system.workers import Workers
from benchmark.terminal import Progress, say, say_lines
from methods.remedies import in_one_line, own_lines
from zoomkit.errors import UserError, WrongRange

DISK_FULL = (errno.ENOSPC, errno.EDQUOT)
Stage = Literal["load", "prepare", "import", "train", "predict", "measure", "score", "fit", "trial", "report"]


@dataclass(frozen=True)
class Wave:
    """Tasks of one stage that need only earlier waves."""

    stage: Stage
    number: int = 1  # A part that starts from another is trained in a later wave.

    def __str__(self) -> str:
        return self.stage if self.number == 1 else f"{self.stage} {self.number}"


Execute = Callable[[Wave, Sequence[Task]], dict[str, Failure]]  # Runs one wave's tasks, and returns what failed.
_Report = tuple[Failure | None, dict[tuple, Replay]]  # A fork's replays need not be taken again.


def execute(task: Task, store: Store, progress: Progress = lambda done, total: None) -> Failure | None:
    """The one way in which a task runs. Whoever waited for the lock finds the work done."""
    keep_freed_memory()
    if not isinstance(task, Predict):
        loaded.forget()
    with store.lock(task.key):
        try:
            shutil.rmtree(store.folder("failures", task.key), ignore_errors=True)
            shutil.rmtree(store.folder("live", task.key), ignore_errors=True)
            if not task.done(store):
                task.run(store, progress)
            if task.is_per_image:
                store.drop_lock(task.key)
        except Exception as error:
            if isinstance(error, OSError) and error.errno in DISK_FULL:
                raise  # every other task would fail too
            return record_failure(task, store, error, traceback.format_exc())
    return None


def record_failure(task: Task, store: Store, error: Exception, log: str) -> Failure:
    path = store.folder("failures", task.key) / "log.txt"
    lines = own_lines(error) if isinstance(task, MethodTask | Measure) and not isinstance(error, UserError) else ""
    cause = in_one_line(error).rstrip(".") if lines else error
    failure = Failure(
        kind=type(error).__name__,
        message=f"{task.title} failed: {cause} (see {path}). {task.what_remains(store)}".rstrip(),
        mistake=str(error) if isinstance(error, UserError) else "",
        own_lines=lines,
        stops_run=isinstance(error, WrongRange),
    )
    write_text(path, f"{task.title}\n{log}")
    store.write("failures", task.key, failure)
    return failure


@contextmanager
def locally(
    store: Store,
    jobs: int = 1,
    devices: int = 1,
    preparing_jobs: int | None = None,
    for_forks: Callable[[Sequence[Task]], Sequence[Task]] | None = None,
) -> Iterator[Execute]:
    """The same workers serve every wave. Timings are taken alone, and a part on several devices has them all.

    With one job, `for_forks` chooses those of a wave's tasks that are done side by side.
    """
    with Workers(jobs) as workers:

        def execute_wave(wave: Wave, tasks: Sequence[Task]) -> dict[str, Failure]:
            if wave.stage == "prepare" and preparing_jobs and preparing_jobs > jobs:
                with Workers(preparing_jobs) as more_workers:
                    return execute_all(wave, tasks, store, more_workers)
            if jobs > 1 and wave.stage not in ("load", "measure") and not (wave.stage == "train" and devices > 1):
                return execute_all(wave, tasks, store, workers)
            if tasks and jobs > 1 and (gpus() or wave.stage == "measure"):
                workers.discard_all()  # They hold memory, the GPUs' too.
            try:
                return execute_all(wave, tasks, store, None, for_forks(tasks) if for_forks else ())
            finally:
                release_gpu_memory()

        yield execute_wave


def execute_all(
    wave: Wave, tasks: Sequence[Task], store: Store, workers: Workers | None = None, in_forks: Sequence[Task] = ()
) -> dict[str, Failure]:
    """Run independent tasks. A failure is reported and the others go on, unless it is in what the user supplied."""
    failures: dict[str, Failure] = {}
    shown: set[str] = set()
    if not tasks:
        return failures
    with ExitStack() as stack:
        stack.callback(loaded.forget)
        # The forks come first, since the display has a thread, whose lock they must not inherit.
        forks = stack.enter_context(_forks_for(in_forks, store)) if in_forks else None
        display = stack.enter_context(Display(str(wave), len(tasks), store))
        if workers:
            outcomes = _in_workers(_free_first(tasks, store), store, workers, display)
        else:
            by_forks = _finished_by(forks, in_forks) if forks else ()
            outcomes = _then_in_turn(by_forks, tasks, store, display)
        for task, failure in outcomes:
            display.finish(task)
            if failure and failure.mistake and (task.supplied or failure.stops_run):
                raise UserError(failure.mistake)
            if failure:
                failures[task.key] = failure
                if failure.own_lines not in shown:  # Every picture may fail in the same line.
                    shown.add(failure.own_lines)
                    say_lines(failure.own_lines)
                say(failure.message)
    return failures


def _free_first(tasks: Sequence[Task], store: Store) -> Iterator[Task]:
    """What another runner is working on comes last, so that two runners share the work."""
    claimed: deque[Task] = deque()
    for task in tasks:
        if store.claimed(task.key):
            claimed.append(task)
        else:
            yield task
    yield from claimed


def _forks_for(tasks: Sequence[Task], store: Store) -> Forks[_Report]:
    places = {task.key: index for index, task in enumerate(tasks)}
    order = [places[task.key] for task in _free_first(tasks, store)]
    return Forks(fitting_forks(), lambda index: (execute(tasks[index], store), replay.taken), order)


def _finished_by(forks: Forks[_Report], tasks: Sequence[Task]) -> Iterator[tuple[Task, Failure | None]]:
    for index, (failure, replays) in forks.results():
        replay.taken.update(replays)
        yield tasks[index], failure


def _then_in_turn(
    by_forks: Iterable[tuple[Task, Failure | None]], tasks: Sequence[Task], store: Store, display: Display
) -> Iterator[tuple[Task, Failure | None]]:
    """What failed in a fork is tried here too, since it may only have lacked memory, or a thread of this process."""
    done = set()
    for task, failure in by_forks:
        if failure is None or failure.mistake:
            done.add(task.key)
            yield task, failure
    for task in _free_first([task for task in tasks if task.key not in done], store):
        yield task, execute(task, store, partial(display.advance, task))


def _in_workers(
    tasks: Iterator[Task], store: Store, workers: Workers, display: Display
) -> Iterator[tuple[Task, Failure | None]]:
    running: dict[Future, tuple[int, Task]] = {}

    def feed(slot: int) -> None:
        if task := next(tasks, None):
            running[workers.submit(slot, execute, task, store)] = slot, task

    for slot in range(workers.count):
        feed(slot)
    while running:
        ended = wait(running, timeout=1, return_when=FIRST_COMPLETED).done
        for future in running.keys() - ended:
            display.show_training(running[future][1])
        for future in ended:
            slot, task = running.pop(future)
            try:
                yield task, future.result()
            except BrokenProcessPool:
                died = ChildProcessError("its process died, perhaps for lack of memory. Try fewer --jobs.")
                yield task, record_failure(task, store, died, str(died))
                workers.discard(slot)
            feed(slot)
