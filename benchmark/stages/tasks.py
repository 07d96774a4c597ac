"""The stages of a plan. A task is plain data that any process can run; torch is imported only then."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, ClassVar

from benchmark.config.experiment import Tracking
from benchmark.datasets.dataset import PairBuilder
from benchmark.datasets.pairs import OK, PairRecord, is_whole, save_pair
from benchmark.scoring.catalogue import Metric
from benchmark.scoring.protocols import PROTOCOLS, Protocol
from benchmark.stages.dependencies import Code
from benchmark.store import Store, key_of, say_damaged
from benchmark.store.arrays import StoredArray
from benchmark.store.records import CostRecord, KernelRecord, PartRecord, PredictionRecord, ScoreRecord
from benchmark.system import libraries
from benchmark.system.machine import machine
from benchmark.system.wandb_client import Destination
from benchmark.terminal import Progress
from methods.catalogue import find_method
from methods.exported import Start, parts_of
from methods.facts import Method, PartSpec
from methods.provenance.watching import watch
from zoomkit.errors import UserError
from zoomkit.imaging.alignment.geometry import Unaligned
from zoomkit.imaging.soundness import UnknownDepth
from zoomkit.settings import Domain


@dataclass(frozen=True)
class MethodAtScale:
    """A method in a form that another process can rebuild."""

    reference: str
    settings: dict[str, Any]
    scale: int
    exported: Path | None = None  # The file from `export` that has all its weights.
    start: Start | None = None

    def load(self) -> Method:
        return find_method(self.reference).model_validate(self.settings)

    def parts(self) -> dict[str, PartSpec]:
        return parts_of(self.load(), self.scale, self.exported, self.start)


@dataclass(frozen=True)
class Task:
    key: str
    title: str
    implementation: ClassVar[str]
    is_per_image: ClassVar[bool] = False  # There can be so many that their locks are not left behind.

    @property
    def supplied(self) -> bool:
        """Whether it takes in a user's file, so that a mistake there stops the run."""
        return False

    def done(self, store: Store) -> bool:
        raise NotImplementedError

    def run(self, store: Store, progress: Progress) -> None:
        resolve_name(self.implementation)(self, store, progress)


@dataclass(frozen=True)
class Prepare(Task):
    is_per_image = True

    builder: PairBuilder
    files: tuple[Path, ...]
    scale: int

    def done(self, store: Store) -> bool:
        record = store.read("pairs", self.key, PairRecord)
        if record is None or record.status != OK:
            return record is not None and record.settled
        return is_whole(store, self.key, record)

    def run(self, store: Store, progress: Progress) -> None:
        try:
            save_pair(store, self.key, self.builder.make(self.files, self.scale), libraries.versions(libraries.IMAGING))
        except Unaligned as error:
            store.write("pairs", self.key, PairRecord(status=str(error), zoom=error.zoom))
        except UserError as error:
            status = str(error)
            for index, file in enumerate(self.files):
                status = status.replace(str(file), f"<file {index}>")
            record = PairRecord(status=status, settled=False, has_unknown_depth=isinstance(error, UnknownDepth))
            store.write("pairs", self.key, record)


@dataclass(frozen=True, kw_only=True)
class MethodTask(Task):
    """It runs a method's code. Its key says what is asked for, and each state of that code gives its own result."""

    method: MethodAtScale
    code: Code
    seed: int
    needs: tuple[str, ...]  # Pretrained backbones.
    parts: dict[str, str]  # The task keys of the parts that it loads, with parents before their children.
    # These are filled in once the earlier stages are done.
    inputs: str = ""  # A key of what they gave.
    stored_parts: dict[str, str] = field(default_factory=dict)  # The keys of `parts` in the store.
    weights: tuple[str, ...] = ()  # The SHA-256 of each.

    def result_key(self, dependencies: str) -> str:
        return f"{self.key}-{key_of(self.inputs, dependencies)[:12]}"

    def run(self, store: Store, progress: Progress) -> None:
        with watch():
            super().run(store, progress)


def task_key(result_key: str) -> str:
    return result_key.partition("-")[0]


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
    stored_others: dict[str, str] | None = None  # Their keys in the store, once they all exist.


@dataclass(frozen=True, kw_only=True)
class Train(MethodTask):
    implementation = "benchmark.stages.train:train"

    part: str
    training: tuple[str, ...]
    validation: tuple[str, ...]
    patch: int | None  # None for given weights.
    devices: int = 1
    checkpoint_seconds: float = 60
    validating: Validating | None = None
    tracking: Tracking = field(default_factory=Tracking)
    wandb: Destination | None = None  # If it is to be logged as it happens.

    @property
    def waits_for(self) -> list[str]:
        return [*self.parts.values(), *(self.validating.others.values() if self.validating else ())]

    @property
    def supplied(self) -> bool:
        return self.patch is None and not self.parts

    def run(self, store: Store, progress: Progress) -> None:
        if self.devices > 1 and self.patch:
            resolve_name("benchmark.stages.distributed:train_distributed")(self, store)
        else:
            super().run(store, progress)

    def find(self, store: Store, dependencies: Iterable[str]) -> str | None:
        """The key of its weights under any of these dependencies."""
        return next((key for key in map(self.result_key, dependencies) if has_weights(store, key)), None)

    def done(self, store: Store) -> bool:
        return self.find(store, self.code.current(store)) is not None


def has_weights(store: Store, key: str) -> bool:
    record, path = store.read("parts", key, PartRecord), store.folder("parts", key) / "weights.pt"
    if record and path.is_file() and store.digest(path, remember=False) != record.sha256:
        say_damaged(path)
        return False
    return record is not None and path.is_file()


@dataclass(frozen=True, kw_only=True)
class Predict(MethodTask):
    implementation = "benchmark.stages.predict:predict"
    is_per_image = True

    data: Domain
    pair: str
    tile: int | None
    at_once: "ScoreAtOnce | None" = None

    def find(self, store: Store, dependencies: Iterable[str]) -> str | None:
        """The key of its record under any of these dependencies. `clean` may since have freed the pixels."""
        keys = map(self.result_key, dependencies)
        return next((key for key in keys if store.read("predictions", key, PredictionRecord)), None)

    def done(self, store: Store) -> bool:
        key = self.find(store, self.code.current(store))
        return key is not None and _is_kept(store, key, self.at_once)


@dataclass(frozen=True)
class Import(Task):
    """A prediction that was made elsewhere."""

    implementation = "benchmark.stages.external:take_in"
    is_per_image = True

    file: Path
    pair: str
    scale: int
    at_once: "ScoreAtOnce | None" = None

    @property
    def supplied(self) -> bool:
        return True

    def done(self, store: Store) -> bool:
        return _is_kept(store, self.key, self.at_once)


def has_pixels(store: Store, prediction: str) -> bool:
    record = store.read("predictions", prediction, PredictionRecord)
    if record is None or record.is_only_cropped:
        return False
    if record.stored_bytes:
        return store.has_arrays("predictions", prediction, record.stored_bytes)
    return pixels_of(store, prediction, record).is_whole()


def pixels_of(store: Store, prediction: str, record: PredictionRecord) -> StoredArray:
    if record.stored_bytes:
        return StoredArray(store.arrays("predictions", prediction))
    return StoredArray(store.folder("predictions", prediction) / "prediction.npy")


def _is_kept(store: Store, prediction: str, at_once: "ScoreAtOnce | None") -> bool:
    if has_pixels(store, prediction):
        return True
    record = store.read("predictions", prediction, PredictionRecord)
    return bool(
        at_once
        and record
        and record.is_only_cropped
        and all(task.done(store) for task in at_once.of(prediction, record))
    )


@dataclass(frozen=True)
class Measure(Task):
    implementation = "benchmark.stages.cost:measure"

    prediction: Predict

    def done(self, store: Store) -> bool:
        record = store.read("costs", self.key, CostRecord)
        return record is not None and record.machine == machine()


@dataclass(frozen=True)
class Score(Task):
    """Every prediction of one target, so that the target is rendered and analysed once."""

    implementation = "benchmark.stages.score:score"
    is_per_image = True

    pair: str
    scale: int
    protocol: str
    region: str
    predictions: dict[str, tuple[str, ...]] = field(default_factory=dict)  # The metrics, by each one's task key.
    metrics: dict[str, Metric] = field(default_factory=dict)  # Those same metrics, by name.
    # The key of each score, by its prediction's key in the store and its metric. Filled in once predictions exist.
    records: dict[str, dict[str, str]] = field(default_factory=dict)

    def done(self, store: Store) -> bool:
        return not self.missing(store)

    def missing(self, store: Store) -> dict[str, list[str]]:
        """The metrics that each prediction lacks."""
        lacking = {
            prediction: [metric for metric, key in keys.items() if store.read("scores", key, ScoreRecord) is None]
            for prediction, keys in self.records.items()
        }
        return {prediction: metrics for prediction, metrics in lacking.items() if metrics}


@dataclass(frozen=True)
class ScoreAtOnce:
    """The scoring of a prediction that will not be kept, which its own task must therefore do."""

    tasks: tuple[Score, ...]  # Each is planned for this prediction alone.
    score_key: Callable[[PredictionRecord, str, Protocol, str, Metric], str]

    def of(self, prediction: str, record: PredictionRecord) -> list[Score]:
        """The tasks, ready to run."""

        def records(task: Score) -> dict[str, str]:
            (metrics,), protocol = task.predictions.values(), PROTOCOLS[task.protocol]
            return {
                name: self.score_key(record, task.pair, protocol, task.region, task.metrics[name]) for name in metrics
            }

        return [replace(task, records={prediction: records(task)}) for task in self.tasks]


@dataclass(frozen=True)
class FitKernels(Task):
    implementation = "benchmark.stages.kernels:fit_kernels"

    pair: str
    scale: int

    def done(self, store: Store) -> bool:
        return store.read("kernels", self.key, KernelRecord) is not None
