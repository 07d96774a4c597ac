"""A run's manifest: which records it stands on, and a copy of all that a view needs of them.

Its types are plain records. None checks a name against this process's plug-ins, so a run opens wherever it is taken.
"""

import re
from collections.abc import Collection
from itertools import compress
from pathlib import Path
from typing import Any

from benchmark.config.experiment import MAIN
from benchmark.results.basis import Measured
from benchmark.scoring.catalogue import METRICS, MetricFacts
from benchmark.store import Record, read_values, write_text
from benchmark.store.records import CostRecord, FindingsRecord, PartRecord
from methods.facts import Paper
from zoomkit.errors import UserError
from zoomkit.settings import Settings
from zoomkit.tiling import Box

FILE = "manifest.json"


class DatasetInfo(Settings):
    name: str  # As in `scores.csv`, where it says if the data is simulated.
    bare_name: str  # As the user types it in a style or a macro.
    shown_name: str  # As tables print it.
    layout: str
    simulated: bool
    split_origin: str
    scenes: dict[str, str]  # scene -> split
    notes: tuple[str, ...]
    target_lens: str = ""
    degradation: str = ""  # The title of the one that made its inputs.
    left_out: dict[str, str]  # what gave no pair, and why
    has_targets: bool
    metrics: tuple[str, ...]
    regions: tuple[str, ...]
    side_scenes: tuple[str, ...]  # those of the side tables, unless they have all
    protocol: str
    protocol_version: int
    protocol_fingerprint: str
    citation: Paper | str = ""  # If it was given by name.
    # The further columns of its list of pairs, for the scored split: column -> scale -> image -> value.
    columns: dict[str, dict[int, dict[str, str]]] = {}

    def renamed(self, name: str) -> "DatasetInfo":
        return self.but(name=name, bare_name=name, shown_name=name)


class ClaimInfo(Settings):
    """An experiment's claim that one row is better than some others."""

    text: str
    source: str
    better: str
    than: tuple[str, ...]
    metric: str
    measure: str
    region: str
    table: str


class SideTableInfo(Settings):
    description: str
    timings: bool


class Model(Settings):
    """A variant as it was run, by which `zoom` finds its weights."""

    scale: int
    seed: int
    train_data: str
    parts: dict[str, str]  # name -> key
    parameters: int | None  # of the parts that inference uses, if there are any and all were trained


class Release(Settings):
    """The checkpoints of a published model, which a row used as their authors released them."""

    model: str  # Its name in the catalogue.
    licence: str
    sha256: dict[int, str]  # By scale.
    trained_on_confirmed: bool  # Whether a source states the row's `trained_on`.


class VariantInfo(Settings):
    method: str
    method_title: str  # As in "ZIC".
    variant: str
    label: str
    cell: dict[str, Any] | None  # its place in the grid
    tables: tuple[str, ...]
    section: str
    origin: str  # of weights or predictions that were not made here
    trained_on: str  # for those
    models: tuple[Model, ...]
    settings: dict[str, Any] = {}
    unchecked_on: str | None = None  # The part of `trained_on` that the check for leaks could not see, if not all.
    is_external: bool = False
    # A row whose predictions were made elsewhere has none of the rest.
    citation: Paper | str = ""
    cite_as: str = ""  # The name under which that is cited, if not `method`.
    release: Release | None = None
    departures: tuple[str, ...] = ()
    size: str = ""
    fits_each_image: bool = False
    costs: dict[int, CostRecord] = {}  # by scale
    seconds: dict[int, dict[str, float]] = {}  # by scale and stage: the mean for an image of the side tables
    record: str = ""  # The key of its `MethodRecord`.
    started_from: str = ""  # The weights that its training here began with.
    tiling_error: float = 0  # The largest of its predictions'.
    degradation: str = ""  # The title of the one that it was trained on.
    training_pairs: str = ""  # A picture of the first of those, as a path below the manifest's folder.

    @property
    def parts(self) -> list[str]:
        return list(dict.fromkeys(key for model in self.models for key in model.parts.values()))

    @property
    def unchecked_training(self) -> str:
        return self.trained_on if self.unchecked_on is None else self.unchecked_on

    @property
    def is_trained_on_data(self) -> bool:
        """Whether the run trained any of its parts. That may follow given weights, as DCSR's adaptation does."""
        return bool(self.parts and not self.origin) or any(model.train_data for model in self.models)

    @property
    def is_trained_here(self) -> bool:
        return self.is_trained_on_data or self.fits_each_image

    @property
    def depends_on_seed(self) -> bool:
        """Given weights do too, if they are a folder with a file for each seed."""
        checkpoints = {(model.scale, *model.parts.values()) for model in self.models}
        return self.is_trained_here or len(checkpoints) > len({model.scale for model in self.models})

    @property
    def is_only_in_side_tables(self) -> bool:
        return bool(self.tables) and MAIN not in self.tables

    @property
    def name(self) -> str:
        """Returns the row's name, as in "zic/full"."""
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
    size: tuple[int, int]  # of the whole input, in which the boxes lie
    box: Box
    outlines: dict[str, Box]  # What else a figure marks on the whole input, by name.
    worst_of: tuple[str, ...] = ()  # if it is only here as these variants' worst case
    findings: dict[str, FindingsRecord]  # by "method/variant"
    predictions: dict[str, str]  # by "method/variant"
    transferred: dict[str, str]  # the same, from a model that never saw this sensor

    @property
    def files(self) -> list[str]:
        found = (file for record in self.findings.values() for file in record.pictures.values())
        crops = (*self.predictions.values(), *self.transferred.values())
        every = (self.input, self.target, self.confidence, self.overview, *crops, *found)
        return [file for file in dict.fromkeys(every) if file]


class Unscored(Settings):
    """Where to find a prediction that has no score, whose record would otherwise say so."""

    image: str
    pair: str
    prediction: str
    sha256: str  # Of its pixels.


class Series(Measured):
    """A run's values of one model and metric, on the images of one sensor."""

    dataset: str
    scale: int
    method: str
    variant: str
    train_data: str
    sensor: str
    sensor_seen: bool | None = None  # whether training read this sensor; None if that is not known
    native: bool = False  # In a transfer, whether this is the model that was trained for this very sensor.
    failed: bool = False  # Whether a value is missing because a task failed.
    tone_gain: float | None = None  # the mean that rgb-matched adds to a PSNR, where the experiment checks tone
    unscored: tuple[Unscored, ...] = ()  # Only of data without targets, for which there may be no metric to be had.
    # One item for each image, like its scenes and values:
    images: tuple[str, ...]
    coverages: tuple[float | None, ...]
    records: tuple[str | None, ...]

    @property
    def model(self) -> tuple[object, ...]:
        return self.seed, self.train_data

    @property
    def has_values(self) -> bool:
        return bool(self.set_scores) or any(value is not None for value in self.values)

    @property
    def ran(self) -> bool:
        """Whether the model was tried on these images, unlike one that cannot run on such data."""
        return self.failed or self.has_values

    @property
    def whole_images(self) -> list[str]:
        """A protocol that scores an image in windows names them IMAGE#1, IMAGE#2 and so on."""
        return [re.sub(r"#\d+$", "", image) for image in self.images]

    def of_image(self, image: str) -> "Series":
        return self.where([image in names for names in zip(self.images, self.whole_images, strict=True)])

    def only(self, scenes: Collection[str]) -> "Series":
        return self.where([scene in scenes for scene in self.scenes])

    def without(self, images: Collection[str]) -> "Series":
        left_out = (*self.left_out, *(image for image in self.images if image in images))
        return self.where([image not in images for image in self.images]).but(left_out=left_out)

    def where(self, kept: list[bool]) -> "Series":
        columns = ("scenes", "images", "values", "coverages", "records")
        return self.but(**{name: tuple(compress(getattr(self, name), kept)) for name in columns})


class Manifest(Record):
    experiment: str
    description: str
    profile: str
    split: str
    number: int = 1  # Among the runs of its experiment.
    finished: str = ""  # In ISO 8601, once the run is kept.
    command: tuple[str, ...] = ()  # It has files' names for their paths.
    request: str = ""  # The key of the record that has the experiment with its paths.
    versions: dict[str, str] = {}  # Of the libraries that made its records. Several of one are joined by commas.
    metrics: tuple[str, ...]
    metric_facts: dict[str, MetricFacts]
    scales: tuple[int, ...]
    seeds: int
    transfer: bool
    side_tables: dict[str, SideTableInfo]
    sweep: bool = False
    reference: str | None
    claims: tuple[ClaimInfo, ...]
    smallest_difference: dict[str, float] = {}  # By metric, where the experiment gives its own.
    reported: tuple[str, ...]
    style: dict[str, Any] | None = None  # It is checked when it is applied.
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

    def save(self, folder: Path) -> None:
        write_text(folder / FILE, self.model_dump_json())

    @property
    def sample_files(self) -> set[str]:
        """They are copied and deleted, so a manifest from elsewhere must not be able to name any other file."""
        files = [file for sample in self.samples for file in sample.files]
        files += [variant.training_pairs for variant in self.variants]
        return {file for file in files if re.fullmatch(r"samples/\w+\.png", file)}

    def dataset(self, name: str) -> DatasetInfo:
        return next(dataset for dataset in self.datasets if dataset.name == name)

    def facts_of(self, metric: str) -> MetricFacts:
        """A curve or a claim may name a built-in metric that the run did not score."""
        return self.metric_facts.get(metric) or METRICS[metric].facts

    def has_facts(self, metric: str) -> bool:
        return metric in self.metric_facts or metric in METRICS

    def rows(self, table: str = MAIN) -> list[VariantInfo]:
        return [variant for variant in self.variants if table in variant.tables]


class DamagedManifest(UserError):
    """It is missing or cannot be read, as opposed to being from a newer release."""


def load_manifest(folder: Path) -> Manifest:
    try:
        return Manifest.model_validate(read_values(folder / FILE))
    except (FileNotFoundError, ValueError):
        raise DamagedManifest(
            f"{folder / FILE} is missing or damaged: run the experiment, or correct the path."
        ) from None


def named_records(folder: Path) -> set[str]:
    """Returns the keys of the scores in a folder's manifest, if it has one."""
    try:
        manifest = load_manifest(folder)
    except UserError:
        return set()
    return {key for series in manifest.scores for key in series.records if key}
