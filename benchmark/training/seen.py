"""A picture of the first training pairs, as the network saw them."""

import numpy as np
from torch import Tensor

from benchmark.training.batches import Batches
from benchmark.training.crops import Crops
from zoomkit.imaging.isp import render
from zoomkit.imaging.picture import Picture, Sensor, quantise

_MOST_PAIRS, _GAP = 4, 4


def first_pairs(crops: Crops) -> np.ndarray:
    """Returns 8-bit RGB (3, H, W): each input with its pixels repeated, above the target of its pixel loss."""
    count = min(_MOST_PAIRS, crops.images * crops.processes)
    # An image's draw depends on its place in the step, and not on how many follow it or on which device has it.
    spec = crops.spec.but(train=crops.train.but(batch=count, accumulate=1))
    batch = Batches(Crops(crops.pairs, spec, crops.seed, 1, earlier_steps=crops.earlier_steps))[0]
    sensors, columns = batch.input.sensors, []
    for low, high, sensor in zip(batch.input.pixels, batch.target, sensors or [None] * count, strict=True):
        enlarged = _shown(low, sensor).repeat(spec.scale, axis=1).repeat(spec.scale, axis=2)
        panels = [
            np.pad(each, ((0, 0), (0, _GAP), (0, _GAP)), constant_values=1) for each in (enlarged, _shown(high, sensor))
        ]
        columns.append(np.concatenate(panels, axis=1))
    return quantise(np.concatenate(columns, axis=2)[:, :-_GAP, :-_GAP], np.uint8)


def _shown(pixels: Tensor, sensor: Sensor | None) -> np.ndarray:
    return render(Picture(pixels.cpu().numpy(), sensor if len(pixels) == 4 else None))
