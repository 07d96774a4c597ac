"""Sharing W&B's one session in a process with the user, whose runs and settings stay theirs."""

import os
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Any
from weakref import WeakKeyDictionary

from benchmark.system.processes import environment

# Every new run inherits these from the session, which reads them from variables such as WANDB_RUN_ID.
_OF_ANOTHER_RUN = {
    "run_id": None,
    "resume": None,
    "resume_from": None,
    "fork_from": None,
    "sweep_id": None,
    "sweep_param_path": None,
    "launch": False,
    "sync_tensorboard": None,
}
# For each session that we began, the working folder of its background process, unless that is another process's.
_begun_by_us = WeakKeyDictionary[Any, Path | None]()


def agent_sweep() -> str | None:
    return os.environ.get("WANDB_SWEEP_ID")


def with_variables(**values: str) -> AbstractContextManager[None]:
    """Sets environment variables for the block alone. W&B reports no errors in it, unless the user has asked."""
    return environment({"WANDB_ERROR_REPORTING": os.environ.get("WANDB_ERROR_REPORTING", "false"), **values})


def join_session() -> Any:
    """Returns the session, and notes whether anything had used it before."""
    from wandb.sdk.wandb_setup import singleton

    session = singleton()
    if session.settings_if_loaded is None:
        _begun_by_us[session] = None if "WANDB_SERVICE" in os.environ else Path.cwd()
    return session


def service_folder() -> Path | None:
    """Returns the folder from which the client's background process follows a relative path, if that is known."""
    return _begun_by_us.get(join_session())


@contextmanager
def service() -> Iterator[None]:
    """Ends the client's background process on leaving, if it is ours. That would finish every run, and log out."""
    import wandb

    session = join_session()
    try:
        yield
    finally:
        if session in _begun_by_us and session.most_recent_active_run is None:
            wandb.teardown()


@contextmanager
def apart_from_other_runs() -> Iterator[None]:
    """A run that starts in the block takes neither the ID nor the sweep that an agent or the user has set.

    No argument of `wandb.init` can do this: in a sweep it ignores the ID that it is given.
    """
    session = join_session()
    settings, parameters = session.settings, session._sweep_config
    before = {name: getattr(settings, name) for name in _OF_ANOTHER_RUN}
    try:
        for name, value in _OF_ANOTHER_RUN.items():
            setattr(settings, name, value)
        session._sweep_config = None
        yield
    finally:
        for name, value in before.items():
            setattr(settings, name, value)
        session._sweep_config = parameters
