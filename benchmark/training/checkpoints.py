"""Writing and finding a training's checkpoint."""

import io
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any
from uuid import uuid4

import numpy as np
import torch
from lightning.pytorch.plugins import TorchCheckpointIO
from torch import Tensor

from benchmark.store import atomic
from benchmark.terminal import say
from benchmark.training.callbacks import Curve


class Keeper(TorchCheckpointIO):
    """It decides where a training's files go. This one, for a rehearsal or a replay, keeps none."""

    checkpoint: Path | None = None  # The latest.

    def save_best(self, weights: dict[str, Tensor]) -> None:
        """Called when a training fails, with the weights that had scored best, or else those that it ended with."""

    def save_checkpoint(self, checkpoint: dict[str, Any], path: Any, storage_options: Any = None) -> None:
        """The harness gives no path, and a callback that saves its own gives one."""


def save_tensors(values: dict[str, Any], path: Path) -> None:
    """Writes them through memory, since torch would report a full disk as an error of its own."""
    buffer = io.BytesIO()
    torch.save(values, buffer)
    with atomic(path) as scratch:
        scratch.write_bytes(buffer.getbuffer())


def numpy_allowed() -> AbstractContextManager:
    """Lets a checkpoint hold NumPy's numbers and arrays, as a callback's state often does. They run no code."""
    builders: list[Any] = [value.__reduce__()[0] for value in (np.float32(0), np.zeros(0))]
    return torch.serialization.safe_globals(
        [*builders, np.ndarray, np.dtype, *{type(np.dtype(code)) for code in "?bBhHiIlLqQefd"}]
    )


def steps_done(checkpoint: Path | None) -> int:
    if checkpoint is None or not checkpoint.exists():
        return 0
    try:
        with numpy_allowed():
            return torch.load(checkpoint, "cpu", weights_only=True)["callbacks"][Curve.__qualname__]["step"]
    except Exception:  # A damaged archive fails in many ways.
        kept = checkpoint.replace(checkpoint.with_name(f"unreadable-{uuid4().hex[:8]}.ckpt"))
        say(f"{checkpoint} is damaged or holds more than tensors: it is kept as {kept.name}, and the part starts anew.")
        return 0
