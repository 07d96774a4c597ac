"""Training one part."""

import math
import shutil
from contextlib import ExitStack, suppress
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import safetensors.torch
import torch
from lightning import LightningModule
from lightning.pytorch.callbacks import LambdaCallback

from benchmark.datasets.pairs import StoredPair
from benchmark.stages.cost.parameters import count_parameters
from benchmark.stages.distributed import Rank
from benchmark.stages.listening import LISTENER
from benchmark.stages.memory import pieces_that_fit, step_memory
from benchmark.stages.parts import load_parts, seed_of, start_part, take_earlier_rows_weights
from benchmark.stages.planned import EARLIER_ROW
from benchmark.stages.seen import note_seen, seen_by
from benchmark.stages.tasks import BEST_WEIGHTS, CHECKPOINT, Train, is_usable
from benchmark.stages.validate import plan_validation
from benchmark.stages.watching import loggers_for, reporting
from benchmark.store import Store, atomic
from benchmark.store.live import CURVES, SEEN_PAIRS
from benchmark.store.records import PartRecord, SpecRecord
from benchmark.system.machine import cores, processor
from benchmark.system.scratch import ScratchFile
from benchmark.terminal import Progress, say
from benchmark.training.batches import Batches, CropsModule
from benchmark.training.checkpoints import Keeper, save_tensors
from benchmark.training.crops import Crops, training_area
from benchmark.training.loggers import CurveFile
from benchmark.training.renderings import Renderings, render_into
from benchmark.training.seen import first_pairs
from benchmark.training.trainer import Fitted, Fitting, fit, is_mixed
from methods.exported import Start
from methods.facts import PartSpec
from methods.inference import best_device
from methods.interface import Part
from zoomkit.errors import UserError
from zoomkit.imaging.images import write_png
from zoomkit.nets.checkpoints import State
from zoomkit.seeds import seeded
from zoomkit.settings import without_folders

OPTIMISERS = "optimisers.pt"
_VALIDATION_BATCHES = 8
# No code has this among its digests, so only `--reuse-stale` finds a part that two codes have trained.
_BEGUN_BY_OTHER_CODE = {"the code that took its first steps": "unknown"}


class _Place(Keeper):
    """Where a training's files go. That follows what it has loaded, which may grow as it runs."""

    def __init__(self, task: Train, store: Store) -> None:
        super().__init__()
        self.task, self.store = task, store
        resumed = task.resumable(store)
        stale = task.resumable_if_stale(store) if task.may_be_stale and not resumed else None
        begun = resumed or stale
        self.checkpoint = begun[0] if begun else None
        self._earlier = begun[1] if begun else None
        self._is_stale = stale is not None

    def save_dependencies(self) -> str:
        used = self.task.code.used(self._earlier)
        if self._is_stale:
            used = used.but(code=used.code | _BEGUN_BY_OTHER_CODE)
        return self.task.save_dependencies(self.store, used)

    def _folder(self) -> Path:
        return self.store.folder("parts", self.task.result_key(self.save_dependencies()))

    def save_checkpoint(self, checkpoint: dict[str, Any], path: Any, storage_options: Any = None) -> None:
        if path:
            save_tensors(checkpoint, Path(path))
            return
        path = self._folder() / CHECKPOINT
        save_tensors(checkpoint, path)
        if path != self.checkpoint:
            self.remove_replaced()
        self.checkpoint = path

    def save_best(self, weights: State) -> None:
        with atomic(self._folder() / BEST_WEIGHTS) as scratch:
            scratch.write_bytes(safetensors.torch.save({name: value.contiguous() for name, value in weights.items()}))

    def remove_replaced(self) -> None:
        """Only for one that a later checkpoint, or the finished weights, have replaced."""
        if self.checkpoint:
            self.checkpoint.unlink(missing_ok=True)
            with suppress(OSError):  # It stays if it holds any weights.
                self.checkpoint.parent.rmdir()


def train(task: Train, store: Store, progress: Progress, rank: Rank | None = None) -> LightningModule:
    with ExitStack() as ending:
        part = _train(task, store, progress, rank or Rank(ending.enter_context(ScratchFile())), ending)
        if rank:  # If one ended of a signal that it holds, the first would be stopped before it had stored the weights.
            torch.distributed.barrier()
    return part


def _train(task: Train, store: Store, progress: Progress, rank: Rank, ending: ExitStack) -> LightningModule:
    task.replay_to_record(store)
    specs, place = task.method.parts(), _Place(task, store)
    spec, parents = specs[task.part], load_parts(store, specs, task.stored_parts)
    pairs, curves = _large_enough(store, task.training, spec), CurveFile(store.folder("live", task.key) / CURVES)
    resolve_name(spec.implementation)  # Importing it may draw random numbers, so that comes before the seed.
    with seeded(seed_of(spec, task.seed)):
        part = start_part(spec, parents)
        take_earlier_rows_weights(part, store, task.stored_parts)
        training = list(pairs.values())
        fitted = _fit(part, task, store, place, training, curves, progress, rank, ending) if spec.train else None
    if rank.number:
        return part
    weights = fitted.weights if fitted else {name: tensor.cpu() for name, tensor in part.state_dict().items()}
    dependencies, start = place.save_dependencies(), _start_of(task, store)
    folder = store.folder("parts", key := task.result_key(dependencies))
    save_tensors(weights, folder / "weights.pt")
    record = PartRecord(
        spec=SpecRecord.model_validate(spec.public()),
        seed=task.seed,
        parameters=count_parameters(part, spec, task.method.load()),
        sha256=store.digest(folder / "weights.pt", remember=False),
        pairs=tuple(pairs),
        seconds=0,
        device=hardware() if task.devices == 1 else f"{hardware()}, {task.devices} processes",
        mixed_precision=bool(spec.train and is_mixed(part, spec.train)),
        curve=(),
        dependencies=dependencies,
        parents=task.weights,
        versions=task.code.versions(),
        departures=part.found_departures if isinstance(part, Part) else (),
        arguments=without_folders(part.found_arguments) if isinstance(part, Part) else {},
        earlier_steps=start.steps.get(task.part, 0) if start else 0,
        earlier_pairs=start.pairs if start else (),
    )
    if fitted:
        part.load_state_dict(weights)
        save_tensors({"optimisers": fitted.optimisers}, folder / OPTIMISERS)
        record = record.but(curve=tuple(curves.read()), seconds=fitted.curve.seconds, run_id=fitted.curve.run_id)
        pieces = fitted.pieces * task.devices
        record = record.but(kept_step=fitted.kept_step, pieces=pieces, has_batch_norm=fitted.has_batch_norm)
        curves.path.replace(folder / CURVES)
    note_seen(store, key, record.pairs, task.validation, start.chosen_on if start else ())
    if spec.degradation:
        with atomic(folder / SEEN_PAIRS) as scratch:
            write_png(
                scratch,
                first_pairs(Crops(training, spec, seed_of(spec, task.seed), 1, earlier_steps=record.earlier_steps)),
            )
    store.write("parts", key, record)
    place.remove_replaced()
    shutil.rmtree(curves.path.parent, ignore_errors=True)
    return part


def _start_of(task: Train, store: Store) -> Start | None:
    """Returns what its first weights have been through, which includes the training of an earlier row."""
    if not (key := task.stored_parts.get(EARLIER_ROW)):
        return task.method.start
    record = store.get("parts", key, PartRecord)
    assert record.spec.train is not None
    seen = seen_by(store, key, record)
    chosen_on = (*seen.chosen_earlier, *(seen.validation if record.kept_step else ()))
    steps = {task.part: record.earlier_steps + record.spec.train.steps}
    return Start("", "", steps=steps, pairs=record.earlier_pairs, chosen_on=chosen_on)


def _fit(
    part: LightningModule,
    task: Train,
    store: Store,
    place: _Place,
    pairs: list[StoredPair],
    curves: CurveFile,
    progress: Progress,
    rank: Rank,
    ending: ExitStack,
) -> Fitted:
    spec, start = task.method.parts()[task.part], _start_of(task, store)
    assert spec.train is not None
    if not pairs:
        raise UserError(f"no training input, with its views, is {spec.train.patch} pixels a side: lower --train.patch.")
    earlier_steps = start.steps.get(task.part, 0) if start else 0
    crops = Crops(pairs, spec, seed_of(spec, task.seed), spec.train.steps, rank.number, task.devices, earlier_steps)
    pieces = max(_first_split(part, crops), rank.least_pieces)
    held_out = list(_large_enough(store, task.validation, spec).values())
    one_piece = spec.but(train=spec.train.but(batch=spec.train.batch * spec.train.accumulate // pieces, accumulate=1))
    checks = Crops(held_out, one_piece, 0, min(_VALIDATION_BATCHES, spec.train.steps)) if held_out else None
    ending.callback(crops.release)  # Lightning's objects outlive a training, and would keep its pictures in memory.
    crops.renderings = _rendered_ahead(crops, rank)
    continues_a_run = crops.earlier_steps and EARLIER_ROW not in task.parts
    fitting = Fitting(
        CropsModule(crops, checks, task.loaders),
        place,
        task.checkpoint_seconds,
        pieces,
        plan_validation(task, store, spec.train, is_heard=LISTENER.get() is not None),
        loggers_for(task, spec, store, curves),
        reporting(task, store, spec.train.steps),
        _earlier_optimisers(spec.exported[0], task.title) if spec.exported and continues_a_run else [],
        [
            LambdaCallback(
                on_train_batch_end=lambda trainer, part, outputs, batch, index: progress(index + 1, len(crops))
            )
        ],
        until_stored=ending,
    )
    return fit(part, fitting)


def _rendered_ahead(crops: Crops, rank: Rank) -> Renderings:
    """The first process renders for them all."""
    places = [render_into(rank.scratch, crops.worth_rendering()) if rank.number == 0 else {}]
    if crops.processes > 1:
        torch.distributed.broadcast_object_list(places)
    return Renderings(rank.scratch, places[0])


def _earlier_optimisers(weights: Path, title: str) -> list[dict]:
    if not weights.with_name(OPTIMISERS).exists():
        say(f"{title} starts with a new optimiser, because the run that it continues kept none.")
        return []
    return torch.load(weights.with_name(OPTIMISERS), "cpu", weights_only=True)["optimisers"]


def _first_split(part: LightningModule, crops: Crops) -> int:
    """Into how many pieces a step's images go: as the user asked, or more if the GPU has no room."""
    if (free := free_gpu_memory()) is None:
        return crops.train.accumulate
    pieces = pieces_that_fit(step_memory(part, Batches(crops)[0]), crops.images, crops.train.accumulate, free)
    if crops.processes > 1:  # They must take the same number, or their reductions would not match.
        most = torch.tensor(pieces, device=best_device())
        torch.distributed.all_reduce(most, torch.distributed.ReduceOp.MAX)
        pieces = int(most)
    if pieces > crops.train.accumulate and crops.rank == 0:
        say(f"A step's {crops.images} images do not fit this GPU, so they are taken in {pieces} pieces.")
    return pieces


def free_gpu_memory() -> int | None:
    if best_device().type != "cuda":
        return None
    torch.cuda.empty_cache()
    return torch.cuda.mem_get_info()[0]


def _large_enough(store: Store, keys: tuple[str, ...], spec: PartSpec) -> dict[str, StoredPair]:
    pairs = {key: StoredPair(store, key, among=len(keys)) for key in keys if is_usable(store, key)}
    patch = spec.train.patch if spec.train else math.inf
    return {key: pair for key, pair in pairs.items() if min(training_area(pair.record, spec).shape) >= patch}


def hardware() -> str:
    return torch.cuda.get_device_name() if best_device().type == "cuda" else f"{processor()}, {cores()} cores"
