"""An experiment's datasets, and the stage that prepares their pairs."""

import os
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import Any

from benchmark.config.building import trains
from benchmark.config.experiment import DataItem, Experiment
from benchmark.config.loading import Config
from benchmark.datasets.captures import Photograph
from benchmark.datasets.dataset import Dataset, Source, Split
from benchmark.datasets.discover import BUILT_IN, dataset_name, discover
from benchmark.datasets.inspection import account_of, by_reason
from benchmark.datasets.layouts.folders import Folders
from benchmark.datasets.leaks.leaving_out import without_leaks, without_own_leaks
from benchmark.datasets.listing import FileIndex
from benchmark.datasets.named.entries import Needed, find_named
from benchmark.datasets.pairs import OK, PairRecord
from benchmark.datasets.simulated import Simulated
from benchmark.running import keys
from benchmark.running.executing.executor import Execute, Wave, locally
from benchmark.stages.tasks import Prepare
from benchmark.store import Store, key_of
from benchmark.store.downloads import Bundle
from benchmark.store.records import Failure, Origin, Origins
from benchmark.terminal import say, working
from zoomkit.errors import UserError, unknown
from zoomkit.imaging.files import is_raw
from zoomkit.imaging.metadata import revised


@dataclass
class Data:
    datasets: list[Dataset]
    keys: dict[Source, str] = field(default_factory=dict)
    tasks: dict[str, Prepare] = field(default_factory=dict)
    digests: dict[Source, tuple[str, ...]] = field(default_factory=dict)  # Of each one's files.
    identities: dict[Source, str] = field(default_factory=dict)  # Unlike keys, they do not change with the code.

    @property
    def fingerprint(self) -> str:
        return key_of(sorted((source.name, source.split, key) for source, key in self.keys.items()))


@dataclass
class Prepared:
    records: dict[str, PairRecord]  # by key; a task that crashed has none
    failures: dict[str, Failure]

    def usable(self, key: str) -> bool:
        return key in self.records and self.records[key].status == OK

    def rejected(self, key: str) -> bool:
        return key in self.records and self.records[key].status != OK


def keep_out_of(data: str | Path, store: Store, experiment: str = "") -> None:
    if data == BUILT_IN or find_named(data):
        return
    for name in filter(None, (experiment, "_store", "_prepared", "wandb")):
        if (store.out / name).resolve().is_relative_to(Path(data).resolve()):
            raise UserError(
                f"results would go inside the dataset {data}, which is never written to: pass another --out."
            )


def find_datasets(config: Config, store: Store, dry: bool = False) -> list[Dataset]:
    """A `dry` search reads no pixels unless there is a store, which keeps what it learns."""
    experiment = config.experiment
    paths = _data_of(experiment)
    names = [dataset_name(path) for path in paths]
    split_files = experiment.split_file or {}
    if isinstance(split_files, str):
        if len(paths) > 1:
            raise UserError(f"say which dataset split_file is for, as in --split_file.{names[0]}=FILE.")
        split_files = {names[0]: split_files}
    if strange := sorted(split_files.keys() - set(names)):
        raise UserError(f"split_file: {unknown('dataset', strange[0], names)}")
    datasets = []
    may_leak = any(trains(variant.method) for variant in config.run_here) and (not dry or _exists(store))
    for path, name in zip(paths, names, strict=True):
        places: Sequence[str | Path] = path.folders if isinstance(path, Folders) else [path]
        for place in places:
            keep_out_of(place, store, config.name)
        split_file = Path(split_files[name]) if name in split_files else None
        scored, taught = _uses_of(path, experiment)
        index, needed = FileIndex(Path(places[0]), store), _needed(path, config)
        found = discover(path, split_file, experiment.photo_scenes, index, not scored, needed)
        for dataset in experiment.track.datasets(found, experiment.scales):
            used = _as_used(dataset, experiment, scored, taught)
            datasets.append(without_own_leaks(used, experiment.split, store) if may_leak and not split_file else used)
    if may_leak and experiment.leaks == "leave-out":
        datasets = without_leaks(datasets, experiment.split, store)
    _check_camera_changes(experiment.simulation.camera, [source for dataset in datasets for source in dataset.sources])
    return _named_apart(datasets)


def _exists(store: Store) -> bool:
    return store.folder("indexes", "").parent.is_dir()


def bundles_for(config: Config) -> list[Bundle]:
    """Returns the published files that an experiment needs, for its datasets and its models."""
    named = ((find_named(data), data) for data in _data_of(config.experiment) if isinstance(data, str))
    return [dataset.bundle(_needed(data, config)) for dataset, data in named if dataset] + config.published_files


def _data_of(experiment: Experiment) -> list[DataItem]:
    return list(dict.fromkeys(experiment.data + experiment.train_data))


def _uses_of(data: DataItem, experiment: Experiment) -> tuple[bool, bool]:
    """Returns whether it is scored, and whether it may be trained on."""
    return data in experiment.data, data in (experiment.train_data or experiment.data)


def _needed(data: DataItem, config: Config) -> Needed:
    """DIV2K's training pictures take gigabytes, which nobody wants who only tests checkpoints."""
    experiment = config.experiment
    scored, taught = _uses_of(data, experiment)
    if experiment.split_file or experiment.split != "test" or isinstance(data, Folders) or not find_named(data):
        return Needed(experiment.scales)
    splits: list[Split] = ["test"] if scored else []
    if taught and (not scored or any(trains(variant.method) for variant in config.run_here)):
        splits += ["train", "validation"]
    return Needed(experiment.scales, splits)


def _check_camera_changes(changes: dict[str, Any], sources: list[Source]) -> None:
    """Refuses a change to the camera that no pair would show."""
    if changes.keys() - {"target_blur"} and not any(isinstance(source.builder, Simulated) for source in sources):
        raise UserError("none of these pairs is made by the simulator's camera: leave out `simulation.camera`.")
    photographs = (source.capture.target for source in sources if isinstance(source.capture, Photograph))
    if changes.get("target_blur") and all(map(is_raw, photographs)):
        raise UserError("none of these targets is simulated from a photograph: leave out `target_blur`.")


def _as_used(dataset: Dataset, experiment: Experiment, scored: bool, taught: bool) -> Dataset:
    """Returns the dataset with only the pairs that this experiment scores or trains on."""
    if not dataset.sources and dataset.scales:
        offered = ",".join(map(str, dataset.scales))
        raise UserError(f"{dataset.name} has no pairs at x{experiment.scales[0]}: pass --scales={offered}.")
    served = {source.scale for source in dataset.sources}
    notes = dataset.notes + [f"no pairs at ×{scale}" for scale in experiment.scales if scale not in served]
    is_test_only = all(source.split == "test" for source in dataset.sources)
    sensors = {source.sensor for source in dataset.sources}
    is_crossed = experiment.train_on == "sensor" and scored and taught and is_test_only and len(sensors) > 1
    if is_crossed:
        notes.append("test-only, so each sensor's test pairs train the models that are tested on the others")
    kept = [source for source in dataset.sources if (scored if source.split == experiment.split else taught)]
    return replace(dataset, sources=kept, notes=notes, cross_sensor_only=is_crossed)


def _named_apart(datasets: list[Dataset]) -> list[Dataset]:
    """Two versions of a dataset often unpack under one name, and their numbers must never share a column."""
    counts = Counter(dataset.name for dataset in datasets)
    repeated = [name for name, count in counts.items() if count > 1]
    for name in repeated:
        layouts = [dataset.layout for dataset in datasets if dataset.name == name]
        if len(set(layouts)) < len(layouts):
            raise UserError(f"two datasets are called {name}, and both are {layouts[0]}: rename one folder.")
        say(f"Datasets called {name} differ ({' against '.join(layouts)}), so they are not ranked together.")
    return [replace(d, name=f"{d.name} [{d.layout}]") if counts[d.name] > 1 else d for d in datasets]


def plan_data(datasets: list[Dataset], store: Store, dry: bool = False) -> Data:
    """A `dry` plan writes only what it has learned of the files, and only into a store that exists."""
    data, may_write = Data(datasets), not dry or _exists(store)
    # With no store nothing has been done, so a dry plan need not read the files to tell.
    digest = cache(store.digest) if may_write else str
    described: dict[int, Any] = {}  # Many pairs share a builder.
    for dataset in datasets:
        for source in working(dataset.sources, "fingerprint"):
            if (builder := id(source.builder)) not in described:
                described[builder] = source.builder.model_dump(mode="json")
            data.digests[source] = tuple(map(digest, source.files))
            pixels = tuple(revised(digest(file), file, dataset.index.header) for file in source.files)
            identity = keys.pair_identity(source.builder.kind, described[builder], source.scale, pixels)
            data.identities[source], data.keys[source] = identity, (key := keys.pair_key(identity, source.builder))
            data.tasks[key] = Prepare(key, source.name, source.builder, source.files, source.scale)
        if may_write:
            dataset.index.save()
        if not dry:
            _save_origins(dataset, data, store)
    return data


def _save_origins(dataset: Dataset, data: Data, store: Store) -> None:
    places = [os.fspath(file) for source in dataset.sources for file in source.files]
    key = key_of(
        [data.keys[source] for source in dataset.sources], os.fsencode("\0".join((str(Path.cwd()), *places))).hex()
    )
    if store.folder("origins", key).joinpath("record.json").exists():
        return
    pairs = {}
    for source in dataset.sources:
        uris = [file.absolute().as_uri() for file in source.files]
        files = dict(zip(uris, data.digests[source], strict=True))
        pairs[data.keys[source]] = Origin(builder=source.builder.kind, version=source.builder.version, files=files)
    store.write("origins", key, Origins(pairs=pairs))


def prepare(tasks: Sequence[Prepare], store: Store, execute: Execute, is_done: Callable[[Prepare], bool]) -> Prepared:
    failures = execute(Wave("prepare"), [task for task in tasks if not is_done(task)])
    records = {task.key: store.get("pairs", task.key, PairRecord) for task in tasks if task.key not in failures}
    return Prepared(records, failures)


def prepare_here(data: Data, store: Store, jobs: int = 1) -> Prepared:
    with locally(store, jobs) as execute:
        return prepare(list(data.tasks.values()), store, execute, lambda task: task.done(store))


def left_out(dataset: Dataset, data: Data, prepared: Prepared) -> dict[str, str]:
    """What gave no pair and why, without any path."""
    several = len({source.scale for source in dataset.sources}) > 1
    reasons = dict(dataset.problems)
    for source in dataset.sources:
        if prepared.rejected(key := data.keys[source]):
            name = f"{source.name} x{source.scale}" if several else source.name
            reasons[name] = prepared.records[key].reason([file.name for file in source.files])
    return reasons


def report_left_out(data: Data, prepared: Prepared) -> None:
    """A real pair may fail to align, and the rest go on. A single picture fails only if its file is bad.

    A doubt about one file's depth stops the run too, since its neighbours may be misread without showing it.
    """
    for dataset in data.datasets:
        for source in dataset.sources:
            if prepared.rejected(key := data.keys[source]):
                record = prepared.records[key]
                if isinstance(source.builder, Simulated) or record.has_unknown_depth:
                    raise UserError(record.reason(source.files))
        for line in account_of(dataset):
            say(line)
        for line in by_reason(left_out(dataset, data, prepared)):
            say(f"{dataset.name}: left out {line}")
