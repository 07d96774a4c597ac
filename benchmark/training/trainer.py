"""One Lightning fit, which goes on from its last checkpoint."""

import logging
import math
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import dataclass, field

import torch
from lightning import Callback, LightningModule, Trainer
from lightning.pytorch.loggers import Logger
from lightning.pytorch.plugins.environments import LightningEnvironment

from benchmark.system.signals import held_signals
from benchmark.terminal import say
from benchmark.training.batches import CropsModule
from benchmark.training.callbacks import (
    Curve,
    Diverged,
    SavedForSignal,
    SaveRegularly,
    SeededSteps,
    StopIfDiverged,
    TrainAfterValidation,
)
from benchmark.training.checkpoints import Keeper, numpy_allowed, steps_done
from benchmark.training.pieces import Splits, in_pieces, next_split
from benchmark.training.steering import ContinueOptimisers, MovingAverage, State, Validate, Validation
from benchmark.training.strategy import AveragedGradients
from methods.catalogue import find_class
from methods.facts import Training
from methods.inference import best_device
from methods.interface import Part
from zoomkit.nets.precision import float32_as_set, has_bfloat16, sped_up, true_float32

_VALIDATIONS = 4
# These are about the harness's own choices. Lightning's warnings about a user's module are shown.
_OUR_WARNINGS = (
    ".*does not have many workers",
    ".*resuming from a checkpoint that ended before the epoch ended",
    ".*but have no logger configured",
    ".*`isinstance.treespec, LeafSpec.` is deprecated",
    "You passed in a `val_dataloader` but have no `validation_step`",
    "GPU available but not used",
    "The `srun` command is available",
    ".*It is recommended to use `self.log.*sync_dist=True",
)


@dataclass(frozen=True)
class Fitting:
    data: CropsModule
    keeper: Keeper = field(default_factory=Keeper)
    seconds_between_checkpoints: float = math.inf
    pieces: int = 1  # Into which each step's images are split at first.
    validation: Validation | None = None
    loggers: Sequence[Logger] = ()
    report: Callable[[Curve], None] = lambda curve: None
    optimisers: list[dict] = field(default_factory=list)  # Of the training that this one continues.
    callbacks: Sequence[Callback] = ()  # They come after the user's.
    device: torch.device | None = None  # By default the best.
    # A signal that comes too late for a checkpoint is held until this closes, so that the weights can be stored first.
    until_stored: ExitStack | None = None


@dataclass(frozen=True)
class Fitted:
    weights: State  # Those to keep.
    curve: Curve
    kept_step: int | None  # If they were chosen on validation.
    pieces: int
    has_batch_norm: bool
    optimisers: list[dict]


class NeedsMorePieces(Exception):
    """One of several processes ran out of memory. The others wait for it in vain, so all must be started again."""

    def __init__(self, pieces: int) -> None:
        super().__init__(f"The GPU ran out of memory, so each step's images are now taken in {pieces} pieces.")
        self.pieces = pieces


def fit(part: LightningModule, fitting: Fitting) -> Fitted:
    """A signal takes effect once a checkpoint is saved. If the process outlives it, training goes on.

    If a GPU runs out of memory, the same images are taken in more pieces.
    """
    train, inner = fitting.data.training.train, part.inner() if isinstance(part, Part) else []
    if train.compile and not inner:
        say(f"{type(part).__name__} names no inner layers, so train.compile leaves it as it is.")
    pieces, first_weights = fitting.pieces, MovingAverage(None).weights(part)
    while True:
        with ExitStack() as holding:
            caught = holding.enter_context(held_signals())
            try:
                with (
                    _without_banners(),
                    _arithmetic(train, bool(inner)),
                    sped_up(inner, is_mixed(part, train), train.compile),
                    in_pieces(part, pieces, bool(train.clip)),
                ):
                    fitted = _fit_once(part, fitting, caught, pieces)
            except SavedForSignal:
                continue
            except torch.OutOfMemoryError as error:
                if not (more := next_split(fitting.data.training.images, pieces)):
                    raise
                if fitting.data.training.processes > 1:
                    raise NeedsMorePieces(more) from error
            else:
                if fitting.until_stored:
                    fitting.until_stored.push(holding.pop_all())
                return fitted
            finally:
                fitting.data.stop_loaders()
        say(str(NeedsMorePieces(more)))
        pieces = more
        part.load_state_dict(first_weights, strict=False)  # A checkpoint, if there is one, then replaces them.


def _arithmetic(train: Training, has_inner_layers: bool) -> AbstractContextManager[None]:
    """A part that names its inner layers has said that the rest need float32. Any other trains as it would in torch.

    Crops have one size, so it pays to let cuDNN time its algorithms, unless the user wants repeatable ones.
    """
    is_repeatable = torch.backends.cudnn.deterministic or torch.are_deterministic_algorithms_enabled()
    if train.precision == "float32" or has_inner_layers:
        return true_float32(deterministic=is_repeatable, benchmark=not is_repeatable)
    return float32_as_set(benchmark=not is_repeatable)


def is_mixed(part: LightningModule, train: Training) -> bool:
    return train.precision == "mixed" and isinstance(part, Part) and bool(part.inner()) and has_bfloat16(best_device())


@contextmanager
def _without_banners() -> Iterator[None]:
    for name in ("lightning.pytorch", "lightning.fabric"):
        logging.getLogger(name).setLevel(logging.WARNING)
    with warnings.catch_warnings():
        for message in _OUR_WARNINGS:
            warnings.filterwarnings("ignore", message)
        yield


def _fit_once(part: LightningModule, fitting: Fitting, caught: list[int], pieces: int) -> Fitted:
    crops, curve, checkpoint = fitting.data.training, Curve(fitting.report), fitting.keeper.checkpoint
    fitting.data.start = steps_done(checkpoint)
    validates = fitting.data.validation and type(part).validation_step is not LightningModule.validation_step
    average, splits = MovingAverage(crops.train.ema, crops.train.ema_warmup), Splits(pieces)
    validate = Validate(fitting.validation, crops.train.keep == "best", average, curve)
    trainer = Trainer(
        accelerator=(fitting.device or best_device()).type,
        devices=crops.processes,
        strategy="auto" if crops.processes == 1 else AveragedGradients(),
        use_distributed_sampler=False,  # Each process cuts its own share of every batch.
        plugins=[LightningEnvironment(), fitting.keeper],  # We start the processes, even under Slurm.
        max_epochs=1,
        gradient_clip_val=crops.train.clip if part.automatic_optimization else None,
        val_check_interval=len(crops) // _VALIDATIONS or len(crops),
        limit_val_batches=None if validates else 0,
        num_sanity_val_steps=0,
        callbacks=[
            curve,
            SeededSteps(crops.seed, crops.earlier_steps),
            TrainAfterValidation(),
            ContinueOptimisers(fitting.optimisers),
            *(find_class(each.name)(**each.args) for each in crops.train.callbacks),
            *fitting.callbacks,
            StopIfDiverged(curve, fitting.validation.steps if fitting.validation else ()),
            average,
            validate,
            splits,
            SaveRegularly(fitting.seconds_between_checkpoints, caught),  # It comes last, to save what the others did.
        ],
        logger=list(fitting.loggers) or False,
        log_every_n_steps=0,  # `Curve` decides what is logged, and when.
        enable_checkpointing=False,
        enable_progress_bar=False,
        enable_model_summary=False,
    )
    try:
        resumed = checkpoint if fitting.data.start else None
        with numpy_allowed():
            trainer.fit(part, datamodule=fitting.data, ckpt_path=resumed, weights_only=True)
    except Exception as error:
        if validate.best and not isinstance(error, SavedForSignal):
            fitting.keeper.save_best(validate.best["weights"])
        elif curve.step == len(crops) and not isinstance(error, Diverged):  # Only a hook of the end has failed.
            fitting.keeper.save_best(average.weights(part))
        raise
    last = average.weights(part)  # It lacks whatever only training needed, such as a critic.
    weights = {name: validate.best["weights"][name].cpu() for name in last} if validate.best else last
    optimisers = [_moments(optimiser, part) for optimiser in trainer.optimizers]
    return Fitted(weights, curve, validate.best.get("step"), splits.most_pieces, splits.has_batch_norm, optimisers)


def _moments(optimiser: torch.optim.Optimizer, part: LightningModule) -> dict:
    """Those of a critic that is not kept would be of no use to a new one."""
    is_kept = not set(part.parameters()).isdisjoint(optimiser.param_groups[0]["params"])
    return {"kind": type(optimiser).__name__, "state": optimiser.state_dict()["state"] if is_kept else {}}
