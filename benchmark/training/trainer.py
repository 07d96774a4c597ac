"""One Lightning fit, which goes on from its last checkpoint."""

import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from lightning import LightningModule, Trainer
from lightning.pytorch.plugins.environments import LightningEnvironment

from benchmark.system.signals import held_signals
from benchmark.terminal import Progress
from benchmark.training.callbacks import Curve, ReportProgress, SavedForSignal, SaveRegularly, SeededSteps
from benchmark.training.checkpoints import Keeper, KeptCheckpoints, steps_done
from benchmark.training.crops import CropsModule
from methods.facts import Training
from methods.inference import best_device
from methods.interface import Part
from zoomkit.nets.precision import has_bfloat16, sped_up

_VALIDATIONS = 4
# These are about the harness's own choices. Lightning's warnings about a user's module are shown.
_OUR_WARNINGS = (
    ".*does not have many workers",
    ".*resuming from a checkpoint that ended before the epoch ended",
    ".*but have no logger configured",
    ".*`isinstance.treespec, LeafSpec.` is deprecated",
    "You passed in a `val_dataloader` but have no `validation_step`",
    "The `srun` command is available",
    ".*It is recommended to use `self.log.*sync_dist=True",
)


@dataclass(frozen=True)
class Fitting:
    data: CropsModule
    keeper: Keeper
    seconds_between_checkpoints: float
    progress: Progress


def fit(part: LightningModule, fitting: Fitting) -> Curve:
    """A signal takes effect once a checkpoint is saved. If the process outlives it, training goes on."""
    train, inner = fitting.data.training.train, part.inner() if isinstance(part, Part) else []
    while True:
        with held_signals() as caught, _without_banners(), sped_up(inner, is_mixed(part, train), train.compile):
            try:
                return _fit_once(part, fitting, caught)
            except SavedForSignal:
                continue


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


def _fit_once(part: LightningModule, fitting: Fitting, caught: list[int]) -> Curve:
    crops, curve, checkpoint = fitting.data.training, Curve(), fitting.keeper.checkpoint
    fitting.data.start = steps_done(checkpoint)
    validates = fitting.data.validation and type(part).validation_step is not LightningModule.validation_step
    trainer = Trainer(
        accelerator=best_device().type,
        devices=crops.processes,
        strategy="auto" if crops.processes == 1 else "ddp_find_unused_parameters_true",
        use_distributed_sampler=False,  # Each process cuts its own share of every batch.
        plugins=[LightningEnvironment(), KeptCheckpoints(fitting.keeper)],  # We start the processes, even under Slurm.
        max_epochs=1,
        gradient_clip_val=crops.train.clip,
        val_check_interval=len(crops) // _VALIDATIONS or len(crops),
        limit_val_batches=None if validates else 0,
        num_sanity_val_steps=0,
        callbacks=[
            curve,
            SeededSteps(crops.seed),
            ReportProgress(fitting.progress),
            SaveRegularly(fitting.seconds_between_checkpoints, caught),
        ],
        logger=False,
        enable_checkpointing=False,
        enable_progress_bar=False,
        enable_model_summary=False,
    )
    trainer.fit(part, datamodule=fitting.data, ckpt_path=checkpoint if fitting.data.start else None, weights_only=True)
    return curve
