"""How much memory a training step needs, found on the meta device, where nothing is allocated or computed."""

import warnings
from collections.abc import Mapping
from copy import deepcopy
from typing import cast

import torch
from lightning import LightningModule
from torch import Tensor

from benchmark.stages.cost.meter import Meter
from benchmark.training.pieces import next_split
from methods.interface import Batch, Part

_USABLE = 0.8  # Of a GPU's free memory. The rest is for its libraries' workspaces, and for fragments.


def step_memory(part: LightningModule, batch: Batch) -> tuple[int, int] | None:
    """Bytes for the weights with their gradients and moments, and bytes for each image. It counts them as float32.

    A step that reads its tensors' values cannot run on the meta device, and is tried with one image on the CPU. None
    if that fails too, as for a part that needs its trainer.
    """
    image = batch.pieces(len(batch.target))[0]
    for device in map(torch.device, ("meta", "cpu")):
        try:
            with torch.random.fork_rng(devices=[]), warnings.catch_warnings():
                warnings.simplefilter("ignore")  # It logs without a trainer.
                return _measure(deepcopy(part), image, device)
        except Exception:  # It is any method's code, and the real training will report a real fault.
            continue
    return None


def _measure(part: LightningModule, image: Batch, device: torch.device) -> tuple[int, int]:
    part.setup("fit")
    part.to(device)
    weights = sum(each.nbytes for each in part.parameters())
    with Meter(part) as meter:
        _step(part, image.to(device))
    return 4 * weights, max(meter.peak - 2 * weights, 0)


def _step(part: LightningModule, image: Batch) -> None:
    """Takes a step's passes forward and back. A GAN's own step has its critic, of which its `loss` knows nothing."""
    if not part.automatic_optimization:
        vars(part)["descend"] = lambda loss, which=0: loss.backward()  # The real one needs a trainer.
        part.training_step(image, 0)
    elif isinstance(part, Part) and type(part).loss is not Part.loss:
        part.loss(image).backward()
    else:
        outputs = part.training_step(image, 0)
        (outputs["loss"] if isinstance(outputs, Mapping) else cast(Tensor, outputs)).backward()


def pieces_that_fit(memory: tuple[int, int] | None, images: int, pieces: int, free: int) -> int:
    """The fewest equal pieces, from `pieces` up, in which so many images fit in `free` bytes."""
    while memory and memory[0] + memory[1] * images // pieces > _USABLE * free and (more := next_split(images, pieces)):
        pieces = more
    return pieces
