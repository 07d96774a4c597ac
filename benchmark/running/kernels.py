"""The kernel study: prepare the pairs, then fit each one's kernels."""

from dataclasses import dataclass, replace

import numpy as np

from benchmark.datasets.pairs import StoredPair
from benchmark.manifest import KernelManifest, PairKernels
from benchmark.running.config import Config
from benchmark.running.data import Data, find_datasets, left_out, plan_data, prepare, report_left_out
from benchmark.running.executor import execute_all, locally
from benchmark.running.tasks import Progress, Task
from benchmark.store import Record, Store, code_key, key_of
from zic.kernel_study import constrained_kernel, gaussian_error, stages
from zoomkit.errors import UserError
from zoomkit.imaging.picture import Picture
from zoomkit.tiling import Box

_SIDE = 256  # of the middle of the input, in which one kernel is taken to hold


class KernelRecord(Record):
    errors: dict[str, float]  # the mean over planes
    kernels: dict[str, list[list[float]]]  # at the blue sites: of blue, or once demosaiced of the interpolated red


@dataclass(frozen=True)
class FitKernels(Task):
    pair: str
    scale: int

    def done(self, store: Store) -> bool:
        return store.read("kernels", self.key, KernelRecord) is not None

    def run(self, store: Store, progress: Progress) -> None:
        pair, scale = StoredPair(store, self.pair), self.scale
        height, width = pair.record.size
        box = Box.at(height // 4 * 2, width // 4 * 2, 0, 0).grown(_SIDE // 2, height, width)
        low = Picture(pair.input.crop(box, "raw"), pair.record.sensor)
        high = Picture(pair.target.crop(box.times(scale), "raw"), pair.record.sensor)
        weight = pair.confidence(box.times(scale))[scale :: 2 * scale, scale :: 2 * scale]
        errors, kernels = {}, {}
        for (stage, inputs), (_, targets) in zip(stages(low), stages(high), strict=True):
            fitted = [constrained_kernel(y, x, weight, scale) for y, x in zip(inputs, targets, strict=True)]
            errors[stage], kernels[stage] = float(np.mean([gaussian_error(k) for k in fitted])), fitted[3].tolist()
        store.write("kernels", self.key, KernelRecord(errors=errors, kernels=kernels))


def plan_kernels(config: Config, store: Store, dry: bool) -> tuple[Data, dict[str, FitKernels]]:
    """The fits are by pair key."""
    split, datasets = config.experiment.split, []
    for dataset in find_datasets(config, store):
        if dataset.refusal("raw", "rgb"):
            raise UserError(f"the kernel study renders RAW pairs, which {dataset.name} lacks: give other --data.")
        datasets.append(replace(dataset, sources=[source for source in dataset.sources if source.split == split]))
    data = plan_data(datasets, store, dry)
    code = code_key(__name__, "zic.kernel_study", "zoomkit.imaging.isp")
    return data, {key: FitKernels(key_of(key, code), s.name, key, s.scale) for s, key in data.keys.items()}


def run_kernels(
    config: Config, data: Data, fits: dict[str, FitKernels], store: Store, jobs: int
) -> KernelManifest | None:
    """None if a task failed, since a mean over fewer pairs would mislead."""
    pairs = prepare(list(data.tasks.values()), store, locally(store, jobs))
    report_left_out(data, pairs)
    fits = {key: task for key, task in fits.items() if pairs.usable(key)}
    if execute_all("fit", [task for task in fits.values() if not task.done(store)], store, jobs) or pairs.failures:
        return None
    if not fits:
        raise UserError(f"no {config.experiment.split} pair could be prepared: give other --data or --scales.")
    return KernelManifest(
        experiment=config.name,
        description=config.experiment.description,
        profile=config.profile,
        split=config.experiment.split,
        left_out=sum(len(left_out(dataset, data, pairs)) for dataset in data.datasets),
        pairs=tuple(
            PairKernels(
                dataset=dataset.title,
                scale=source.scale,
                scene=source.scene,
                image=source.name,
                **store.get("kernels", fits[key].key, KernelRecord).model_dump(exclude={"format"}),
            )
            for dataset in data.datasets
            for source in dataset.sources
            if (key := data.keys[source]) in fits
        ),
    )
