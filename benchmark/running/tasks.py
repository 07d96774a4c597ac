"""The stages of a plan. A task is plain data that any process can run; torch is imported only then."""

from dataclasses import dataclass
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, ClassVar, Protocol

import numpy as np

from benchmark.datasets.dataset import Maker
from benchmark.datasets.pairs import OK, PairRecord, save_pair
from benchmark.running.machine import machine
from benchmark.running.records import CostRecord, PartRecord, PredictionRecord, ScoreRecord
from benchmark.store import Stage, Store, say_damaged
from methods.catalogue import find_method
from methods.facts import Method
from zoomkit.errors import UserError
from zoomkit.imaging.alignment.geometry import Unaligned
from zoomkit.settings import Domain


class Progress(Protocol):
    def __call__(self, done: int, total: int) -> None: ...


@dataclass(frozen=True)
class Recipe:
    """A method in a form that another process can rebuild."""

    reference: str
    settings: dict[str, Any]
    scale: int

    def load(self) -> Method:
        return find_method(self.reference).model_validate(self.settings)


@dataclass(frozen=True)
class Task:
    key: str
    title: str
    implementation: ClassVar[str]
    stage: ClassVar[Stage]  # where its record goes

    @property
    def supplied(self) -> bool:
        """Whether it takes in a user's file, so that a mistake there stops the run."""
        return False

    def results(self) -> tuple[tuple[Stage, str], ...]:
        return ((self.stage, self.key),)

    def done(self, store: Store) -> bool:
        raise NotImplementedError

    def run(self, store: Store, progress: Progress) -> None:
        resolve_name(self.implementation)(self, store, progress)


@dataclass(frozen=True)
class Prepare(Task):
    stage = "pairs"

    maker: Maker
    files: tuple[Path, ...]
    scale: int

    def done(self, store: Store) -> bool:
        record = store.read("pairs", self.key, PairRecord)
        if record is None or record.status != OK:
            return record is not None and record.settled
        return _whole(store.folder("pairs", self.key), *record.files)

    def run(self, store: Store, progress: Progress) -> None:
        try:
            save_pair(store, self.key, self.maker.make(self.files, self.scale))
        except Unaligned as error:
            store.write("pairs", self.key, PairRecord(status=str(error), zoom=error.zoom))
        except UserError as error:
            status = str(error)
            for index, file in enumerate(self.files):
                status = status.replace(str(file), f"<file {index}>")
            store.write("pairs", self.key, PairRecord(status=status, settled=False))


@dataclass(frozen=True)
class Train(Task):
    implementation = "benchmark.running.training:train"
    stage = "parts"

    recipe: Recipe
    part: str
    seed: int
    parts: dict[str, str]  # the keys of its ancestors, and last its own
    training: tuple[str, ...]
    validation: tuple[str, ...]
    needs: tuple[str, ...]
    patch: int | None  # None for given weights
    devices: int = 1
    checkpoint_seconds: float = 60

    @property
    def supplied(self) -> bool:
        return self.patch is None and len(self.parts) == 1

    def run(self, store: Store, progress: Progress) -> None:
        if self.devices > 1 and self.patch:
            resolve_name("benchmark.running.distributed:train_distributed")(self, store)
        else:
            super().run(store, progress)

    def done(self, store: Store) -> bool:
        record = store.read("parts", self.key, PartRecord)
        path = store.folder("parts", self.key) / "weights.pt"
        if record and path.is_file() and store.digest(path, remember=False) != record.sha256:
            say_damaged(path)
            return False
        return record is not None and path.is_file()


@dataclass(frozen=True)
class _Prediction(Task):
    stage = "predictions"

    def recorded(self, store: Store) -> bool:
        """Whether it was made, though `clean` may since have freed its pixels."""
        return store.read("predictions", self.key, PredictionRecord) is not None

    def done(self, store: Store) -> bool:
        return self.recorded(store) and _whole(store.folder("predictions", self.key), "prediction.npy")


@dataclass(frozen=True)
class Import(_Prediction):
    """A prediction that was made elsewhere."""

    implementation = "benchmark.running.exchange:take_in"

    file: Path
    pair: str
    scale: int
    parts: ClassVar[dict[str, str]] = {}
    needs: ClassVar[tuple[str, ...]] = ()

    @property
    def supplied(self) -> bool:
        return True


@dataclass(frozen=True)
class Predict(_Prediction):
    implementation = "benchmark.running.predicting:predict"

    recipe: Recipe
    data: Domain
    seed: int
    parts: dict[str, str]
    pair: str
    tile: int
    needs: tuple[str, ...]

    def weights(self, store: Store) -> tuple[str, ...]:
        """Training again may give other weights under the same key, as on a GPU."""
        return tuple(
            record.sha256 if (record := store.read("parts", key, PartRecord)) else "" for key in self.parts.values()
        )

    def recorded(self, store: Store) -> bool:
        record = store.read("predictions", self.key, PredictionRecord)
        return record is not None and record.weights == self.weights(store)


@dataclass(frozen=True)
class Measure(Task):
    implementation = "benchmark.running.costs:measure"
    stage = "costs"

    prediction: Predict

    def done(self, store: Store) -> bool:
        record = store.read("costs", self.key, CostRecord)
        return record is not None and record.machine == machine()


@dataclass(frozen=True)
class Score(Task):
    """Every prediction of one target, so that the target is rendered and analysed once."""

    implementation = "benchmark.running.scoring:score"

    pair: str
    scale: int
    protocol: str
    region: str
    records: dict[str, dict[str, str]]  # prediction key -> metric -> score key

    def done(self, store: Store) -> bool:
        return not self.missing(store)

    def results(self) -> tuple[tuple[Stage, str], ...]:
        return tuple(("scores", key) for keys in self.records.values() for key in keys.values())

    def missing(self, store: Store) -> dict[str, list[str]]:
        """The metrics that each prediction lacks."""
        lacking = {}
        for prediction, keys in self.records.items():
            made = store.read("predictions", prediction, PredictionRecord)
            scores = {metric: store.read("scores", key, ScoreRecord) for metric, key in keys.items()}
            lacking[prediction] = [m for m, s in scores.items() if not (made and s and s.sha256 == made.sha256)]
        return {prediction: metrics for prediction, metrics in lacking.items() if metrics}


def _whole(folder: Path, *names: str) -> bool:
    """Whether these arrays are there, to their last byte."""
    for path in (folder / name for name in names):
        try:
            np.load(path, mmap_mode="r")
        except FileNotFoundError:
            return False
        except (ValueError, EOFError):
            say_damaged(path)
            return False
    return True
