"""Worker processes, each with its own GPU or its share of the cores."""

from collections.abc import Callable
from concurrent.futures import Future, ProcessPoolExecutor
from contextlib import ExitStack
from multiprocessing.connection import wait
from multiprocessing.context import SpawnContext
from pathlib import Path
from typing import Any, Self

from benchmark.system.imports import import_sparingly
from benchmark.system.machine import cores, gpus
from benchmark.system.processes import Child, threads
from benchmark.system.signals import before_dying, end_with_parent
from methods.provenance.loading import adopt, texts

_MOST_BY_DEFAULT = 4  # Each takes about a gigabyte.


def fitting_jobs(needs_device: bool = True) -> int:
    """Returns how many small tasks this machine runs best at once."""
    on_cores = min(cores(), _MOST_BY_DEFAULT)
    return (len(gpus()) or on_cores) if needs_device else on_cores


class _Context(SpawnContext):
    """Gives a pool its one process, and keeps that."""

    def __init__(self, variables: dict[str, str]) -> None:
        self.variables, self.started = variables, list[Child]()

    def Process(self, **arguments: Any) -> Child:  # type: ignore[override]
        self.started.append(child := Child(**arguments))
        child.variables = self.variables
        return child


class Workers:
    """A pool for each worker, so that one's death fails only its own task. A worker starts when it is first needed."""

    def __init__(self, count: int) -> None:
        self.count = count
        self._pools: dict[int, tuple[ProcessPoolExecutor, _Context]] = {}
        self._ending = ExitStack()

    def __enter__(self) -> Self:
        if self.count > 1:
            self._ending.enter_context(before_dying(self._stop))
        self._ending.callback(self.discard_all)
        return self

    def __exit__(self, *details: object) -> None:
        self._ending.close()

    def submit(self, slot: int, function: Callable[..., Any], *arguments: Any) -> Future:
        if slot not in self._pools:
            context = _Context(share_of_machine(slot, self.count))
            self._pools[slot] = ProcessPoolExecutor(1, context, _start, (texts(),)), context
        return self._pools[slot][0].submit(function, *arguments)

    def discard(self, slot: int) -> None:
        self._pools[slot][0].shutdown()
        del self._pools[slot]

    def discard_all(self) -> None:
        for slot in list(self._pools):
            self.discard(slot)

    def _stop(self) -> None:
        """A worker that is training saves first, and a container or a Slurm step lasts only as long as this process."""
        started = [child for _, context in self._pools.values() for child in context.started if child.pid]
        for child in started:
            child.terminate()
        for child in started:
            wait([child.sentinel])


def share_of_machine(slot: int, jobs: int) -> dict[str, str]:
    """Returns the environment of one worker."""
    cards = gpus()
    return threads(max(cores() // jobs, 1)) | ({"CUDA_VISIBLE_DEVICES": cards[slot % len(cards)]} if cards else {})


def _start(code: dict[Path, bytes]) -> None:
    import_sparingly()
    adopt(code)
    end_with_parent()
