"""A run's manifest: which records it stands on, and a copy of all that a view needs of them."""

from collections.abc import Collection
from itertools import compress
from pathlib import Path
from typing import Any, Literal

from pydantic import ConfigDict

from benchmark.running.experiment import MAIN, Claim, SideTable
from benchmark.running.records import CostRecord, FindingsRecord, PartRecord
from benchmark.store import Record, read_values, write_text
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
    reason: str = ""  # why a value is missing
    tone_gain: float | None = None  # the mean that rgb-matched adds to a PSNR, where the experiment checks tone
    # One item for each image:
    scenes: tuple[str, ...]
    images: tuple[str, ...]
    values: tuple[float | None, ...]
    coverages: tuple[float | None, ...]
    records: tuple[str | None, ...]

    def only(self, scenes: Collection[str]) -> "Series":
        kept = [scene in scenes for scene in self.scenes]
        columns = ("scenes", "images", "values", "coverages", "records")
        return self.but(**{name: tuple(compress(getattr(self, name), kept)) for name in columns})


class _Saved(Record):
    experiment: str
    description: str
    profile: str
    split: str

    def save(self, folder: Path) -> None:
        write_text(folder / FILE, self.model_dump_json())


class Manifest(_Saved):
    study: Literal["methods"] = "methods"
    metrics: tuple[str, ...]
    scales: tuple[int, ...]
    seeds: int
    transfer: bool
    side_tables: dict[str, SideTable]
    sweep: bool = False
    reference: str | None
    claims: tuple[Claim, ...]
    reported: tuple[str, ...]
    command: tuple[str, ...]  # these two have files' names for their paths
    config: dict[str, Any]
    hardware: str
    versions: dict[str, str]
    datasets: tuple[DatasetInfo, ...]
    variants: tuple[VariantInfo, ...]
    parts: dict[str, PartInfo]
    samples: tuple[Sample, ...]
    scores: tuple[Series, ...]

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


def load_manifest(folder: Path) -> Manifest | KernelManifest:
    try:
        values = read_values(folder / FILE)
        return (KernelManifest if values.get("study") == "kernels" else Manifest).model_validate(values)
    except (FileNotFoundError, ValueError):
        raise UserError(f"{folder / FILE} is missing or damaged: run the experiment, or correct the path.") from None


def named_records(folder: Path) -> set[str]:
    """The keys of the scores in a folder's manifest, if it has one."""
    try:
        manifest = load_manifest(folder)
    except UserError:
        return set()
    return {key for each in (manifest.scores if isinstance(manifest, Manifest) else ()) for key in each.records if key}
