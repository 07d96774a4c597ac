"""Starting W&B runs that tell nothing of the machine, and whose failure stops nothing."""

import os
import shlex
import shutil
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from tempfile import gettempdir
from typing import Any

from benchmark.store.folders import is_writable
from benchmark.system.wandb_session import (
    agent_sweep,
    apart_from_other_runs,
    join_session,
    service_folder,
    with_variables,
)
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
    "symlink": False,
    "finish_timeout_raises": True,
    # Otherwise a run that the user has open would be returned in place of ours, or in a notebook be finished.
    "reinit": "create_new",
}
# By default the client waits for a lost server for ever. Training must not wait long: what it missed is sent later.
_SECONDS_TO_START, _SECONDS_AFTER_RESULTS, _SECONDS_IN_TRAINING = 90, 600, 20
_LONGEST_NAME = 128
LOG_AGAIN = "The results are safe: run the same command to log them."


def run_name(subject: str, origin: str) -> str:
    """A long subject is cut short, so that the origin still tells it from its namesakes."""
    ending = f", {origin[-_LONGEST_NAME // 2 :]}"
    return subject[: _LONGEST_NAME - len(ending)] + ending


def subject_of(title: str, method_title: str) -> str:
    """A part's or a row's title begins with its method, which for `module` and its like does not tell the network."""
    has_it = title.lower().startswith((f"{method_title.lower()} ", f"{method_title.lower()}/"))
    return title if has_it else f"{method_title}: {title}"


@dataclass(frozen=True)
class Destination:
    out: Path
    mode: str
    group: str
    project: str | None = None
    entity: str | None = None
    tags: tuple[str, ...] = ()
    system_metrics: bool = False

    @property
    def seconds_to_start(self) -> float:
        return _SECONDS_TO_START

    def settings(self, in_training: bool, is_resumed: bool) -> dict[str, Any]:
        is_unmonitored = not (in_training and self.system_metrics)
        monitor = {"x_disable_stats": is_unmonitored, "x_disable_machine_info": is_unmonitored}
        waits = {
            # The server refuses the ID of a deleted run, and the client then tries until its time is up.
            "init_timeout": _SECONDS_IN_TRAINING if in_training or is_resumed else self.seconds_to_start,
            "finish_timeout": _SECONDS_IN_TRAINING if in_training else _SECONDS_AFTER_RESULTS,
        }
        return {"mode": self.mode, **_SETTINGS, **monitor, **waits}

    def start(
        self, name: str, job_type: str, config: dict[str, Any], run_id: str = "", in_training: bool = False
    ) -> Any:
        """Online, a run with an ID goes on where the server's copy ends. Only a trial is the run of a sweep's agent."""
        import wandb

        join_session()
        naming: dict[str, Any] = {"group": self.group, "job_type": job_type, "name": name, "tags": self.tags}
        is_agents = job_type == "trial" and agent_sweep() is not None
        if not is_agents:
            naming |= {"project": self.project or os.environ.get("WANDB_PROJECT") or "zoombench", "entity": self.entity}
        if is_resumed := bool(run_id) and self.mode == "online":
            naming |= {"id": run_id, "resume": "allow"}
        settings = wandb.Settings.model_validate(self.settings(in_training, is_resumed))
        with nullcontext() if is_agents else apart_from_other_runs():
            return wandb.init(dir=self.out, settings=settings, config=config, **naming)

    @contextmanager
    def sparing_results(self, remedy: str = LOG_AGAIN) -> Iterator[None]:
        """An outage is said, and stops nothing."""
        # Tables and artifacts wait here for `wandb sync`, and not in a home folder that a copy would leave behind.
        try:
            with with_variables(WANDB_DATA_DIR=str(_absolute(self.out) / "wandb")):
                yield
        except Exception as error:
            say(f"W&B logging stopped ({error}). {remedy}")

    def how_to_upload(self) -> str:
        out = _absolute(self.out)
        place = "" if out.parent == Path.cwd() else f" in {out.parent}"
        return f"upload them with `wandb sync {shlex.quote(out.name)}/wandb/offline-run-*`{place}"


def _absolute(path: Path | str) -> Path:
    """Links stay as they are, so that the output folder keeps the name that the user knows it by."""
    return Path(os.path.abspath(path))  # noqa: PTH100


def finish(run: Any, has_failed: bool = False) -> None:
    """The client's own logs name this machine's folders, so they are kept only if it raises."""
    logs, outbox = Path(run.dir).with_name("logs"), _outbox(run)[0]
    try:
        run.finish(exit_code=int(has_failed))
    finally:
        shutil.rmtree(outbox, ignore_errors=True)
    shutil.rmtree(logs, ignore_errors=True)


def _outbox(run: Any) -> tuple[Path, Path]:
    """Returns the folder in which an online run's artifacts wait, and the path to it that the client is given."""
    name, folder = f".wandb-{run.id}", service_folder()
    if folder and is_writable(folder):
        return folder / name, Path(name)
    return Path(gettempdir(), name), Path(gettempdir(), name)


def log_artifact(run: Any, artifact: Any) -> None:
    """An artifact tells the server the path from which each file was sent, so that path must name nothing private."""
    for entry in artifact.manifest.entries.values():
        staged = Path(entry.local_path)
        if run.offline:
            entry.local_path = staged.relative_to(_absolute(run.settings.root_dir).parent).as_posix()
        else:
            outbox, path = _outbox(run)
            outbox.mkdir(mode=0o700, exist_ok=True)
            shutil.move(staged, outbox)
            entry.local_path = str(path / staged.name)
    run.log_artifact(artifact)


def log_table(run: Any, name: str, table: Any) -> None:
    """For a table that is not yet bound to the run, `run.log` would make this artifact itself, with absolute paths."""
    import wandb

    artifact = wandb.Artifact(f"{name}-{run.id}", "run_table")
    artifact.add(table, name)
    log_artifact(run, artifact)
    table.bind_to_run(run, name, run.step)
    run.log({name: table})


def log_curve(run: Any, points: Iterable[Mapping[str, float]]) -> None:
    """Points arrive in order, so whatever a resumed run lacks is at its end."""
    first = run.step
    for point in (point for point in points if point["step"] >= first):
        log_point(run, point)


def log_point(run: Any, point: Mapping[str, float], earlier_steps: int = 0) -> None:
    run.log({name: value for name, value in point.items() if name != "step"}, step=earlier_steps + int(point["step"]))
