"""What an experiment file may say."""

import itertools
import math
from collections.abc import Collection
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveInt,
    StringConstraints,
    model_validator,
)

from benchmark.config.models import PublishedModel, find_published, model_catalogue
from benchmark.config.style import USUAL_OUTPUT, OutputSize, Style
from benchmark.datasets.degrading.degradations import Written, load_degradation
from benchmark.datasets.discover import BUILT_IN
from benchmark.datasets.dual_lens.builders import DualLensSettings
from benchmark.datasets.dual_lens.track import DualLens
from benchmark.datasets.layouts.folders import Folders
from benchmark.datasets.simulated import Simulation
from benchmark.datasets.single_lens import SingleLens
from benchmark.datasets.track import Track
from benchmark.scoring.files.finding import checked, metric_name
from benchmark.scoring.protocols import PROTOCOLS
from benchmark.system.wandb_client import Destination
from methods.catalogue import find_method
from methods.facts import Facts, Method, Plugin
from zoomkit.errors import UserError, unknown
from zoomkit.settings import Domain, Listed, Settings, one_of

MAX_TRIALS = 10_000
Values = dict[str, Any]  # a method's settings, which its own class checks
Profiles = dict[Literal["smoke", "quick", "paper"], Values]
Metrics = Listed[Annotated[str, AfterValidator(checked)]]
# One of those metrics, for which a file's name is enough.
MetricName = Annotated[str, AfterValidator(checked), AfterValidator(metric_name)]
# A name, a path, or a mapping. A mapping is checked first, so that its own fault is reported.
DataItem = Annotated[
    str | Folders, BeforeValidator(lambda item: Folders.model_validate(item) if isinstance(item, dict) else item)
]
MAIN = "main"
TRACK_KEYS = ("simulation", "lenses", "dual_lens")  # The keys that choose a track and set it up.


class Row(Settings):
    """A variant of a method, or a published model."""

    method: str = ""
    model: Annotated[str, StringConstraints(strip_whitespace=True, to_lower=True)] = ""
    fine_tune: bool = False  # Whether the model's weights begin a training, in place of being used as they are.
    variant: str = "full"
    label: str | None = None  # in tables; made from the names if absent
    section: str = ""  # a heading over this row and its like
    only_on: Domain | None = None  # leave the row out for data of the other domain
    tables: Listed[str] = (MAIN,)
    settings: Values = {}
    profiles: Profiles = {}  # over the method's recipe for that profile
    added: bool = False  # By `--method` or `--model`, so that it runs whatever `methods` keeps.

    @model_validator(mode="after")
    def _names_one(self) -> Self:
        if bool(self.method) == bool(self.model):
            raise ValueError("give it either a `method` or a `model`, as in {method: edsr} or {model: rlfn}.")
        if self.fine_tune and not self.model:
            raise ValueError("`fine_tune` is for a `model`. A method trains further from its setting `start_from`.")
        return self

    @property
    def method_reference(self) -> str:
        """The text by which the class of its settings is found."""
        return find_published(self.model).method_reference if self.model else self.method

    @property
    def is_released(self) -> bool:
        return bool(self.model) and not self.fine_tune

    def method_name(self, kind: "RowKind") -> str:
        """Returns its `method` in the scores. A model that is trained further is no longer that model."""
        return self.model if self.is_released else kind.facts.name


class External(Settings):
    """A folder of RAW or RGB predictions, made elsewhere from what `export` wrote."""

    facts: ClassVar[Facts] = Facts(name="external", title="External")

    predictions: Path
    trained_on: str = ""


RowKind = type[Method] | type[External]


def find_row_kind(reference: str) -> RowKind:
    """Returns the class of the settings of a row with this `method`."""
    if (name := reference.lower()) == External.facts.name:
        return External
    try:
        return find_method(reference)
    except UserError as error:
        if isinstance(model_catalogue().get(name), PublishedModel):
            raise UserError(f"{error} For the published model, write {{model: {name}}} or --model {name}.") from error
        raise


class Grid(Settings):
    """A variant for every combination of some settings. The first axis runs across the figure."""

    method: str
    axes: Annotated[dict[str, Listed[int | float | bool | str]], Field(min_length=1)]
    seeds: PositiveInt | None = None  # These two can only narrow the experiment's.
    metrics: Listed[MetricName] | None = None

    @model_validator(mode="after")
    def _bounded(self) -> "Grid":
        if self.size > MAX_TRIALS:
            raise ValueError(f"{self.size} cells are over the limit of {MAX_TRIALS}: shorten the axes.")
        return self

    @property
    def size(self) -> int:
        return math.prod(map(len, self.axes.values()))

    def cells(self) -> list[Values]:
        return [dict(zip(self.axes, values, strict=True)) for values in itertools.product(*self.axes.values())]


class SideTable(Settings):
    description: str = ""
    timings: bool = False  # of what each row does for each image


def full_row_name(name: str) -> str:
    """Returns a row's name as `method/variant`: "zic" means "zic/full"."""
    return name if "/" in name else f"{name}/full"


RowName = Annotated[str, AfterValidator(lambda name: name if name in ("all", "grid") else full_row_name(name))]


class Claim(Settings):
    """That one row is better than some others."""

    text: str
    source: str = ""
    better: RowName
    than: Listed[RowName]  # or `all` other rows of the table, or the other cells of the `grid`
    metric: MetricName = "psnr"
    measure: Literal["score", "drop", "seen"] = "score"  # in a transfer: the drop, or the training sensor's score
    region: Literal["all", "inside", "outside"] = "all"
    table: str = MAIN


class Tracking(Settings):
    # By default it is WANDB_PROJECT, or else zoombench.
    project: Annotated[str, StringConstraints(pattern=r"^[^/\\#?%:]{1,128}$")] | None = None
    entity: str | None = None
    tags: Listed[str] | tuple[()] = ()
    checkpoints: bool = False  # whether trained weights are logged too
    system_metrics: bool = False  # Whether W&B records the machine's load while a part trains.
    tensorboard: bool = False
    loggers: tuple[Plugin, ...] = ()

    def destination(self, out: Path, mode: str, group: str, tags: tuple[str, ...] = ()) -> Destination:
        return Destination(out, mode, group, self.project, self.entity, (*tags, *self.tags), self.system_metrics)


class Experiment(Settings):
    description: Annotated[str, BeforeValidator(lambda text: "" if text is None else str(text))] = ""
    study: Literal["methods", "kernels"] = "methods"
    data: Annotated[tuple[DataItem, ...], Field(min_length=1)] = (BUILT_IN,)
    train_data: tuple[DataItem, ...] = ()  # if given, `data` is only scored
    train_on: Literal["all", "sensor"] = "all"  # one model on all training data, or one on each sensor's
    photo_scenes: PositiveInt | None = None  # Of the built-in photographs, at most so many are scored.
    simulation: Simulation = Simulation()
    degradation: Written | None = None  # For every row's training, and for the data that has no real inputs.
    degradation_seed: NonNegativeInt = 0  # Of those fixed inputs.
    lenses: Literal[1, 2] = 1  # with 2, each input keeps its tele view
    dual_lens: DualLensSettings = DualLensSettings()
    scales: Listed[Annotated[int, Field(ge=2, le=8)]] = (4,)
    split: Literal["test", "validation"] = "test"  # the scenes that are scored
    split_file: str | dict[str, str] | None = None  # for several datasets, by their folders' names
    leaks: Literal["stop", "leave-out"] = "stop"  # What becomes of training scenes that show a scored picture.
    protocol: Annotated[str, one_of("protocol", PROTOCOLS)] | None = None  # rgb, or raw where nothing renders
    metrics: Metrics = ("psnr", "ssim", "lpips")
    no_reference: Metrics | tuple[()] = ()  # For pictures without a target. By default the track or `metrics` decides.
    seeds: Annotated[int, Field(ge=1, le=100)] = 1
    costs: bool = False
    cost_sizes: tuple[OutputSize, ...] = ()  # Further outputs for which multiply-adds are counted.
    tone_check: bool = False
    methods: Listed[str] | None = None  # keep only these methods' rows
    parallel: bool = False  # Whether its tasks are so small that they run best side by side, unless --jobs says.
    checkpoint_seconds: NonNegativeFloat = 60  # between the checkpoints of a part in training
    loaders: NonNegativeInt | None = None  # Processes that make a training's batches. By default as a GPU needs.
    predictions_gb: NonNegativeFloat = 10  # Past this much in the store, only predictions' scores and crops are kept.
    tile: PositiveInt | None = None  # Samples a side that a method predicts at once. By default the harness chooses.
    train: Values = {}  # for every method
    settings: dict[str, Values] = {}  # for every row of one method
    rows: tuple[Row, ...] = ()
    grid: Grid | None = None
    tables: dict[Annotated[str, StringConstraints(pattern=r"^[\w-]+$")], SideTable] = {}
    side_scenes: PositiveInt | None = None  # rows that are only in side tables run on this many scenes
    reference: RowName | None = None  # the row from which differences are taken; by default the first
    claims: tuple[Claim, ...] = ()
    smallest_difference: dict[MetricName, NonNegativeFloat] = {}  # The least difference that matters, by metric.
    reported: Listed[str] | tuple[()] = ()  # the papers' tables that `tables --reported` shows
    style: Style | None = None  # How its results are set for a paper.
    profiles: Profiles = {}  # keys of this file that hold under one profile
    tracking: Tracking = Tracking()

    @property
    def track(self) -> Track:
        recipe = load_degradation(self.degradation)
        if self.lenses == 1:
            return SingleLens(self.simulation, recipe, self.degradation_seed)
        if recipe:
            raise UserError("two lenses have a degradation of their own: set `dual_lens.degradations` in its place.")
        return DualLens(self.dual_lens, self.simulation)

    @property
    def counted_sizes(self) -> tuple[tuple[int, int], ...]:
        return tuple(sorted({USUAL_OUTPUT, *self.cost_sizes, *(self.style.output_sizes if self.style else ())}))

    @property
    def named_without_targets(self) -> tuple[str, ...]:
        """Returns the metrics for pictures without a target, unless that is left to `metrics`."""
        return self.no_reference or self.track.no_reference

    def with_views(self, views: Collection[str]) -> Self:
        """Returns the same experiment on a track whose inputs come with these views."""
        return self.but(lenses=2 if views else 1)

    @property
    def grid_seeds(self) -> int:
        return min(self.grid.seeds or self.seeds, self.seeds) if self.grid else 0

    @model_validator(mode="before")
    @classmethod
    def _is_converted_whole(cls, values: Any) -> Any:
        """`convert` writes the key `unconverted`, for the options that have no equal here."""
        if not isinstance(values, dict) or "unconverted" not in values:
            return values
        if left := values["unconverted"]:
            named = "; ".join(f"{key} ({why})" for key, why in left.items()) if isinstance(left, dict) else str(left)
            raise ValueError(
                f"the result would not be BasicSR's, because of {' '.join(named.split())}. "
                "Replace each or do without it, and then delete its line under `unconverted`."
            )
        return {key: value for key, value in values.items() if key != "unconverted"}

    @model_validator(mode="after")
    def _has_rows(self) -> "Experiment":
        if self.study == "methods" and not self.rows:
            raise ValueError("there are no rows: add some, as in `rows: [{method: bicubic}]`.")
        cells = self.grid.size if self.grid else 0
        if (trials := (len(self.rows) * self.seeds + cells * self.grid_seeds) * len(self.scales)) > MAX_TRIALS:
            raise ValueError(
                f"{trials:,} trials (rows by scales by seeds) are over the limit of {MAX_TRIALS:,}: run fewer."
            )
        named = {name for row in self.rows for name in row.tables} | {claim.table for claim in self.claims}
        if undeclared := sorted(named - {MAIN, *self.tables}):
            raise ValueError(unknown("table", undeclared[0], [MAIN, *self.tables]))
        return self
