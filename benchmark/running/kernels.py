"""The kernel study: prepare the pairs, then fit each one's kernels."""

from dataclasses import replace

from benchmark.config.loading import Config
from benchmark.results.kernels import KernelStudy, PairKernels
from benchmark.running import keys
from benchmark.running.data import Data, find_datasets, left_out, plan_data, prepare_here, report_left_out
from benchmark.running.executing.executor import Wave, locally
from benchmark.stages.tasks import FitKernels
from benchmark.store import Store
from benchmark.store.records import KernelRecord
from benchmark.system import libraries
from zoomkit.errors import UserError


def plan_kernels(config: Config, store: Store, dry: bool) -> tuple[Data, dict[str, FitKernels]]:
    """The fits are by pair key."""
    split, datasets = config.experiment.split, []
    for dataset in find_datasets(config, store):
        if dataset.refusal("raw", "rgb"):
            raise UserError(f"the kernel study renders RAW pairs, which {dataset.name} lacks: give other --data.")
        datasets.append(replace(dataset, sources=[source for source in dataset.sources if source.split == split]))
    data = plan_data(datasets, store, dry)
    return data, {key: FitKernels(keys.kernels_key(key), s.name, key, s.scale) for s, key in data.keys.items()}


def fit_all(config: Config, store: Store, jobs: int) -> KernelStudy | None:
    """None if a task failed, since a mean over fewer pairs would mislead."""
    data, fits = plan_kernels(config, store, dry=False)
    pairs = prepare_here(data, store, jobs)
    report_left_out(data, pairs)
    fits = {key: task for key, task in fits.items() if pairs.usable(key)}
    with locally(store, jobs) as execute:
        failures = execute(Wave("fit"), [task for task in fits.values() if not task.done(store)])
    if failures or pairs.failures:
        return None
    if not fits:
        raise UserError(f"no {config.experiment.split} pair could be prepared: give other --data or --scales.")
    return KernelStudy(
        experiment=config.name,
        description=config.experiment.description,
        profile=config.profile,
        split=config.experiment.split,
        command=config.command,
        versions=libraries.merged(store.get("kernels", fit.key, KernelRecord).versions for fit in fits.values()),
        left_out=sum(len(left_out(dataset, data, pairs)) for dataset in data.datasets),
        pairs=tuple(
            PairKernels(
                dataset=dataset.title,
                scale=source.scale,
                scene=source.scene,
                image=source.name,
                **store.get("kernels", fits[key].key, KernelRecord).model_dump(include={"errors", "kernels"}),
            )
            for dataset in data.datasets
            for source in dataset.sources
            if (key := data.keys[source]) in fits
        ),
    )
