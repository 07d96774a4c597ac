"""Writing and finding a training's checkpoint."""

import io
from pathlib import Path
from typing import Any, Protocol

import torch
from lightning.pytorch.plugins import TorchCheckpointIO

from benchmark.store import atomic
from benchmark.terminal import say
from benchmark.training.callbacks import Curve


class Keeper(Protocol):
    """Whoever decides where checkpoints go."""

    checkpoint: Path | None  # The latest.

    def save(self, state: dict[str, Any]) -> None: ...


class KeptCheckpoints(TorchCheckpointIO):
    def __init__(self, keeper: Keeper) -> None:
        super().__init__()
        self.keeper = keeper

    def save_checkpoint(self, checkpoint: dict[str, Any], path: Any, storage_options: Any = None) -> None:
        self.keeper.save(checkpoint)


def save_tensors(values: dict[str, Any], path: Path) -> None:
    """Writes them through memory, since torch would report a full disk as an error of its own."""
    buffer = io.BytesIO()
    torch.save(values, buffer)
    with atomic(path) as scratch:
        scratch.write_bytes(buffer.getbuffer())


def steps_done(checkpoint: Path | None) -> int:
    if checkpoint is None:
        return 0
    try:
        return torch.load(checkpoint, "cpu", weights_only=True)["callbacks"][Curve.__qualname__]["step"]
    except Exception:  # A damaged archive fails in many ways.
        say(f"{checkpoint} is damaged, so this part starts again.")
        return 0
