"""A wave's progress: bars in a terminal, and a line every few seconds in a log."""

import multiprocessing
import time
from collections import defaultdict
from typing import Self

from rich import progress as bars
from rich.table import Column

from benchmark.stages.tasks import Task, Train
from benchmark.store import Store
from benchmark.store.live import read_live
from benchmark.terminal import SECONDS_BETWEEN_LINES, errors, say


class Display:
    def __init__(self, name: str, total: int, store: Store) -> None:
        self.name, self.total, self.store, self.finished = name, total, store, 0
        self._bars = bars.Progress(
            bars.TextColumn("{task.description}", markup=False, table_column=Column(overflow="fold", ratio=4)),
            bars.BarColumn(bar_width=None, table_column=Column(ratio=1)),
            bars.MofNCompleteColumn(),
            console=errors,
            transient=True,
            expand=True,
            disable=not errors.is_terminal or multiprocessing.parent_process() is not None,
        )
        self._overall = self._bars.add_task(name, total=total)
        self._own: dict[str, bars.TaskID] = {}
        self._said: dict[str, float] = defaultdict(time.monotonic)  # By task, and under "" for the wave.
        self._read = 0.0

    def __enter__(self) -> Self:
        self._bars.start()
        return self

    def __exit__(self, *details: object) -> None:
        self._bars.stop()

    def advance(self, task: Task, done: int, total: int) -> None:
        """For a task in this process."""
        if not isinstance(task, Train):
            self._update(task, task.title, done, total)
        elif time.monotonic() > self._read + 1:
            self._read = time.monotonic()
            self.show_training(task)

    def show_training(self, task: Task) -> None:
        """From its file, so that it makes no difference which process trains."""
        if isinstance(task, Train) and (live := read_live(self.store, task.key)):
            self._update(task, f"{task.title}: {live}", live.step, live.steps)
            self._log(task.key, f"{task.title}: {live}")

    def finish(self, task: Task) -> None:
        self.finished += 1
        self._bars.advance(self._overall)
        if task.key in self._own:
            self._bars.remove_task(self._own.pop(task.key))
        self._log("", f"{self.name} {self.finished}/{self.total}: {task.title}")

    def _update(self, task: Task, text: str, done: int, total: int) -> None:
        if task.key not in self._own:
            self._own[task.key] = self._bars.add_task("")
        self._bars.update(self._own[task.key], description=f"  {text}", completed=done, total=total)

    def _log(self, subject: str, line: str) -> None:
        if not errors.is_terminal and time.monotonic() > self._said[subject] + SECONDS_BETWEEN_LINES:
            say(line)
            self._said[subject] = time.monotonic()
