"""What a pack says of itself, in `pack.json`."""

import hashlib
from pathlib import Path, PureWindowsPath
from typing import Annotated

from pydantic import AfterValidator, Field

from benchmark.config.style import TableStyle
from benchmark.results.manifest import Manifest
from benchmark.running.data import Data
from benchmark.store import Record, read_values
from zoomkit.errors import UserError
from zoomkit.settings import Settings

FILE = "pack.json"
EXPERIMENT = "experiment.yaml"
RESULTS = "results"
RUN = f"{RESULTS}/run.json"  # The run's manifest, from which the scores and tables are made.
SCORES = f"{RESULTS}/scores.csv"
FOLDERS = ("code", "files", "weights", RESULTS)
CODE = (".py", ".pyc", ".so", ".pyd")
DATA = "data"  # The experiment looks in this folder for data that has no name in the catalogue.


def _inside(place: str) -> str:
    path = PureWindowsPath(place)  # It takes both kinds of slash.
    if path.anchor or ".." in path.parts:
        raise ValueError(f"{place} lies outside the pack")
    return place


Place = Annotated[str, AfterValidator(_inside)]


class PackedRow(Settings):
    name: str  # As "method/variant" in the packed scores.
    label: str
    train_data: str = ""  # In a transfer, each training set's models are a row of the pack's experiment.
    runs_as: str = ""  # Its name in that experiment. It has none if it cannot be measured again.
    fits_each_image: bool = False
    note: str  # Where its weights are, or why it cannot be measured again.


class PackedDataset(Settings):
    name: str  # As in the packed scores.
    scored: dict[str, tuple[str, ...]]  # The SHA-256 of each scored pair's files, by the pair's name and scale.
    others: tuple[str, ...]  # Those of the files for training and validation.

    @property
    def digests(self) -> set[str]:
        return {digest for digests in self.scored.values() for digest in digests}


class Pack(Record):
    experiment: str
    profile: str
    rows: Annotated[tuple[PackedRow, ...], Field(min_length=1)]
    datasets: tuple[PackedDataset, ...]
    versions: dict[str, str]
    hardware: str
    tables_by: str  # A digest of our code that wrote the tables.
    styles: dict[str, TableStyle] = {}  # Of the tables for a paper, by their files' names.
    python_path: tuple[Place, ...] = ()  # For code that is named as `module:Class`.
    files: dict[Place, str] = {}  # The SHA-256 of every other file.

    @property
    def code(self) -> list[str]:
        """Python imports from an archive on its path too."""
        return [place for place in self.files if place.lower().endswith(CODE) or place in self.python_path]


def hashes_of(data: Data, split: str) -> tuple[PackedDataset, ...]:
    datasets = []
    for dataset in data.datasets:
        scored = {f"{own.name} x{own.scale}": data.digests[own] for own in dataset.sources if own.split == split}
        others = {digest for own in dataset.sources if own.split != split for digest in data.digests[own]}
        datasets.append(PackedDataset(name=dataset.title, scored=scored, others=tuple(sorted(others))))
    return tuple(datasets)


def read_pack(folder: Path) -> Pack:
    try:
        return Pack.model_validate(read_values(folder / FILE))
    except (FileNotFoundError, NotADirectoryError, ValueError):
        raise UserError(f"{folder / FILE} is missing or damaged: name the folder that `pack` wrote.") from None


def read_run(folder: Path) -> Manifest:
    try:
        return Manifest.model_validate(read_values(folder / RUN))
    except ValueError:
        raise UserError(f"the pack's {RUN} is damaged: ask for the pack again.") from None


def fingerprint_of(folder: Path) -> str:
    """Whoever changes a file must change its hash in the listing, and so changes this."""
    return hashlib.sha256((folder / FILE).read_bytes().replace(b"\r\n", b"\n")).hexdigest()[:32]
