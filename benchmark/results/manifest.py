"""A run's manifest: which records it stands on, and a copy of all that a view needs of them."""

import re
from collections.abc import Collection
from itertools import compress
from pathlib import Path
from typing import Any, Literal

from pydantic import ConfigDict

from benchmark.config.experiment import MAIN, Claim, SideTable
from benchmark.config.style import Style
from benchmark.datasets.layouts.matching import BICUBIC
from benchmark.scoring.catalogue import METRICS, MetricFacts
from benchmark.store import Record, read_values, write_text
from benchmark.store.records import CostRecord, FindingsRecord, PartRecord
from methods.facts import Paper
from zoomkit.errors import UserError
from zoomkit.settings import Settings
from zoomkit.tiling import Box

FILE = "manifest.json"


class PairSet(Settings):
    """The pairs of one sensor that were scored at one scale."""

    scale: int
    sensor: str
    fingerprint: str  # of their files, and of the settings that made pairs of them
    detail: float  # the mean of their records', which shows whether other code made other pairs


class DatasetInfo(Settings):
    name: str
    layout: str
    simulated: bool
    split_origin: str
    scenes: dict[str, str]  # scene -> split
    notes: tuple[str, ...]
    left_out: dict[str, str]  # what gave no pair, and why
    fingerprint: str  # of the files that were scored
    pairs: tuple[PairSet, ...]
    has_targets: bool
    metrics: tuple[str, ...]
    regions: tuple[str, ...]
    side_scenes: tuple[str, ...]  # those of the side tables, unless they have all
    protocol: str
    protocol_version: int
    protocol_fingerprint: str

    @property
    def shown_name(self) -> str:
        return own_name(self.name, self.notes)


def own_name(dataset: str, notes: Collection[str]) -> str:
    """Everybody knows that Set5's inputs are bicubic, so such a benchmark goes by its own name."""
    return dataset.removesuffix(" (simulated)") if BICUBIC in notes else dataset


class Model(Settings):
    """A variant as it was run, by which `zoom` finds its weights."""

    scale: int
    seed: int
    train_data: str
    parts: dict[str, str]  # name -> key
    parameters: int | None  # of the parts that inference uses, if there are any and all were trained


class VariantInfo(Settings):
    method: str
    title: str
    citation: Paper | str
    variant: str
    label: str
    cell: dict[str, Any] | None  # its place in the grid
    tables: tuple[str, ...]
    settings: dict[str, Any]
    departures: tuple[str, ...]
    section: str
    size: str
    origin: str  # of weights or predictions that were not made here
    trained_on: str  # for those
    fits_each_image: bool
    costs: dict[int, CostRecord]  # by scale
    seconds: dict[int, dict[str, float]]  # by scale and stage: the mean for an image of the side tables
    models: tuple[Model, ...]
    record: str = ""  # The key of its `MethodRecord`. Format 1 has none.
    started_from: str = ""  # The weights that its training here began with.
    tiling_error: float = 0  # The largest of its predictions'.

    @property
    def parts(self) -> list[str]:
        return list(dict.fromkeys(key for model in self.models for key in model.parts.values()))

    @property
    def name(self) -> str:
        return f"{self.method}/{self.variant}"


class PartInfo(Settings):
    title: str
    stale: bool  # trained by other code, and kept by --reuse-stale
    record: PartRecord


class Sample(Settings):
    """Crops of one test image, as paths below the manifest's folder."""

    dataset: str
    scale: int
    image: str
    input: str
    target: str | None
    confidence: str | None  # where pixels are masked
    overview: str  # the whole input, reduced
    size: tuple[int, int]  # of the whole input, in which the two boxes lie
    box: Box
    overlap: Box | None
    worst_of: tuple[str, ...] = ()  # if it is only here as these variants' worst case
    findings: dict[str, FindingsRecord]  # by "method/variant"
    predictions: dict[str, str]  # by "method/variant"
    transferred: dict[str, str]  # the same, from a model that never saw this sensor

    @property
    def files(self) -> list[str]:
        found = (file for each in self.findings.values() for file in each.pictures.values())
        crops = (*self.predictions.values(), *self.transferred.values())
        every = (self.input, self.target, self.confidence, self.overview, *crops, *found)
        return [file for file in dict.fromkeys(every) if file]


class Series(Settings):
    """One model's values of one metric, on the images of one sensor."""

    model_config = ConfigDict(allow_inf_nan=True, ser_json_inf_nan="strings")

    dataset: str
    scale: int
    method: str
    variant: str
    seed: int
    train_data: str
    region: str = "all"
    sensor: str
    metric: str
    sensor_seen: bool | None = None  # whether training read this sensor; None if that is not known
    native: bool = False  # In a transfer, whether this is the model that was trained for this very sensor.
    reason: str = ""  # why a value is missing
    failed: bool = False  # Whether that is because a task failed.
    tone_gain: float | None = None  # the mean that rgb-matched adds to a PSNR, where the experiment checks tone
    # One item for each image:
    scenes: tuple[str, ...]
    images: tuple[str, ...]
    values: tuple[float | None, ...]
    coverages: tuple[float | None, ...]
    records: tuple[str | None, ...]

    def only(self, scenes: Collection[str]) -> "Series":
        return self._where([scene in scenes for scene in self.scenes])

    def without(self, images: Collection[str]) -> "Series":
        return self._where([image not in images for image in self.images])

    def _where(self, kept: list[bool]) -> "Series":
        columns = ("scenes", "images", "values", "coverages", "records")
        return self.but(**{name: tuple(compress(getattr(self, name), kept)) for name in columns})


class _Saved(Record):
    experiment: str
    description: str
    profile: str
    split: str
    number: int = 1  # Among the runs of its experiment.
    finished: str = ""  # In ISO 8601. Format 1 has no time.
    command: tuple[str, ...] = ()  # It has files' names for their paths.
    request: str = ""  # The key of the record that has the experiment with its paths.
    versions: dict[str, str] = {}  # Of the libraries that made its records. Several of one are joined by commas.

    def save(self, folder: Path) -> None:
        write_text(folder / FILE, self.model_dump_json())


class Manifest(_Saved):
    study: Literal["methods"] = "methods"
    metrics: tuple[str, ...]
    metric_facts: dict[str, MetricFacts] = {}  # A manifest without them has only built-in metrics.
    scales: tuple[int, ...]
    seeds: int
    transfer: bool
    side_tables: dict[str, SideTable]
    sweep: bool = False
    reference: str | None
    claims: tuple[Claim, ...]
    smallest_difference: dict[str, float] = {}  # By metric, where the experiment gives its own.
    reported: tuple[str, ...]
    style: Style | None = None
    config: dict[str, Any]  # It has files' names for their paths.
    code: dict[str, str] = {}  # The digests of the code and files that its methods loaded.
    data: str = ""  # A key of all its datasets' pairs, with their names and splits.
    failures: int = 0  # Of tasks.
    hardware: str
    datasets: tuple[DatasetInfo, ...]
    variants: tuple[VariantInfo, ...]
    parts: dict[str, PartInfo]
    samples: tuple[Sample, ...]
    scores: tuple[Series, ...]

    @property
    def sample_files(self) -> set[str]:
        """They are copied and deleted, so a manifest from elsewhere must not be able to name any other file."""
        files = (file for sample in self.samples for file in sample.files)
        return {file for file in files if re.fullmatch(r"samples/\w+\.png", file)}

    @property
    def grid_seeds(self) -> int:
        return len({model.seed for variant in self.variants if variant.cell for model in variant.models})

    def facts_of(self, metric: str) -> MetricFacts:
        return self.metric_facts.get(metric) or METRICS[metric].facts

    def has_facts(self, metric: str) -> bool:
        return metric in self.metric_facts or metric in METRICS

    def rows(self, table: str = MAIN) -> list[VariantInfo]:
        return [variant for variant in self.variants if table in variant.tables]


class PairKernels(Settings):
    dataset: str
    scale: int
    scene: str
    image: str
    errors: dict[str, float]  # by ISP stage
    kernels: dict[str, list[list[float]]]


class KernelManifest(_Saved):
    study: Literal["kernels"] = "kernels"
    left_out: int
    pairs: tuple[PairKernels, ...]

    @property
    def sample_files(self) -> set[str]:
        return set()


class DamagedManifest(UserError):
    """It is missing or cannot be read, as opposed to being from a newer release."""


def load_manifest(folder: Path) -> Manifest | KernelManifest:
    try:
        values = read_values(folder / FILE)
        if values["format"] == 1:
            values = _from_format_1(values)
        return (KernelManifest if values.get("study") == "kernels" else Manifest).model_validate(values)
    except (FileNotFoundError, ValueError):
        raise DamagedManifest(
            f"{folder / FILE} is missing or damaged: run the experiment, or correct the path."
        ) from None


def _from_format_1(values: dict[str, Any]) -> dict[str, Any]:
    """It left to prose what is now in typed fields."""
    try:
        for series in values.get("scores", ()):
            series["failed"] = series["reason"].startswith("failed")
            series["native"] = series["train_data"] == f"{series['dataset']}: {series['sensor']}"
    except (KeyError, TypeError, AttributeError) as error:
        raise ValueError("the manifest is damaged") from error
    if failures := sum(series["failed"] for series in values.get("scores", ())):
        values["failures"] = failures
    return values


def named_records(folder: Path) -> set[str]:
    """The keys of the scores in a folder's manifest, if it has one."""
    try:
        manifest = load_manifest(folder)
    except UserError:
        return set()
    return {key for each in (manifest.scores if isinstance(manifest, Manifest) else ()) for key in each.records if key}
