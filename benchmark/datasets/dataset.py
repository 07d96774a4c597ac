"""A dataset as found on disk: which files make which pairs. No pixels are read yet."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, ClassVar, Literal

from pydantic import Field

from benchmark.datasets.listing import FileIndex
from benchmark.datasets.pairs import Pair
from zoomkit.settings import Domain, Settings

Split = Literal["train", "validation", "test"]
TrainingPairs = Annotated[int, Field(ge=1, le=20_000)]


class PairBuilder(Settings):
    """A way to turn files into a pair. Its kind, settings and version go into the pair's key."""

    kind: ClassVar[str]  # It never changes, since it decides the order of training pairs and the boards' fingerprints.
    version: ClassVar[int] = 1  # Raise it whenever the same files would give other pairs.

    @property
    def has_target(self) -> bool:
        return True

    def make(self, files: tuple[Path, ...], scale: int) -> Pair:
        raise NotImplementedError


@dataclass(frozen=True, eq=False)
class Source:
    """Where one pair comes from. Each is equal only to itself, since comparing many would be slow."""

    name: str
    scene: str
    sensor: str
    split: Split
    scale: int
    files: tuple[Path, ...]
    builder: PairBuilder


@dataclass(frozen=True)
class FileCount:
    """What became of a dataset's pictures."""

    used: int
    found: int
    unused: dict[str, str]  # Those that were passed over, each with the reason. Faulty ones are the dataset's problems.


@dataclass(frozen=True)
class Dataset:
    name: str
    layout: str
    domain: Domain
    simulated: bool
    split_origin: str
    sources: list[Source]
    notes: list[str] = field(default_factory=list)
    problems: dict[str, str] = field(default_factory=dict)  # files that give no pair, and why
    files: FileCount | None = None  # None for the built-in photographs.
    index: FileIndex = field(default_factory=FileIndex, compare=False)
    advice: str = ""  # How to have the files read otherwise, where they may well be something else.
    scales: tuple[int, ...] = ()  # those that its files are fixed to, if they are
    renderable: bool = True
    tele: bool = False  # whether its pairs keep their tele views
    has_targets: bool = True
    cross_sensor_only: bool = False  # In a transfer, each sensor's test pairs train the models for the other sensors.

    def refusal(self, *domains: Domain) -> str:
        """Why a method with these domains cannot use this data, or nothing if it can."""
        if "raw" in domains and self.domain == "rgb":
            return "the method needs RAW, and the data is RGB"
        if "rgb" in domains and not self.renderable:
            return "the method needs RGB, and the data has no colour facts to render it with"
        return ""

    @property
    def regions(self) -> tuple[str, ...]:
        """The tele view shows the answer for the overlap, so that is scored apart."""
        return ("outside", "inside", "all") if self.tele and self.has_targets else ("all",)

    @property
    def title(self) -> str:
        """The name in every output."""
        return f"{self.name} (simulated)" if self.simulated else self.name

    def select(self, split: Split, scale: int) -> list[Source]:
        return [source for source in self.sources if (source.split, source.scale) == (split, scale)]
