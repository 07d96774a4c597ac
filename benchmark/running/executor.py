"""Running tasks, here or in worker processes, with progress bars."""

import multiprocessing
import os
import time
import traceback
from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor, as_completed
from concurrent.futures.process import BrokenProcessPool
from dataclasses import dataclass
from functools import partial

from rich import progress as bars

from benchmark.running.memory import keep_freed_memory
from benchmark.running.tasks import Progress, Task
from benchmark.store import Store, write_text
from benchmark.terminal import SECONDS_BETWEEN_LINES, errors, say
from zoomkit.errors import UserError


@dataclass(frozen=True)
class Failure:
    kind: str  # safe to publish, whereas a message may hold a path
    message: str
    mistake: str = ""  # what the user is told, if the fault is in their input


def execute(task: Task, store: Store, progress: Progress = lambda done, total: None) -> Failure | None:
    """The one way in which a task runs. Whoever waited for the lock finds the work done."""
    log = store.folder("failures", f"{task.key}.log")
    keep_freed_memory()
    with store.lock(task.key):
        try:
            if not task.done(store):
                task.run(store, progress)
        except Exception as error:
            write_text(log, f"{task.title}\n{traceback.format_exc()}")
            mistake = str(error) if isinstance(error, UserError) else ""
            return Failure(type(error).__name__, f"{task.title} failed: {error} (see {log})", mistake)
        log.unlink(missing_ok=True)
    return None


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def execute_all(
    stage: str, tasks: Sequence[Task], store: Store, jobs: int = 1, strict: bool = False
) -> dict[str, Failure]:
    """Run independent tasks. A failure is reported and the others go on, unless `strict` and it is the user's."""
    failures: dict[str, Failure] = {}
    if not tasks:
        return failures
    columns = (
        bars.TextColumn("{task.description}", markup=False),
        bars.BarColumn(),
        bars.MofNCompleteColumn(),
        bars.TimeElapsedColumn(),
    )
    with bars.Progress(*columns, console=errors, transient=True, disable=not errors.is_terminal) as display:
        overall = display.add_task(stage, total=len(tasks))
        said = time.monotonic()
        parallel = min(jobs, len(tasks)) > 1
        outcomes = _in_workers(tasks, store, jobs) if parallel else _in_turn(tasks, store, display)
        for count, (task, failure) in enumerate(outcomes, start=1):
            display.advance(overall)
            if failure and failure.mistake and strict:
                raise UserError(failure.mistake)
            if failure:
                failures[task.key] = failure
                say(failure.message)
            elif not errors.is_terminal and time.monotonic() > said + SECONDS_BETWEEN_LINES:
                say(f"{stage} {count}/{len(tasks)}: {task.title}")
                said = time.monotonic()
    return failures


def _in_turn(tasks: Sequence[Task], store: Store, display: bars.Progress) -> Iterator[tuple[Task, Failure | None]]:
    def advance(bar: bars.TaskID, done: int, total: int) -> None:
        display.update(bar, completed=done, total=total, visible=True)

    for task in tasks:
        bar = display.add_task(f"  {task.title}", visible=False)
        failure = execute(task, store, partial(advance, bar))
        display.remove_task(bar)
        yield task, failure


def _in_workers(tasks: Sequence[Task], store: Store, jobs: int) -> Iterator[tuple[Task, Failure | None]]:
    # Spawned, since LibRaw and CUDA do not survive a fork.
    context = multiprocessing.get_context("spawn")
    pool = ProcessPoolExecutor(jobs, context, initializer=_share_cores, initargs=(max(cores() // jobs, 1),))
    try:
        futures = {pool.submit(execute, task, store): task for task in tasks}
        for future in as_completed(futures):
            task = futures[future]
            try:
                yield task, future.result()
            except BrokenProcessPool:
                yield task, Failure("worker killed", f"{task.title} failed: a worker died. Try fewer --jobs.")
    finally:
        pool.shutdown(cancel_futures=True)


def _share_cores(threads: int) -> None:
    """Runs before a worker imports torch, which reads this."""
    os.environ["OMP_NUM_THREADS"] = str(threads)
