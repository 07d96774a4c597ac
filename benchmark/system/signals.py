"""Holding back Ctrl-C and a scheduler's signals until work is safe, and ending with one's parent."""

import multiprocessing
import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from multiprocessing import resource_tracker
from types import FrameType

# submitit has Slurm send SIGUSR2 before a time limit or a preemption.
_SIGNALS = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGUSR2") if hasattr(signal, name)]
_SECONDS_TO_SAVE = 60


@contextmanager
def _handled(numbers: list[int], handler: Callable[[int, FrameType | None], None]) -> Iterator[None]:
    wanted = numbers if threading.current_thread() is threading.main_thread() else []
    previous = {number: signal.signal(number, handler) for number in wanted}
    try:
        yield
    finally:
        for number, earlier in previous.items():
            signal.signal(number, earlier)


@contextmanager
def held_signals() -> Iterator[list[int]]:
    """Yields the signals that have come. They take their usual course on leaving."""
    caught: list[int] = []
    try:
        with _handled(_SIGNALS, lambda number, frame: caught.append(number)):
            yield caught
    finally:
        for number in dict.fromkeys(caught):
            signal.raise_signal(number)


@contextmanager
def before_dying(finish: Callable[[], None]) -> Iterator[None]:
    """Calls `finish` first if a signal is about to end this process without an exception."""

    def handler(number: int, frame: FrameType | None) -> None:
        finish()
        signal.signal(number, signal.SIG_DFL)
        signal.raise_signal(number)

    with _handled([number for number in _SIGNALS if signal.getsignal(number) is signal.SIG_DFL], handler):
        yield


@contextmanager
def unheard_by_children() -> Iterator[None]:
    """A process that is started inside has the signals blocked from its first instant, and not only once it runs."""
    if not hasattr(signal, "pthread_sigmask"):
        yield
        return
    before = signal.pthread_sigmask(signal.SIG_BLOCK, _SIGNALS)
    try:
        resource_tracker.ensure_running()  # Python starts it with the first child, and then unblocks two of them.
        signal.pthread_sigmask(signal.SIG_BLOCK, _SIGNALS)
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def ignore_signals() -> None:
    """For a helper that must last until its parent has saved. A terminal and a scheduler signal both at once."""
    for number in _SIGNALS:
        signal.signal(number, signal.SIG_IGN)


@contextmanager
def unwinding_on_termination() -> Iterator[None]:
    """SIGTERM raises, as Ctrl-C does, so that what is being written can be removed."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    previous = signal.signal(signal.SIGTERM, lambda number, frame: sys.exit(128 + number))
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, previous)


def end_with_parent() -> None:
    """A worker whose runner was killed would otherwise live on, and hold its GPU. One that is training saves first."""

    def watch() -> None:
        parent = multiprocessing.parent_process()
        assert parent is not None
        parent.join()
        signal.raise_signal(signal.SIGTERM)
        time.sleep(_SECONDS_TO_SAVE)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
