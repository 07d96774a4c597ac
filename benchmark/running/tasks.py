"""The stages of a plan. A task is plain data that any process can run; torch is imported only then."""

import os
import platform
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, ClassVar, Protocol

from benchmark.datasets.dataset import Maker
from benchmark.datasets.pairs import OK, PairRecord, save_pair
from benchmark.running.records import CostRecord, PartRecord, PredictionRecord, ScoreRecord
from benchmark.store import Store, key_of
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

    def done(self, store: Store) -> bool:
        raise NotImplementedError

    def run(self, store: Store, progress: Progress) -> None:
        resolve_name(self.implementation)(self, store, progress)


@dataclass(frozen=True)
class Prepare(Task):
    maker: Maker
    files: tuple[Path, ...]
    scale: int

    def done(self, store: Store) -> bool:
        record = store.read("pairs", self.key, PairRecord)
        if record is None or record.status != OK:
            return record is not None and record.settled
        return _has(store.folder("pairs", self.key), *record.files)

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

    recipe: Recipe
    part: str
    seed: int
    parts: dict[str, str]  # the keys of its ancestors, and last its own
    training: tuple[str, ...]
    validation: tuple[str, ...]
    starts_from: tuple[str, ...]
    needs: tuple[str, ...]
    patch: int | None  # None for given weights

    def done(self, store: Store) -> bool:
        record = store.read("parts", self.key, PartRecord)
        path = store.folder("parts", self.key) / "weights.pt"
        return record is not None and path.is_file() and store.digest(path, remember=False) == record.sha256


@dataclass(frozen=True)
class _Prediction(Task):
    def done(self, store: Store) -> bool:
        record = store.read("predictions", self.key, PredictionRecord)
        return record is not None and _has(store.folder("predictions", self.key), "prediction.npy")


@dataclass(frozen=True)
class Import(_Prediction):
    """A prediction that was made elsewhere."""

    implementation = "benchmark.running.exchange:take_in"

    file: Path
    pair: str
    scale: int
    parts: ClassVar[dict[str, str]] = {}
    needs: ClassVar[tuple[str, ...]] = ()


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

    def done(self, store: Store) -> bool:
        return super().done(store) and store.get("predictions", self.key, PredictionRecord).weights == self.weights(
            store
        )


@dataclass(frozen=True)
class Measure(Task):
    implementation = "benchmark.running.costs:measure"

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

    def missing(self, store: Store) -> dict[str, list[str]]:
        """The metrics that each prediction lacks."""
        lacking = {}
        for prediction, keys in self.records.items():
            made = store.read("predictions", prediction, PredictionRecord)
            scores = {metric: store.read("scores", key, ScoreRecord) for metric, key in keys.items()}
            lacking[prediction] = [m for m, s in scores.items() if not (made and s and s.weights == made.weights)]
        return {prediction: metrics for prediction, metrics in lacking.items() if metrics}


def machine() -> str:
    """Differs wherever timings would. It is a hash, since manifests name no host."""
    limits = [os.environ.get(name) for name in ("OMP_NUM_THREADS", "CUDA_VISIBLE_DEVICES")]
    return key_of(platform.node(), os.cpu_count(), limits, version("torch"))[:6]


def _has(folder: Path, *names: str) -> bool:
    return all((folder / name).is_file() for name in names)
