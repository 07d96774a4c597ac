"""Worker processes, each with its own GPU or its share of the cores."""

import multiprocessing
import os
from collections.abc import Callable
from concurrent.futures import Future, ProcessPoolExecutor
from pathlib import Path
from typing import Any, Self

from benchmark.system.machine import cores, gpus
from benchmark.system.signals import end_with_parent
from methods.provenance.loading import adopt, texts

_MOST_BY_DEFAULT = 4  # Each takes about a gigabyte.


def fitting_jobs() -> int:
    """How many small tasks this machine runs best at once."""
    return len(gpus()) or min(cores(), _MOST_BY_DEFAULT)


class Workers:
    """A pool for each worker, so that one's death fails only its own task. A worker starts when it is first needed."""

    def __init__(self, count: int) -> None:
        self.count = count
        self._pools: dict[int, ProcessPoolExecutor] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *details: object) -> None:
        for slot in list(self._pools):
            self.discard(slot)

    def submit(self, slot: int, function: Callable[..., Any], *arguments: Any) -> Future:
        if slot not in self._pools:
            # They are spawned, since LibRaw and CUDA do not survive a fork.
            context, share = multiprocessing.get_context("spawn"), share_of_machine(slot, self.count)
            self._pools[slot] = ProcessPoolExecutor(1, context, _start, (share, texts()))
        return self._pools[slot].submit(function, *arguments)

    def discard(self, slot: int) -> None:
        self._pools.pop(slot).shutdown()


def share_of_machine(slot: int, jobs: int) -> dict[str, str]:
    """The environment of one worker."""
    threads, cards = str(max(cores() // jobs, 1)), gpus()
    share = {"OMP_NUM_THREADS": threads, "OPENBLAS_NUM_THREADS": threads, "OPENCV_FOR_THREADS_NUM": threads}
    return share | ({"CUDA_VISIBLE_DEVICES": cards[slot % len(cards)]} if cards else {})


def _start(share: dict[str, str], code: dict[Path, bytes]) -> None:
    """Runs before a worker imports torch, which reads the environment."""
    os.environ.update(share)
    adopt(code)
    end_with_parent()
