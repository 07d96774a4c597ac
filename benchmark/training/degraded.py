"""Making a batch's inputs from its targets, on the training's device."""

from dataclasses import replace

import torch
from torch import Tensor

from benchmark.training.crops import MARGIN, Crops
from methods.degrading import degrade, source_of
from methods.interface import Batch
from zoomkit.degradations.recipes import RealEsrgan
from zoomkit.tiling import Box

_JPEG_BLOCK = 8


def with_degraded_inputs(batch: Batch, crops: Crops, index: int) -> Batch:
    """In `batch`, each input is still its target with a margin. Degrading that keeps edges' faults out of the crop.

    Each image loses a random part of its margin first, or JPEG's blocks would lie alike in all crops.
    """
    recipe, scale, rngs = crops.spec.degradation, crops.spec.scale, crops.generators(index)
    assert recipe is not None
    surroundings = batch.input.pixels
    side = surroundings.shape[2] // scale - 2 * MARGIN
    larger = side + 2 * MARGIN - (_JPEG_BLOCK - 1)
    kept = [Box.at(top, left, larger, larger) for top, left in (rng.integers(_JPEG_BLOCK, size=2) for rng in rngs)]
    middles = [Box.at(MARGIN, MARGIN, side, side).within(box) for box in kept]
    sources = source_of(recipe, _cut(surroundings, kept, scale))
    batch = replace(batch, input=replace(batch.input, pixels=_cut(degrade(recipe, sources, scale, rngs), middles, 1)))
    if not (isinstance(recipe, RealEsrgan) and recipe.gt_usm):
        return batch
    plain, sharp = batch.target, _cut(sources, middles, scale)
    return replace(batch, target=sharp if recipe.l1_gt_usm else plain, sharpened=sharp, plain=plain)


def _cut(images: Tensor, boxes: list[Box], factor: int) -> Tensor:
    return torch.stack([image[box.times(factor).index] for image, box in zip(images, boxes, strict=True)])
