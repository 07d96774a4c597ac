"""The tasks that are ready to run. Each is plain data that any process can run, and torch is imported only then."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from pkgutil import resolve_name
from typing import ClassVar, NewType

from benchmark.datasets.dataset import PairBuilder
from benchmark.datasets.pairs import OK, PairRecord, is_whole, save_pair
from benchmark.scoring.catalogue import Metric
from benchmark.scoring.protocols import PROTOCOLS, Protocol
from benchmark.stages import replay
from benchmark.stages.planned import Planned, PlannedMethodTask, PlannedPrediction, PlannedScoring, PlannedTraining
from benchmark.store import Store, key_of, say_damaged
from benchmark.store.records import (
    CostRecord,
    Dependencies,
    KernelRecord,
    PartRecord,
    PredictionRecord,
    Replay,
    ScoreRecord,
)
from benchmark.system import libraries
from benchmark.system.machine import machine
from benchmark.terminal import Progress
from methods.provenance.loading import imported_by_us
from methods.provenance.scripts import as_its_own_program
from methods.provenance.state import restored
from methods.provenance.watching import watch
from zoomkit.errors import UserError
from zoomkit.imaging.alignment.geometry import Unaligned
from zoomkit.imaging.soundness import UnknownDepth

ResultKey = NewType("ResultKey", str)  # A task's key, then a key of its inputs and dependencies.
CHECKPOINT, BEST_WEIGHTS = "checkpoint.ckpt", "best.safetensors"


def result_key(task: str, inputs: str, dependencies: str) -> ResultKey:
    return ResultKey(f"{task}-{key_of(inputs, dependencies)[:12]}")


def task_key(result: str) -> str:
    return result.partition("-")[0]


@dataclass(frozen=True)
class Task(Planned):
    implementation: ClassVar[str]
    is_per_image: ClassVar[bool] = False  # There can be so many that their locks are not left behind.

    def done(self, store: Store) -> bool:
        raise NotImplementedError

    def run(self, store: Store, progress: Progress) -> None:
        resolve_name(self.implementation)(self, store, progress)

    def what_remains(self, store: Store) -> str:
        """After a failure, sentences that say where any unfinished work is and how to go on with it."""
        return ""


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


def is_usable(store: Store, pair: str) -> bool:
    record = store.read("pairs", pair, PairRecord)
    return record is not None and record.status == OK


@dataclass(frozen=True, kw_only=True)
class MethodTask(PlannedMethodTask, Task):
    replayer: ClassVar[str]

    inputs: str  # A key of what the earlier stages gave.
    stored_parts: dict[str, ResultKey]  # Where `parts` are in the store.
    weights: tuple[str, ...]  # The SHA-256 of each.

    def run(self, store: Store, progress: Progress) -> None:
        self.method.imports.load()
        with watch(), as_its_own_program(self.code.roots.main_repository):
            super().run(store, progress)

    def result_key(self, dependencies: str) -> ResultKey:
        return result_key(self.key, self.inputs, dependencies)

    def has_result(self, store: Store, key: ResultKey) -> bool:
        raise NotImplementedError

    def find(self, store: Store, editions: Mapping[str, Dependencies]) -> ResultKey | None:
        """Its result under any of these dependencies, which are those that show no change."""
        for name, then in editions.items():
            if then.replay and then.replayed_weights != self.weights:
                continue
            if self.has_result(store, key := self.result_key(name)) and self.replays_as(then, store):
                return key
        return None

    def replays_as(self, then: Dependencies, store: Store) -> bool:
        if not self.code.is_users:
            return True
        return then.replay is not None and replay.agrees(then.replay, self.replay(store), self.method.title)

    def replay(self, store: Store, repetition: int = 0) -> Replay:
        self.method.imports.load()
        if (key := (self.code.key, self.weights, repetition)) not in replay.taken:
            with as_its_own_program(self.code.roots.main_repository):
                replay.taken[key] = resolve_name(self.replayer)(self, store)
        return replay.taken[key]

    def replay_to_record(self, store: Store) -> Replay | None:
        """It must be taken before the real work, which may change what the user's modules hold."""
        return replay.if_repeatable(self.replay(store), self.replay(store, 1)) if self.code.is_users else None

    def save_dependencies(self, store: Store, used: Dependencies) -> str:
        """Returns the key of their record."""
        if recorded := self.replay_to_record(store):
            used = used.but(replay=recorded, replayed_weights=self.weights)
        return self.code.save(store, used)


@dataclass(frozen=True, kw_only=True)
class Train(PlannedTraining, MethodTask):
    implementation = "benchmark.stages.train:train"
    replayer = "benchmark.stages.replay.networks:replay_training"

    stored_others: dict[str, ResultKey] | None  # The other parts that validation needs, unless one has failed.

    def run(self, store: Store, progress: Progress) -> None:
        if self.devices > 1 and self.patch:
            resolve_name("benchmark.stages.distributed:train_distributed")(self, store)
            return
        self.method.imports.load()
        self.replay_to_record(store)
        with restored(imported_by_us):  # The next training must not depend on which others this process has done.
            super().run(store, progress)

    def has_result(self, store: Store, key: ResultKey) -> bool:
        return has_weights(store, key)

    def done(self, store: Store) -> bool:
        return self.find(store, self.code.current(store)) is not None

    def unfinished(self, store: Store, name: str = CHECKPOINT) -> list[Path]:
        """The files of this name that its interrupted or failed trainings left, by any code. The newest is first."""
        found = store.folder("parts", "").glob(f"{self.key}-*/{name}")
        return sorted(found, key=lambda path: path.stat().st_mtime_ns, reverse=True)

    def resumable(self, store: Store) -> tuple[Path, Dependencies] | None:
        """The checkpoint that today's code would have written, and what its training had loaded."""
        found = self._checkpoints(store, self.code.current(store))
        return next(((path, then) for path, then in found if self.replays_as(then, store)), None)

    def resumable_if_stale(self, store: Store) -> tuple[Path, Dependencies] | None:
        """The newest that any code wrote with these settings."""
        found = self._checkpoints(store, self.code.saved(store))
        return next(((path, then) for path, then in found if not self.code.changed_values(then.settings)), None)

    def _checkpoints(self, store: Store, editions: Mapping[str, Dependencies]) -> list[tuple[Path, Dependencies]]:
        by_folder = {str(self.result_key(name)): then for name, then in editions.items()}
        return [(path, by_folder[path.parent.name]) for path in self.unfinished(store) if path.parent.name in by_folder]

    def what_remains(self, store: Store) -> str:
        sentences = []
        for path in self.unfinished(store)[:1]:
            sentences.append(
                f"Its last sound checkpoint is {path}. The same command goes on from there, "
                f"and so it does after an edit of the code if you add --reuse-stale {self.method.name}."
            )
        for path in self.unfinished(store, BEST_WEIGHTS)[:1]:
            is_whole_model = "weights" in self.method.settings and not self.waits_for
            use = ": give them to a row as `weights` or `start_from`" if is_whole_model else ""
            sentences.append(f"Its best weights so far are {path}{use}.")
        return " ".join(sentences)


def has_weights(store: Store, key: str) -> bool:
    record, path = store.read("parts", key, PartRecord), store.folder("parts", key) / "weights.pt"
    if record and path.is_file() and store.digest(path, remember=False) != record.sha256:
        say_damaged(path)
        return False
    return record is not None and path.is_file()


@dataclass(frozen=True, kw_only=True)
class Predict(PlannedPrediction, MethodTask):
    implementation = "benchmark.stages.predicting.predict:predict"
    replayer = "benchmark.stages.replay.networks:replay_prediction"
    is_per_image = True

    at_once: "ScoreAtOnce | None" = None

    def has_result(self, store: Store, key: ResultKey) -> bool:
        """`clean` may since have freed the pixels."""
        return store.read("predictions", key, PredictionRecord) is not None

    def done(self, store: Store) -> bool:
        record = self.kept(store)
        return record is not None and not record.ran_out_of_memory

    def kept(self, store: Store) -> PredictionRecord | None:
        """Its record, if there is one with all that scoring needs."""
        key = self.find(store, self.code.current(store))
        return store.get("predictions", key, PredictionRecord) if key and _is_kept(store, key, self.at_once) else None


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
    return bool(record and record.seal and record.seal.holds(store.arrays("predictions", prediction), store))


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
    implementation = "benchmark.stages.cost.stage:measure"

    prediction: Predict
    output_sizes: tuple[tuple[int, int], ...]  # The widths and heights for which multiply-adds are counted.
    rivals: str = ""  # For a challenge, a key of all the rows whose times are compared.

    def run(self, store: Store, progress: Progress) -> None:
        self.prediction.method.imports.load()
        with as_its_own_program(self.prediction.code.roots.main_repository):
            super().run(store, progress)

    def done(self, store: Store) -> bool:
        record = store.read("costs", self.key, CostRecord)
        return record is not None and record.machine == machine()


@dataclass(frozen=True, kw_only=True)
class Score(PlannedScoring, Task):
    implementation = "benchmark.stages.score:score"
    is_per_image = True

    records: dict[str, dict[str, str]]  # The key of each score, by its prediction's key in the store and its metric.

    def done(self, store: Store) -> bool:
        return not self.missing(store)

    def missing(self, store: Store) -> dict[str, list[str]]:
        """The metrics that each prediction lacks."""
        lacking = {
            prediction: [metric for metric, key in keys.items() if not _is_scored(store, key)]
            for prediction, keys in self.records.items()
        }
        return {prediction: metrics for prediction, metrics in lacking.items() if metrics}


def _is_scored(store: Store, key: str) -> bool:
    record = store.read("scores", key, ScoreRecord)
    return record is not None and all(store.arrays("features", window).exists() for window in record.features)


@dataclass(frozen=True)
class ScoreAtOnce:
    """The scoring of a prediction that will not be kept, which its own task must therefore do."""

    tasks: tuple[PlannedScoring, ...]  # Each is planned for this prediction alone.
    score_key: Callable[[PredictionRecord, str, Protocol, str, Metric], str]

    def of(self, prediction: str, record: PredictionRecord) -> list[Score]:
        """The tasks, ready to run."""

        def records(task: PlannedScoring) -> dict[str, str]:
            (metrics,), protocol = task.predictions.values(), PROTOCOLS[task.protocol]
            return {
                name: self.score_key(record, task.pair, protocol, task.region, task.metrics[name]) for name in metrics
            }

        return [Score(**vars(task), records={prediction: records(task)}) for task in self.tasks]


@dataclass(frozen=True)
class FitKernels(Task):
    implementation = "benchmark.stages.kernels:fit_kernels"

    pair: str
    scale: int

    def done(self, store: Store) -> bool:
        return store.read("kernels", self.key, KernelRecord) is not None
