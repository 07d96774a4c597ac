"""Holding back Ctrl-C and a scheduler's signals until work is safe, and ending with one's parent."""

import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

# submitit has Slurm send SIGUSR2 before a time limit or a preemption.
_SIGNALS = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGUSR2") if hasattr(signal, name)]


@contextmanager
def held_signals() -> Iterator[list[int]]:
    """Yields the signals that have come. They take their usual course on leaving."""
    caught: list[int] = []
    wanted = _SIGNALS if threading.current_thread() is threading.main_thread() else []
    previous = {number: signal.signal(number, lambda number, frame: caught.append(number)) for number in wanted}
    try:
        yield caught
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)
        for each in dict.fromkeys(caught):
            signal.raise_signal(each)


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
    """A worker whose runner was killed would otherwise live on, and hold its GPU."""

    def watch() -> None:
        parent = multiprocessing.parent_process()
        assert parent is not None
        parent.join()
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
