"""What a method declares about itself. Nothing here imports torch, so plans and listings stay quick."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, Self, get_args

from pydantic import (
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    SerializeAsAny,
    SerializerFunctionWrapHandler,
    field_validator,
    model_serializer,
    model_validator,
)

from methods.schedules import (
    SCHEDULE_KEYS,
    SCHEDULES,
    Schedule,
    Triangle,
    lay_over,
    schedule_name,
    unused_keys,
    without_unused,
)
from zoomkit.degradations.recipes import Degradation
from zoomkit.errors import unknown
from zoomkit.imaging.phases import RawGeometry
from zoomkit.settings import Domain, Settings

USUAL_TILE = 256
SMALLEST_PATCH = 16
Augmentation = Literal["hflip", "vflip", "transpose"]
AUGMENTATIONS: tuple[Augmentation, ...] = get_args(Augmentation)


class NamesCode:
    """Marks a setting that may be `FILE.py:name`, so that its file is found as a path is."""


CodeName = Annotated[str, NamesCode]
# What a part trains on: the dataset's pairs, its targets reduced, or its inputs with their tele views as targets
Pairs = Literal["dataset", "bicubic", "tele"]


class Plugin(Settings):
    """A Lightning callback or logger of the user's. Its name alone will do if it takes no arguments."""

    name: CodeName  # As `module:Class` or `FILE.py:Class`.
    args: dict[str, Any] = {}

    @model_validator(mode="before")
    @classmethod
    def _from_name(cls, value: Any) -> Any:
        return {"name": value} if isinstance(value, str) else value


class Training(Settings):
    """The budget of a part. The harness draws the crops; the part owns its loss and optimiser."""

    steps: PositiveInt = 1000  # The number of the optimiser's steps.
    batch: PositiveInt = 4  # The number of crops in a batch.
    patch: Annotated[int, Field(ge=SMALLEST_PATCH, multiple_of=2)] = 48  # side of an input crop, in image pixels
    lr: PositiveFloat = 1e-3  # The learning rate, which the schedule scales.
    accumulate: PositiveInt = 1  # A step sees this many batches, one after another.
    optimiser: Literal["adam", "adamw", "sgd"] = "adam"  # SGD has momentum 0.9
    beta1: Annotated[float, Field(ge=0, lt=1)] = 0.9  # Adam's first beta.
    beta2: Annotated[float, Field(ge=0, lt=1)] = 0.99  # Adam's second beta.
    weight_decay: NonNegativeFloat = 0  # As the optimiser applies it.
    clip: PositiveFloat | None = None  # on the gradient's norm
    schedule: Schedule = Triangle()  # It is written as its name, with its own settings beside it.
    # Both apply to the layers that a part calls `inner`. Mixed precision is used only where the hardware has it.
    precision: Literal["mixed", "float32"] = "mixed"
    compile: bool = False  # Whether those layers go through `torch.compile`.
    validate_every: NonNegativeInt | None = None  # Steps. By default as often as is cheap; with 0, never.
    keep: Literal["last", "best"] = "last"  # Which weights are kept: the last, or those that validated best.
    ema: Annotated[float, Field(gt=0, lt=1)] | None = None  # The decay of an average, which is validated and kept.
    ema_warmup: bool = True  # Whether that decay starts low. BasicSR's does not.
    augment: tuple[Augmentation, ...] = AUGMENTATIONS  # Each is applied to half of the crops.
    seed: Annotated[int, Field(ge=0, lt=2**31)] = 0  # That of the first training. Further seeds count on from it.
    callbacks: tuple[Plugin, ...] = ()  # Lightning callbacks of the user's.
    degradation: Degradation | None = None  # It makes each crop's input afresh, in place of the part's `pairs`.

    def but(self, **changes: Any) -> Self:
        """It takes a schedule's name and settings as a user would write them."""
        keys = ("schedule", *SCHEDULE_KEYS)
        written = {key: changes.pop(key) for key in keys if key in changes}
        if written:
            is_whole = isinstance(written.get("schedule"), Settings)
            own = {} if is_whole else {key: value for key, value in self.model_dump().items() if key in keys}
            changes["schedule"] = Training.model_validate(lay_over(own, written)).schedule
        return super().but(**changes)

    @field_validator("optimiser", mode="before")
    @classmethod
    def _in_any_case(cls, name: Any) -> Any:
        """Papers write AdamW and SGD."""
        return name.lower() if isinstance(name, str) else name

    @field_validator("augment")
    @classmethod
    def _in_one_order(cls, names: tuple[Augmentation, ...]) -> tuple[Augmentation, ...]:
        return tuple(name for name in AUGMENTATIONS if name in names)

    @model_validator(mode="after")
    def _can_choose(self) -> Self:
        if self.keep == "best" and self.validate_every == 0:
            raise ValueError("`keep: best` chooses by validation: leave out `validate_every: 0`.")
        if not self.ema_warmup and not self.ema:
            raise ValueError("`ema_warmup` does nothing without `ema`: leave it out, or give a decay.")
        return self

    @model_validator(mode="before")
    @classmethod
    def _gather_schedule(cls, values: Any) -> Any:
        if not isinstance(values, dict):
            return values
        if unused := unused_keys(values):
            key, choice = next(iter(unused.items()))
            raise ValueError(f"`{key}` does nothing under {choice}: leave it out, or change that (docs/training.md).")
        name, keys = schedule_name(values), [*cls.model_fields, *SCHEDULE_KEYS]
        if strange := [str(key) for key in values if key not in keys]:
            raise ValueError(unknown("key", strange[0], keys))
        if isinstance(name, Settings):  # It has been gathered already.
            return values
        if str(name) not in SCHEDULES:
            raise ValueError(unknown("schedule", str(name), SCHEDULES))
        own = {key: values[key] for key in SCHEDULE_KEYS if values.get(key) is not None}
        others = {key: value for key, value in values.items() if key not in SCHEDULE_KEYS}
        return others | {"schedule": SCHEDULES[name].model_validate(own)}

    @model_serializer(mode="wrap")
    def _as_written(self, dump: SerializerFunctionWrapHandler) -> dict[str, Any]:
        """Returns the keys as a user would write them, with the schedule's name only where they do not imply it."""
        values = dump(self)
        values |= {key: value for key, value in values.pop("schedule", {}).items() if key != "kind"}
        if schedule_name(values) != self.schedule.kind:
            values["schedule"] = self.schedule.kind
        # Earlier records lack these, and describe the same training.
        for key in ("beta1", "ema_warmup", "augment", "seed", "degradation"):
            if getattr(self, key) == Training.model_fields[key].default:
                values.pop(key, None)
        return without_unused(values)


class PartSpec(Settings):
    """One trainable piece of a method. Equal specs are trained once, whoever asks for them."""

    implementation: str  # "module:Class" of a LightningModule built as Class(spec, parents)
    scale: int  # The factor by which it enlarges.
    domain_in: Domain  # That of its input crops: `raw` for four Bayer planes, or `rgb`.
    domain_out: Domain  # That of its targets.
    train: Training | None  # None for given weights
    weights: Path | None = None  # for the part's `load_given`; its key has the file's content
    exported: tuple[Path, str] | None = None  # Set by the harness: a file from `export`, and this part's prefix in it.
    inference: bool = True  # False for a stage that only later parts start from
    label: str = ""  # tells it from the method's other parts of the same name, in plans and W&B
    # Whatever else the part is built from. A change to them trains it again.
    settings: SerializeAsAny[Settings] = Settings()
    starts_from: tuple[str, ...] = ()  # earlier parts of the same method, handed over as `parents`
    # What it trains on: the dataset's pairs, its targets reduced by bicubic, or its tele views.
    pairs: Pairs = "dataset"
    reads_input: bool = True  # False if its loss degrades the target itself, so that no input need be made.
    tele: bool | Literal["whole"] = False  # whether each crop comes with a tele view of its middle, or of all of it
    needs: tuple[str, ...] = ()  # pretrained backbones, fetched before anything is trained
    raw_geometry: RawGeometry = "bayer"  # Set by the harness to the method's.

    @field_validator("settings")
    @classmethod
    def _without_ensemble(cls, settings: Settings) -> Settings:
        """A part may take its method's settings as its own, and is the same part with or without the ensemble."""
        return settings.but(self_ensemble=False) if isinstance(settings, Method) else settings

    @property
    def takes_degradation(self) -> bool:
        """Whether it learns from inputs that the harness could make from targets."""
        return self.reads_input and not self.target_view

    @property
    def degradation(self) -> Degradation | None:
        """The degradation that makes its training inputs, if it has one and can take it."""
        return self.train.degradation if self.train and self.takes_degradation else None

    @property
    def views(self) -> dict[str, Literal["middle", "whole"]]:
        """The views that come with each crop, by name, and how much of the crop each one shows."""
        if not self.tele:
            return {}
        return {"tele": "whole" if self.tele == "whole" else "middle"}

    @property
    def target_view(self) -> str | None:
        """The name of the view that stands in for the target, so that pairs without a target can train it."""
        return "tele" if self.pairs == "tele" else None

    @property
    def cropped_views(self) -> list[str]:
        """The names of all the views within which a training crop must lie."""
        return [*self.views, self.target_view] if self.target_view else list(self.views)


@dataclass(frozen=True)
class Contract:
    """How the harness must call a method. Sizes are in samples of the input's planes."""

    domain_in: Domain  # What it takes: `raw` for four Bayer planes, or `rgb`.
    domain_out: Domain  # What it returns.
    # The context that `predict` needs on each side of a tile. With None, the harness measures it and the tiling.
    halo: int | None
    multiple: int = 1  # The input's sides are padded to a multiple of this.
    # Whether tiles with the halo give exactly the whole image's result, or must be blended.
    tiling: Literal["exact", "blended"] = "exact"
    tele: bool = False  # whether it needs a tele view

    @property
    def views(self) -> tuple[str, ...]:
        """The names of the views that it needs beside the input."""
        return ("tele",) if self.tele else ()


@dataclass(frozen=True)
class Paper:
    """A publication, from which an entry in `references.bib` is made."""

    authors: str  # joined by "and", as in BibTeX
    title: str  # As it was published.
    venue: str  # The conference or journal.
    year: int  # That of publication.
    journal: bool = False  # Whether the venue is a journal, and not a conference.

    def __str__(self) -> str:
        return f"{self.authors}. {self.title}. {self.venue}, {self.year}"


@dataclass(frozen=True)
class Facts:
    """What is true of a method, whatever its settings."""

    name: str  # As it is typed in an experiment or after `--method`.
    title: str  # As tables print it.
    implementation: str = "methods.modules:NetworkZoomer"  # "module:Class" of a Zoomer
    scales: tuple[int, ...] = (2, 3, 4, 8)  # Those at which it can run.
    citation: Paper | str = ""  # What tables cite for it.
    licence: str = ""  # That of its code.
    sources: tuple[str, ...] = ()  # Modules of installed libraries whose code should count as the method's own.
    notes: tuple[str, ...] = ()  # how this implementation always departs from the published one
    weights_hide_scale: bool = False  # Whether given weights would load at a scale that they were not trained for.


class Method(Settings):
    """A method's typed settings, and what follows from them."""

    facts: ClassVar[Facts]  # Its name, citation and scales.
    beside_weights: ClassVar[tuple[str, ...]] = ()  # the settings that a profile still decides when weights are given
    only_training: ClassVar[tuple[str, ...]] = ()  # The settings that exported weights can be scored without.
    # The settings that describe what another setting names, and so do not pass to a row that names something else.
    belonging: ClassVar[dict[str, tuple[str, ...]]] = {}

    train: Training = Training()  # The budget and optimiser of its training.
    start_from: Path | None = None  # A checkpoint, an exported file or a run, whose weights begin the training.
    self_ensemble: bool = False  # The harness then averages the outputs for the input's eight flips and turns.
    raw_geometry: RawGeometry = "bayer"  # The harness sets it to that of the data or the degradation.

    @classmethod
    def for_given_weights(cls, recipe: dict[str, Any]) -> dict[str, Any]:
        """Returns what still holds of a recipe for given weights, which are of the published size."""
        return {key: value for key, value in recipe.items() if key in cls.beside_weights}

    def contract(self, scale: int, data: Domain) -> Contract:
        """`data` is the domain that the dataset comes in."""
        raise NotImplementedError

    def parts(self, scale: int) -> dict[str, PartSpec]:
        """The pieces that must be trained or loaded for this scale, by name."""
        return {}

    def refusal(self, scale: int) -> str:
        """Why it cannot run at this scale, or nothing if it can."""
        return "" if scale in self.facts.scales else f"the method has no x{scale}"

    def shown_title(self) -> str:
        """Its name in tables."""
        return self.facts.title

    def missing_setting(self) -> str:
        """What a row must still say before it can run, if anything."""
        return ""

    def named_code(self) -> tuple[str, ...]:
        """The classes and functions that its settings name, each as `FILE.py:name` or an import string."""
        return ()

    def command_lines(self) -> dict[str, tuple[str, ...]]:
        """The arguments that some of its named code is given in `sys.argv`."""
        return {}

    def fits_each_image(self) -> bool:
        """Whether `adapt` trains, and so depends on the seed."""
        return False

    def backbones(self) -> tuple[str, ...]:
        """The pretrained networks that `adapt` or `predict` load."""
        return ()

    def origin(self) -> str:
        """Where its weights come from, if not from training here."""
        return ""

    def size(self) -> str:
        """`published` or `narrow`, where that means something."""
        return ""

    def effective(self) -> Self:
        """The same method with settings that make no difference reset, so that equal variants share work."""
        return self

    def comparable(self, values: dict[str, Any], scale: int) -> dict[str, Any]:
        """Returns a JSON dump of this class's settings in a form in which those that build one network are equal.

        The dump may be an earlier run's. This may import the network, so it is called only when two dumps differ.
        """
        return values

    def departures(self) -> list[str]:
        """How these settings differ from the published method. Every table repeats them."""
        return []


def ensemble_refusal(method: Method, domain_in: Domain) -> str:
    """Returns why the method's `self_ensemble` is not defined on such an input, or nothing."""
    if not method.self_ensemble:
        return ""
    if domain_in == "raw":
        return "self-ensemble is not defined on RAW, whose Bayer pattern changes when it is flipped or turned"
    if method.fits_each_image():
        return "self-ensemble is not defined for a method that trains on each image, which would be eight trainings"
    return ""


def without_code_folders(values: dict[str, Any], settings: Settings) -> dict[str, Any]:
    """Code that a setting names counts as a method's own does, by its text, so its folder may move."""
    if isinstance(settings, PartSpec) and "settings" in values:
        return values | {"settings": without_code_folders(values["settings"], settings.settings)}
    named = settings.named_code() if isinstance(settings, Method) else ()

    def shortened(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: shortened(item) for key, item in value.items()}
        return Path(value).name if isinstance(value, str) and value in named else value

    return shortened(values)
