"""Copies of this process that work on one thread each. Unlike workers, they start at once, with torch imported.

Small pictures keep many threads waiting for each other, so a core does more with a picture of its own. A fork is only
ever a short cut: whatever it does not finish, for any reason, is left for this process to do.
"""

import multiprocessing
import os
import signal
import sys
import warnings
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from multiprocessing.connection import Connection, wait
from multiprocessing.process import BaseProcess
from pathlib import Path
from typing import Generic, Self, TypeVar

import cv2

from benchmark.system.machine import cores
from benchmark.system.processes import threads
from benchmark.system.signals import unwinding_on_termination

T = TypeVar("T")
_MOST = 16
_IDLE_SECONDS = 10  # A fork that computes nothing for so long waits for a thread that it did not inherit.
_SECONDS_TO_END = 2


def fitting_forks() -> int:
    """As many as this process may have threads. Only on Linux are the system's own libraries safe in a fork."""
    if sys.platform != "linux" or multiprocessing.current_process().daemon:
        return 1
    limits = [cores(), _MOST]
    if (chosen := os.environ.get("OMP_NUM_THREADS", "")).isdigit():
        limits.append(int(chosen))
    if torch := sys.modules.get("torch"):
        limits.append(torch.get_num_threads())
    return max(min(limits), 1)


@dataclass
class _Fork:
    process: BaseProcess
    item: int | None = None  # The one that it is working on.
    ticks: int = -1  # Its processor time when it was last looked at.
    idle_seconds: int = 0

    def is_stuck(self) -> bool:
        """For each second in which no fork has finished anything."""
        fields = Path(f"/proc/{self.process.pid}/stat").read_text().rpartition(")")[2].split()
        ticks = int(fields[11]) + int(fields[12])
        self.ticks, self.idle_seconds = ticks, self.idle_seconds + 1 if ticks == self.ticks else 0
        return self.idle_seconds >= _IDLE_SECONDS


class Forks(Generic[T]):
    """They call `work` with each item, which is a number, since they have all else in their copy of the memory."""

    def __init__(self, count: int, work: Callable[[int], T], items: Iterable[int]) -> None:
        self._count, self._work, self._waiting = count, work, deque(items)
        self._forks: dict[Connection, _Fork] = {}

    def __enter__(self) -> Self:
        usual = cv2.getNumThreads()
        cv2.setNumThreads(1)  # This ends its threads, for which it would wait in a fork.
        try:
            with suppress(OSError):  # The system may allow no more processes.
                while self._waiting and len(self._forks) < self._count:
                    self._start()
        finally:
            cv2.setNumThreads(usual)
        return self

    def __exit__(self, *details: object) -> None:
        for pipe in list(self._forks):
            self._end(pipe)

    def results(self) -> Iterator[tuple[int, T]]:
        """Yields each item that was finished, with its result. A fork that dies or is stuck is not replaced."""
        while self._forks:
            ready = wait(self._forks, timeout=1)
            for pipe, fork in list(self._forks.items()):
                if pipe in ready:
                    yield from self._receive(pipe, fork)
                elif not ready and fork.is_stuck():
                    self._end(pipe)

    def _receive(self, pipe: Connection, fork: _Fork) -> Iterator[tuple[int, T]]:
        try:
            finished = pipe.recv()
            self._feed(pipe, fork)
        except (EOFError, ConnectionError):
            self._end(pipe)
        else:
            yield finished

    def _start(self) -> None:
        ours, theirs = multiprocessing.Pipe()
        process = multiprocessing.get_context("fork").Process(target=self._serve, args=(theirs, ours))
        with theirs, warnings.catch_warnings(action="ignore", category=DeprecationWarning):  # It is about threads.
            process.start()
        self._forks[ours] = _Fork(process)
        self._feed(ours, self._forks[ours])

    def _feed(self, pipe: Connection, fork: _Fork) -> None:
        fork.item = self._waiting.popleft() if self._waiting else None
        if fork.item is None:
            self._end(pipe)
        else:
            pipe.send(fork.item)

    def _end(self, pipe: Connection) -> None:
        fork = self._forks.pop(pipe)
        pipe.close()
        if fork.item is not None:
            fork.process.terminate()
        fork.process.join(_SECONDS_TO_END)
        fork.process.kill()
        fork.process.join()

    def _serve(self, pipe: Connection, parents_end: Connection) -> None:
        """It ends when its pipe closes, as that does if the parent is killed."""
        for inherited in (parents_end, *self._forks):
            inherited.close()
        signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent hears Ctrl-C too, and ends it.
        os.environ.update(threads(1))
        if torch := sys.modules.get("torch"):
            torch.set_num_threads(1)
        # The parent meets any error again when it does the item itself.
        with suppress(Exception), unwinding_on_termination():
            while True:
                item = pipe.recv()
                pipe.send((item, self._work(item)))
