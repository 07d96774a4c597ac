"""Processes that cut a training's next batches while it steps.

torch's own would each import torch, run the user's script again, and die of a scheduler's signal. These need only
NumPy, and since any process can cut any batch, a training loses nothing but time when one of them dies.
"""

import ctypes
import math
import os
import pickle
import time
from collections.abc import Iterator
from contextlib import suppress
from multiprocessing import current_process, get_context
from multiprocessing.connection import Connection
from pathlib import Path
from shutil import disk_usage
from typing import Any

import numpy as np

from benchmark.system.machine import cores
from benchmark.system.memory import keep_freed_memory
from benchmark.system.processes import NO_GPU, Child, threads
from benchmark.system.scratch import ScratchFile
from benchmark.system.signals import ignore_signals, unheard_by_children
from benchmark.terminal import say
from benchmark.training.crops import Crops

_MOST_LOADERS = 16
_MEASURED_BATCHES = 9
_WORTH_SECONDS = 5  # If all the batches take less, loaders would save little more than they take to start.
_WORTH_SHARE = 0.02  # Of a step's time.
_MARGIN = 2  # Loaders that only just keep up would often be late.
_SHARED_MEMORY = Path("/dev/shm")

Layout = tuple[tuple[int, ...], str, int, tuple[int, ...]]  # An array's shape, type, offset and strides.


def loaders_needed(batch_seconds: float, step_seconds: float, batches: int) -> int:
    """Returns how many keep up with the steps. One core of this task's share is left to feed the GPU."""
    if batches * batch_seconds < _WORTH_SECONDS or batch_seconds < _WORTH_SHARE * step_seconds:
        return 0
    share = os.environ.get("OMP_NUM_THREADS", "")
    spare = max(int(share) - 1, 1) if share.isdecimal() else _MOST_LOADERS
    return min(math.ceil(_MARGIN * batch_seconds / max(step_seconds, 1e-4)), spare, cores() - 1, _MOST_LOADERS)


def loaders_with_room(batch_bytes: int, processes: int) -> float:
    """Each holds one batch in shared memory, of which a training's processes together take at most half."""
    if not _SHARED_MEMORY.is_dir():  # Only Linux limits it.
        return math.inf
    return disk_usage(_SHARED_MEMORY).free // (2 * processes * batch_bytes)


class Loaders:
    """Gives `crops.arrays`, made ahead if they are asked for in order. The first few are always made here."""

    def __init__(self, crops: Crops, wanted: int | None) -> None:
        """If no number is `wanted`, it follows what the first batches and steps take."""
        self.crops, self.wanted = crops, wanted
        self._started: list[_Loader] = []
        self._making: dict[int, _Loader] = {}  # By the batch that each is at.
        self._upcoming: Iterator[int] | None = None  # The batches that none has been asked for, once they have started.
        self._spans: list[tuple[float, float]] = []  # When each of the first batches was begun, and finished.

    def arrays(self, index: int) -> list[np.ndarray]:
        if loader := self._making.pop(index, None):
            try:
                arrays = loader.receive()
            except (EOFError, OSError):
                say(f"A loader's process ended with status {loader.stop()}, so training goes on without it.")
            else:
                self._ask(loader)
                return arrays
        begun, arrays = time.perf_counter(), self.crops.arrays(index)
        if self._upcoming is None:
            self._spans.append((begun, time.perf_counter()))
            if self.wanted is not None or len(self._spans) == _MEASURED_BATCHES:
                self._start(range(index + 1, len(self.crops)), sum(array.nbytes for array in arrays))
        return arrays

    def close(self) -> None:
        while self._started:
            self._started.pop().stop()
        self._making.clear()

    def _start(self, batches: range, batch_bytes: int) -> None:
        self._upcoming = iter(batches)
        if not (count := self._count(len(batches), batch_bytes)):
            return
        # All are started before any is waited for, so that they import their libraries at the same time.
        for _ in range(count):
            self._started.append(_Loader(batch_bytes, self.crops.renderings.scratch))
        crops = pickle.dumps(self.crops)
        for loader in self._started:
            loader.send(crops)
            self._ask(loader)

    def _count(self, batches: int, batch_bytes: int) -> int:
        count = self.wanted
        if count is None:
            begun, finished = np.array(self._spans).T
            count = loaders_needed(np.median(finished - begun), np.median(begun[1:] - finished[:-1]), batches)
        count = min(count, batches)
        if count and current_process().daemon:
            say("Training runs without loaders, since a daemonic process, such as a Pool's, cannot start any.")
            return 0
        if count > (room := loaders_with_room(batch_bytes, self.crops.processes)):
            say(
                f"{_SHARED_MEMORY} has room for {room} of {count} loaders, at {batch_bytes / 1e6:.3g} MB a batch, "
                "so training may wait for its batches. In Docker, raise --shm-size."
            )
            return int(room)
        return count

    def _ask(self, loader: "_Loader") -> None:
        assert self._upcoming is not None
        if (index := next(self._upcoming, None)) is not None:
            loader.send(index)
            self._making[index] = loader


class _Loader:
    """One process, and the shared memory in which it leaves each batch. That has no name, and so is never left over."""

    def __init__(self, batch_bytes: int, scratch: ScratchFile | None) -> None:
        context = get_context("spawn")
        self._memory = context.RawArray(ctypes.c_uint8, batch_bytes)
        self._connection, theirs = context.Pipe()
        self._process = Child(target=_load, args=(theirs, self._memory, scratch), name="loader")
        self._process.variables = threads(1) | NO_GPU
        with theirs, unheard_by_children():
            self._process.start()

    def send(self, message: bytes | int) -> None:
        with suppress(OSError):  # If it has died, `receive` shows that.
            self._connection.send(message)

    def receive(self) -> list[np.ndarray]:
        return [_array_in(self._memory, layout).copy("K") for layout in self._connection.recv()]

    def stop(self) -> int | None:
        """Returns its exit status."""
        self._process.kill()
        self._process.join()
        self._connection.close()
        return self._process.exitcode


def _load(connection: Connection, memory: Any, scratch: ScratchFile | None) -> None:
    ignore_signals()
    keep_freed_memory()
    with suppress(EOFError, ConnectionError):  # The training has ended.
        crops: Crops = pickle.loads(connection.recv())
        crops.renderings.scratch = scratch
        while True:
            layouts, offset = list[Layout](), 0
            for array in crops.arrays(connection.recv()):
                # The strides are kept, since they decide a convolution's algorithm, and so its rounding.
                layouts.append((array.shape, array.dtype.str, offset, array.strides))
                _array_in(memory, layouts[-1])[...] = array
                offset += array.nbytes
            connection.send(layouts)


def _array_in(memory: Any, layout: Layout) -> np.ndarray:
    shape, dtype, offset, strides = layout
    return np.ndarray(shape, dtype, memory, offset, strides)
