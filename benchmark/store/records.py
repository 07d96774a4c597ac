"""What each stage leaves in the store."""

from typing import Any

from pydantic import BaseModel, ConfigDict

from benchmark.store import Record, Result
from benchmark.store.seals import Seal
from zoomkit.imaging.picture import Sensor
from zoomkit.settings import Domain, Settings


class Failure(Record):
    kind: str  # safe to publish, whereas a message may hold a path
    message: str
    mistake: str = ""  # what the user is told, if the fault is in their input
    stops_run: bool = False
    own_lines: str = ""  # The part of the traceback that is in the method's code.


class Replay(Record):
    """What a user's code gave on a small fixed example."""

    numbers: dict[str, tuple[float, ...]] = {}  # A few for each thing that was looked at, such as its gradients.
    arithmetic: str = ""  # A key of the processor and libraries, if they repeat themselves exactly.
    failure: str = ""  # Why there are no numbers.


class Dependencies(Record):
    """What a method's task used, with the digests at the time. A result is reused only while they all hold."""

    code: dict[str, str]  # By "file" or "file: definition".
    modules: tuple[str, ...]  # The user's, as seen from the method's folder.
    loaded_by_name: tuple[str, ...]  # Those of them that no import statement names.
    files: dict[str, str]  # As seen from the method's folder, if they are near it.
    working_files: dict[str, str]  # Opened by a relative path, and so seen from the working folder.
    settings: dict[str, Any]  # Defaults included, and with each file's digest for its path.
    settings_class: str
    given: str = ""  # A key of any weights that a training starts from, and of the validation that chooses its own.
    replay: Replay | None = None  # Only the user's code has one.
    replayed_weights: tuple[str, ...] = ()  # The SHA-256 of each stored part that it loaded.


class MethodRecord(Record):
    """A row's method with its paths, which manifests leave out."""

    reference: str
    settings: dict[str, Any]


class Origin(Settings):
    builder: str
    version: int
    files: dict[str, str]  # The SHA-256 for each file's URI, which can spell any name.


class Origins(Record):
    """What some pairs were made from, by which `clean` tells that they are outdated."""

    pairs: dict[str, Origin]


class KernelRecord(Result):
    errors: dict[str, float]  # The mean over planes, by ISP stage.
    kernels: dict[str, list[list[float]]]  # At the blue sites: of blue, or once demosaiced of the interpolated red.


class TrainingRecord(BaseModel):
    """A part's `train` settings. Those that no reader needs by name are kept as they were written."""

    model_config = ConfigDict(frozen=True, extra="allow")

    steps: int
    ema: float | None = None
    keep: str = "last"


class SpecRecord(BaseModel):
    """What a part was asked to be, with files' names for their paths."""

    model_config = ConfigDict(frozen=True, extra="allow")

    implementation: str
    scale: int
    train: TrainingRecord | None  # None for given weights.
    pairs: str
    settings: dict[str, Any]


class PartRecord(Result):
    spec: SpecRecord
    seed: int
    parameters: int
    sha256: str  # of weights.pt
    pairs: tuple[str, ...]  # the keys of the pairs that training really read
    seconds: float
    device: str
    mixed_precision: bool
    curve: tuple[dict[str, float], ...]
    dependencies: str = ""  # The key of their record, if its code was recorded.
    parents: tuple[str, ...] = ()  # The SHA-256 of each part that it started from.
    run_id: str = ""  # Of its W&B run.
    kept_step: int | None = None  # With `keep: best`.
    pieces: int = 1  # Into which each step's images were split.
    has_batch_norm: bool = False
    departures: tuple[str, ...] = ()  # Those that only its weights show.
    arguments: dict[str, Any] = {}  # With which a user's network was built, its defaults included.
    earlier_steps: int = 0  # Of the trainings that it continues.
    earlier_pairs: tuple[str, ...] = ()  # Sketches of the pairs that those read.


class FindingsRecord(Settings):
    """What a method found out about one input."""

    seconds: dict[str, float] = {}
    pictures: dict[str, str] = {}  # title -> PNG file
    curves: dict[str, list[float]] = {}
    axes: tuple[str, str] = ("", "")
    notes: dict[str, str] = {}
    output_pixels: dict[str, int] = {}


class PredictionRecord(Result):
    domain: Domain
    sha256: str  # of the pixels
    weights: tuple[str, ...] = ()  # the SHA-256 of each part that made it
    tile: int
    seconds: float
    findings: FindingsRecord = FindingsRecord()
    dependencies: str = ""
    sensor: Sensor | None = None  # By which RAW pixels are rendered.
    tiling_error: float = 0  # How far two tilings differ, where they should not.
    is_blended: bool = False
    ran_out_of_memory: bool = False  # Whether smaller tiles were used than were asked for, and gave other pixels.
    seal: Seal | None = None  # Of its file, if it was kept whole.
    is_only_cropped: bool = False  # Past the budget for predictions, only its scores and a crop were kept.


class CropRecord(Record):
    """What figures show of a prediction that was not kept."""

    png: str  # In Base64.


class OutputCost(Settings):
    """What was counted for one size of output."""

    size: tuple[int, int]  # Its width and height.
    multiply_adds: int
    uncounted: tuple[str, ...] = ()


class ChallengeCost(Settings):
    """What NTIRE's challenges on efficiency ask for."""

    flops: int
    activations: int
    uncounted: tuple[str, ...] = ()
    seconds: float
    size: tuple[int, int]  # The height and width of the input that was timed.
    rivals: str  # A key of all the rows that were timed together.


class CostRecord(Result):
    parameters: int
    multiply_adds: int
    seconds: float
    peak_bytes: int
    size: tuple[int, int]  # of the input
    machine: str
    device: str
    uncounted: tuple[str, ...] = ()  # Operations whose multiply-adds are missing from the count.
    outputs: tuple[OutputCost, ...] = ()
    challenge: ChallengeCost | None = None

    def for_output(self, size: tuple[int, int]) -> OutputCost | None:
        return next((output for output in self.outputs if output.size == size), None)


class ScoreRecord(Result):
    prediction: str  # The first that had these pixels.
    pair: str = ""
    sha256: str  # of the pixels that were scored
    metric: str
    protocol: str
    protocol_version: int
    protocol_fingerprint: str
    coverage: float
    values: tuple[float, ...]  # one for each window of the protocol
    features: tuple[str, ...] = ()  # In their place for a metric of a whole set, the keys of the stored features.
    reason: str = ""  # why there are none: the metric is not defined for this image
