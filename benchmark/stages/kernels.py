"""Fitting one pair's degradation kernel after each step of the ISP."""

import numpy as np

from benchmark.datasets.pairs import StoredPair
from benchmark.stages.tasks import FitKernels
from benchmark.store import Store
from benchmark.store.records import KernelRecord
from benchmark.system import libraries
from benchmark.terminal import Progress
from zic.kernel_study import constrained_kernel, gaussian_error, stages
from zoomkit.imaging.picture import Picture
from zoomkit.tiling import Box

_SIDE = 256  # One kernel is taken to hold in this much of the middle of the input.


def fit_kernels(task: FitKernels, store: Store, progress: Progress) -> None:
    pair, scale = StoredPair(store, task.pair), task.scale
    height, width = pair.record.size
    box = Box.at(height // 4 * 2, width // 4 * 2, 0, 0).grown(_SIDE // 2, height, width)
    low = Picture(pair.input.crop(box, "raw"), pair.record.sensor)
    high = Picture(pair.target.crop(box.times(scale), "raw"), pair.record.sensor)
    weight = pair.confidence(box.times(scale))[scale :: 2 * scale, scale :: 2 * scale]
    errors, kernels = {}, {}
    for (stage, inputs), (_, targets) in zip(stages(low), stages(high), strict=True):
        fitted = [constrained_kernel(y, x, weight, scale) for y, x in zip(inputs, targets, strict=True)]
        errors[stage], kernels[stage] = float(np.mean([gaussian_error(k) for k in fitted])), fitted[3].tolist()
    store.write(
        "kernels",
        task.key,
        KernelRecord(errors=errors, kernels=kernels, versions=libraries.versions(libraries.IMAGING)),
    )
