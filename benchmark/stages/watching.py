"""Who is told how a training goes: its own files, W&B, TensorBoard, the user's loggers, and a sweep's trial."""

from collections.abc import Callable

from lightning.pytorch.loggers import Logger, TensorBoardLogger

from benchmark.stages.listening import LISTENER
from benchmark.stages.tasks import Train
from benchmark.store import Store, file_name
from benchmark.store.live import Live
from benchmark.system.wandb_client import run_name, subject_of
from benchmark.training.callbacks import Curve
from benchmark.training.loggers import CurveFile, Forwarding, LiveWandb
from methods.catalogue import find_class
from methods.facts import PartSpec
from zoomkit.errors import UserError


def loggers_for(task: Train, spec: PartSpec, store: Store, file: CurveFile) -> list[Logger]:
    loggers: list[Logger] = [file, *(find_class(each.name)(**each.args) for each in task.tracking.loggers)]
    if task.wandb:
        name = run_name(subject_of(task.title, task.method.title), task.wandb.group)
        loggers.append(LiveWandb(task.wandb, name, spec.public() | {"seed": task.seed}))
    if task.tracking.tensorboard:
        try:
            loggers.append(
                TensorBoardLogger(
                    store.out / "_tensorboard", file_name(task.title), task.key[:8], default_hp_metric=False
                )
            )
        except ModuleNotFoundError:
            raise UserError("tracking.tensorboard needs its package: run `pip install tensorboard`.") from None
    if listen := LISTENER.get():
        loggers.append(Forwarding(lambda point: listen(task.key, point)))
    return loggers


def reporting(task: Train, store: Store, steps: int) -> Callable[[Curve], None]:
    metric = task.validating.metric.name if task.validating else "psnr"

    def report(curve: Curve) -> None:
        Live(
            title=task.title,
            step=curve.step,
            steps=steps,
            loss=curve.latest.get("train/loss"),
            lr=curve.latest.get("train/lr"),
            steps_per_second=curve.steps_per_second,
            validation=curve.latest.get(f"validation/{metric}"),
            metric=metric,
            seconds_left=(steps - curve.step) / curve.steps_per_second,
        ).save(store, task.key)

    return report
