"""Where a training's curves go as it runs."""

import json
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from lightning.pytorch.loggers import Logger

from benchmark.store import write_text
from benchmark.store.live import read_curve
from benchmark.system.wandb_client import Destination, finish, log_curve
from benchmark.system.wandb_session import service

Point = dict[str, float]  # What was logged at one step, with that `step`.


class CurveLogger(Logger):
    """A logger that takes the harness's points, which it has all of again when a training resumes."""

    name, version = "curve", 0

    def begin(self, run_id: str, earlier: Sequence[Point]) -> None:
        """Called before the first step, with the points up to the checkpoint."""

    def add(self, point: Point) -> None:
        raise NotImplementedError

    def show(self, pictures: Mapping[str, np.ndarray], step: int) -> None:
        """Validation crops, as uint8 (H, W, 3) by caption."""

    def log_metrics(self, metrics: Mapping[str, float], step: int | None = None) -> None:
        if "epoch" not in metrics:  # Lightning's own calls have that, and repeat what the points hold.
            self.add({"step": step or 0, **metrics})

    def log_hyperparams(self, params: Any, *arguments: Any, **options: Any) -> None:
        """The part's record has its settings."""


class CurveFile(CurveLogger):
    """One line of JSON for each point."""

    def __init__(self, path: Path) -> None:
        super().__init__()
        self.path = path

    def begin(self, run_id: str, earlier: Sequence[Point]) -> None:
        write_text(self.path, "".join(f"{json.dumps(point)}\n" for point in earlier))

    def add(self, point: Point) -> None:
        with self.path.open("a", encoding="utf-8") as file:
            file.write(f"{json.dumps(point)}\n")

    def read(self) -> list[Point]:
        return read_curve(self.path)


class LiveWandb(CurveLogger):
    """After a failure it falls silent. The end of the run sends whatever the server lacks."""

    _LATER = "Training goes on, and what is missed is sent later."

    def __init__(self, destination: Destination, title: str, config: dict[str, Any]) -> None:
        super().__init__()
        self.destination, self.title, self.config = destination, title, config
        self.run: Any = None
        self._is_sending = False

    def begin(self, run_id: str, earlier: Sequence[Point]) -> None:
        with self.destination.sparing_results(self._LATER):
            self.run = self.destination.start(self.title, "train", self.config, run_id, in_training=True)
            log_curve(self.run, earlier)
            self._is_sending = True

    def add(self, point: Point) -> None:
        self._send(lambda run: log_curve(run, [point]))

    def show(self, pictures: Mapping[str, np.ndarray], step: int) -> None:
        import wandb

        images = (wandb.Image(picture, caption=caption) for caption, picture in pictures.items())
        self._send(lambda run: step >= run.step and run.log({"validation/pictures": list(images)}, step=step))

    def _send(self, log: Callable[[Any], object]) -> None:
        if self._is_sending:
            self._is_sending = False
            with self.destination.sparing_results(self._LATER):
                log(self.run)
                self._is_sending = True

    def finalize(self, status: str) -> None:
        run, self.run, self._is_sending = self.run, None, False
        with self.destination.sparing_results(self._LATER), service():
            if run:
                finish(run, has_failed=status != "success")


class Forwarding(CurveLogger):
    def __init__(self, listen: Callable[[Point], None]) -> None:
        super().__init__()
        self.listen = listen

    def begin(self, run_id: str, earlier: Sequence[Point]) -> None:
        for point in earlier:
            self.listen(point)

    def add(self, point: Point) -> None:
        self.listen(point)
