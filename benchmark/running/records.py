"""What each stage leaves in the store."""

from typing import Any

from benchmark.store import Record
from zoomkit.settings import Domain, Settings


class Failure(Record):
    kind: str  # safe to publish, whereas a message may hold a path
    message: str
    mistake: str = ""  # what the user is told, if the fault is in their input


class PartRecord(Record):
    spec: dict[str, Any]
    seed: int
    parameters: int
    sha256: str  # of weights.pt
    pairs: tuple[str, ...]  # the keys of the pairs that training really read
    seconds: float
    device: str
    mixed_precision: bool
    curve: tuple[dict[str, float], ...]


class FindingsRecord(Settings):
    """What a method found out about one input."""

    seconds: dict[str, float] = {}
    pictures: dict[str, str] = {}  # title -> PNG file
    curves: dict[str, list[float]] = {}
    axes: tuple[str, str] = ("", "")


class PredictionRecord(Record):
    domain: Domain
    sha256: str  # of the pixels
    weights: tuple[str, ...] = ()  # the SHA-256 of each part that made it
    tile: int
    seconds: float
    findings: FindingsRecord = FindingsRecord()


class CostRecord(Record):
    parameters: int
    multiply_adds: int
    seconds: float
    peak_bytes: int
    size: tuple[int, int]  # of the input
    machine: str
    device: str


class ScoreRecord(Record):
    prediction: str
    sha256: str  # of the pixels that were scored
    metric: str
    protocol: str
    protocol_version: int
    protocol_fingerprint: str
    coverage: float
    values: tuple[float, ...]  # one for each window of the protocol
    reason: str = ""  # why there are none: the metric is not defined for this image
