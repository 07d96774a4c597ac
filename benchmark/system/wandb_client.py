"""Starting W&B runs that tell nothing of the machine, and whose failure stops nothing."""

import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from benchmark.terminal import say

_SETTINGS = {
    # No host, user, path, command line or git state goes into a run.
    "host": "zoombench",
    "console": "off",
    "silent": True,
    "save_code": False,
    "disable_code": True,
    "disable_git": True,
    "disable_job_creation": True,
    "x_disable_meta": True,
    "x_save_requirements": False,
    "finish_timeout_raises": True,
}
# By default the client waits for a lost server for ever. Training must not wait long: what it missed is sent later.
_SECONDS_TO_START, _SECONDS_AFTER_RESULTS, _SECONDS_IN_TRAINING = 90, 600, 20


def agent_sweep() -> str | None:
    return os.environ.get("WANDB_SWEEP_ID")


@dataclass(frozen=True)
class Destination:
    out: Path
    mode: str
    group: str
    project: str | None = None
    entity: str | None = None
    tags: tuple[str, ...] = ()
    system_metrics: bool = False

    def settings(self, in_training: bool = False) -> dict[str, Any]:
        is_unmonitored = not (in_training and self.system_metrics)
        monitor = {"x_disable_stats": is_unmonitored, "x_disable_machine_info": is_unmonitored}
        waits = {"init_timeout": _SECONDS_TO_START, "finish_timeout": _SECONDS_AFTER_RESULTS}
        if in_training:
            waits = dict.fromkeys(("finish_timeout", "init_timeout"), _SECONDS_IN_TRAINING)
        return {"mode": self.mode, **_SETTINGS, **monitor, **waits}

    def start(
        self, name: str, job_type: str, config: dict[str, Any], run_id: str = "", in_training: bool = False
    ) -> Any:
        """Online, a run with an ID goes on where the server's copy ends."""
        os.environ.setdefault("WANDB_ERROR_REPORTING", "false")
        import wandb

        naming: dict[str, Any] = {"group": self.group, "job_type": job_type, "name": name[:128], "tags": self.tags}
        if not agent_sweep():
            naming |= {"project": self.project or os.environ.get("WANDB_PROJECT") or "zoombench", "entity": self.entity}
        if run_id and self.mode == "online":
            naming |= {"id": run_id, "resume": "allow"}
        settings = wandb.Settings.model_validate(self.settings(in_training))
        return wandb.init(dir=self.out, settings=settings, config=config, **naming)

    @contextmanager
    def sparing_results(
        self, remedy: str = "The results are safe: run the same command to log them."
    ) -> Iterator[None]:
        """An outage is said, and stops nothing."""
        # Tables and artifacts wait here for `wandb sync`, and not in a home folder that a copy would leave behind.
        staging = {} if "WANDB_DATA_DIR" in os.environ else {"WANDB_DATA_DIR": str(self.out.absolute() / "wandb")}
        os.environ.update(staging)
        try:
            yield
        except Exception as error:
            say(f"W&B logging stopped ({error}). {remedy}")
        finally:
            for name in staging:
                del os.environ[name]


@contextmanager
def service() -> Iterator[None]:
    """Ends the client's background process on leaving."""
    try:
        yield
    finally:
        import wandb

        wandb.teardown()


def log_curve(run: Any, points: Iterable[Mapping[str, float]]) -> None:
    """Points arrive in order, so whatever a resumed run lacks is at its end."""
    first = run.step
    for point in (point for point in points if point["step"] >= first):
        run.log({name: value for name, value in point.items() if name != "step"}, step=int(point["step"]))
