"""Files as they are found on disk, and the datasets that a track makes of them. No pixels are read yet."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal

from pydantic import Field

from benchmark.datasets.captures import Capture
from benchmark.datasets.listing import FileIndex
from benchmark.datasets.pairs import Pair
from methods.facts import Paper
from zoomkit.imaging.phases import RawGeometry
from zoomkit.settings import Domain, Settings

Split = Literal["train", "validation", "test"]
TrainingPairs = Annotated[int, Field(ge=1, le=20_000)]


class PairBuilder(Settings):
    """A way to turn files into a pair. Its kind, settings and version go into the pair's key."""

    kind: ClassVar[str]  # It never changes, since it decides the order of training pairs and the boards' fingerprints.
    version: ClassVar[int] = 1  # Raise it whenever the same files would give other pairs.
    # At version 1, this stands for the version in the keys. A builder whose pairs users have stored must keep its own.
    first_version_key: ClassVar[str | int] = 1

    @property
    def has_target(self) -> bool:
        return True

    def make(self, files: tuple[Path, ...], scale: int) -> Pair:
        raise NotImplementedError


@dataclass(frozen=True)
class Candidate:
    """Files that a layout takes for one pair."""

    name: str
    scene: str
    sensor: str
    capture: Capture
    scale: int | None = None  # With None it serves any scale.
    split: Split | None = None  # This is what its folders say. A split file may say otherwise.
    columns: tuple[tuple[str, str], ...] = ()  # What else its list says of it, by column. Only tables read these.


@dataclass(frozen=True, eq=False)
class Source:
    """Where one pair comes from. Each is equal only to itself, since comparing many would be slow."""

    name: str
    scene: str
    sensor: str
    split: Split
    scale: int
    capture: Capture
    builder: PairBuilder

    @property
    def files(self) -> tuple[Path, ...]:
        return self.capture.files


@dataclass(frozen=True)
class FileCount:
    """What became of a dataset's pictures."""

    used: int
    found: int
    unused: dict[str, str]  # Those that were passed over, each with the reason. Faulty ones are the dataset's problems.


@dataclass(frozen=True, kw_only=True)
class Collection:
    """What one `--data` holds, whichever track will use it."""

    name: str
    layout: str
    domain: Domain
    simulated: bool
    candidates: list[Candidate]
    splits: dict[str, Split]  # By scene.
    split_origin: str
    notes: list[str] = field(default_factory=list)
    problems: dict[str, str] = field(default_factory=dict)  # The files that give no pair, each with the reason.
    files: FileCount | None = None  # None for the built-in photographs.
    index: FileIndex = field(default_factory=FileIndex, compare=False)
    advice: str = ""  # How to have the files read otherwise, where they may well be something else.
    scales: tuple[int, ...] = ()  # Those that its files are fixed to, if they are.
    renderable: bool = True
    usual_protocol: str = ""  # That under which papers score it, if it was given by name.
    citation: Paper | str = ""  # The same.
    bits: int | None = None  # The depth of its files, if the user gave it.
    largest_side: float = math.inf  # No picture in it is known to be larger.

    def holds_only(self, *kinds: type[Capture]) -> bool:
        return all(isinstance(candidate.capture, kinds) for candidate in self.candidates)

    def count(self, split: Split) -> int:
        return sum(self.splits[candidate.scene] == split for candidate in self.candidates)

    def at(self, scales: Sequence[int]) -> Iterator[tuple[Candidate, int]]:
        """Yields each candidate at each of these scales that it serves."""
        for scale in scales:
            yield from ((candidate, scale) for candidate in self.candidates if candidate.scale in (None, scale))

    def source(
        self, candidate: Candidate, scale: int, builder: PairBuilder, name: str = "", sensor: str = "", draw: int = 0
    ) -> Source:
        """Several training pairs may be drawn from the same files. All but the first are named by their `draw`."""
        name, scene = (name or candidate.name) + (f"~{draw}" if draw else ""), candidate.scene
        return Source(name, scene, sensor or candidate.sensor, self.splits[scene], scale, candidate.capture, builder)

    def dataset(self, sources: list[Source], **changes: Any) -> "Dataset":
        return Dataset(sources=sources, **(vars(self) | changes))


@dataclass(frozen=True, kw_only=True)
class Dataset(Collection):
    sources: list[Source]
    views: tuple[str, ...] = ()  # The names of those that come with each input.
    regions: tuple[str, ...] = ("all",)  # The names of those that are scored.
    has_targets: bool = True
    degradation: str = ""  # The title of the one that made its inputs, if any did.
    raw_geometry: RawGeometry = "bayer"
    target_lens: str = ""  # Its deviation, if the targets are photographs that were passed through one.
    cross_sensor_only: bool = False  # In a transfer, each sensor's test pairs train the models for the other sensors.

    def refusal(self, *domains: Domain, views: Sequence[str] = ()) -> str:
        """Why a method with these domains and views cannot use this data, or nothing if it can."""
        if lacking := [name for name in views if name not in self.views]:
            return f"the method needs a {lacking[0]} view, and the data has none"
        if "raw" in domains and self.domain == "rgb":
            return "the method needs RAW, and the data is RGB"
        if "rgb" in domains and not self.renderable:
            return "the method needs RGB, and the data has no colour facts to render it with"
        return ""

    @property
    def title(self) -> str:
        """The name in every output."""
        if self.degradation:
            return f"{self.name} ({self.degradation})"
        return f"{self.name} (simulated)" if self.simulated else self.name

    def select(self, split: Split, scale: int) -> list[Source]:
        return [source for source in self.sources if (source.split, source.scale) == (split, scale)]
