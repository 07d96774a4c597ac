"""Training on a step's images in pieces, with the gradients added up.

Lightning's own accumulation would count each piece as a batch, and refuses manual optimisation. Here a step stays one
step, so checkpoints, curves and schedules do not depend on how it was split.
"""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import wraps
from typing import Any

from lightning import Callback, LightningModule, Trainer
from torch.nn.modules.batchnorm import _BatchNorm

from methods.interface import Batch
from zoomkit.errors import UserError


@contextmanager
def in_pieces(part: LightningModule, count: int, clips: bool) -> Iterator[None]:
    module: Any = part
    step = part.training_step

    @wraps(step)  # Lightning reads from the signature whether to pass the index.
    def automatic(batch: Batch, *index: int) -> Any:
        part.zero_grad()
        earlier, (*first, last) = 0, batch.pieces(count)
        for number, piece in enumerate(first, start=1):
            module.piece = number, count
            loss = _loss_of(step(piece, *index)) / count
            loss.backward()
            earlier += loss.detach()
        module.piece = count, count
        return earlier + _loss_of(step(last, *index)) / count

    @wraps(step)
    def manual(batch: Batch, *index: int) -> Any:
        for number, piece in enumerate(batch.pieces(count), start=1):
            module.piece = number, count
            outputs = step(piece, *index)
        if not getattr(part, "has_descended", False):
            raise UserError(
                f"{type(part).__name__} steps its own optimisers, so its gradients cannot be clipped or accumulated: "
                "let it call `Part.descend`, or leave those out."
            )
        return outputs

    replaced: dict[str, Any] = {}
    if part.automatic_optimization and count > 1:
        # Lightning zeroes the gradients after the step's forward pass, which would lose the earlier pieces'.
        replaced = {"training_step": automatic, "optimizer_zero_grad": lambda *arguments: None}
    elif not part.automatic_optimization and (count > 1 or clips):
        replaced = {"training_step": manual}
    vars(part).update(replaced)
    try:
        yield
    finally:
        for name in replaced:
            del vars(part)[name]


class Splits(Callback):
    """Notes how finely a step was ever split, across restarts, and whether that changes what the part computes."""

    def __init__(self, pieces: int) -> None:
        self.most_pieces, self.has_batch_norm = pieces, False

    def state_dict(self) -> dict[str, Any]:
        return {"pieces": self.most_pieces}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.most_pieces = max(self.most_pieces, state["pieces"])

    def on_train_start(self, trainer: Trainer, part: LightningModule) -> None:
        self.has_batch_norm = any(isinstance(layer, _BatchNorm) for layer in part.modules())


def _loss_of(outputs: Any) -> Any:
    return outputs["loss"] if isinstance(outputs, Mapping) else outputs


def next_split(images: int, pieces: int) -> int | None:
    """The next larger number of equal pieces, if there is one."""
    return next((count for count in range(pieces + 1, images + 1) if images % count == 0), None)
