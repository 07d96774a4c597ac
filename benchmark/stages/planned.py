"""What a plan asks for. A planned task names the tasks that it needs, and cannot run until their results are known."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from benchmark.config.experiment import Tracking
from benchmark.scoring.catalogue import Metric
from benchmark.stages.dependencies import Code, Imports
from benchmark.system.wandb_client import Destination
from methods.catalogue import find_method
from methods.exported import Start, parts_of
from methods.facts import Method, PartSpec
from zoomkit.settings import Domain

EARLIER_ROW = "the earlier row"  # Among a training's `parts`, the network that `start_from_row` names.


@dataclass(frozen=True)
class MethodAtScale:
    """A method in a form that another process can rebuild."""

    name: str  # As `--reuse-stale` takes it.
    title: str
    reference: str
    settings: dict[str, Any]
    scale: int
    imports: Imports
    exported: Path | None = None  # The file from `export` that has all its weights.
    start: Start | None = None

    def load(self) -> Method:
        return find_method(self.reference).model_validate(self.settings)

    def parts(self) -> dict[str, PartSpec]:
        return parts_of(self.load(), self.scale, self.exported, self.start)


@dataclass(frozen=True)
class Planned:
    key: str
    title: str

    @property
    def supplied(self) -> bool:
        """Whether it takes in a user's file, so that a mistake there stops the run."""
        return False


@dataclass(frozen=True, kw_only=True)
class PlannedMethodTask(Planned):
    """It runs a method's code. Its key says what is asked for, and each state of that code gives its own result."""

    method: MethodAtScale
    code: Code
    seed: int
    needs: tuple[str, ...]  # Pretrained backbones.
    parts: dict[str, str]  # The task keys of the parts that it loads, with parents before their children.


@dataclass(frozen=True)
class ValidationPair:
    key: str
    name: str
    protocol: str
    region: str


@dataclass(frozen=True)
class Validating:
    """How a part is scored as it trains: as one row's method, with that row's other parts."""

    pairs: tuple[ValidationPair, ...]
    metric: Metric  # It chooses the best weights. PSNR and SSIM are logged too.
    tile: int | None
    others: dict[str, str]  # The task keys of those parts, which are trained first.


@dataclass(frozen=True, kw_only=True)
class PlannedTraining(PlannedMethodTask):
    part: str
    training: tuple[str, ...]  # The keys of its pairs, of which some may turn out to be unusable.
    validation: tuple[str, ...]
    patch: int | None  # None for given weights.
    devices: int
    loaders: int | None  # For each device. By default they follow what its batches cost.
    checkpoint_seconds: float
    validating: Validating | None
    tracking: Tracking
    wandb: Destination | None  # If it is to be logged as it happens.
    may_be_stale: bool  # Whether `--reuse-stale` covers it.

    @property
    def waits_for(self) -> list[str]:
        return [*self.parts.values(), *(self.validating.others.values() if self.validating else ())]

    @property
    def supplied(self) -> bool:
        return self.patch is None and not self.parts


@dataclass(frozen=True, kw_only=True)
class PlannedPrediction(PlannedMethodTask):
    data: Domain
    pair: str
    tile: int | None


@dataclass(frozen=True)
class PlannedScoring(Planned):
    """Every prediction of one target, so that the target is rendered and analysed once."""

    pair: str
    scale: int
    protocol: str
    region: str
    predictions: dict[str, tuple[str, ...]] = field(default_factory=dict)  # The metrics, by each one's task key.
    metrics: dict[str, Metric] = field(default_factory=dict)  # Those same metrics, by name.
