"""The last plan of each distinct request, kept in the store for `status`, `clean` and queued jobs."""

import shutil
from typing import Any

from benchmark.running.config import Config, configure
from benchmark.running.experiment import Experiment
from benchmark.running.plan import Plan
from benchmark.running.planner import make_plan
from benchmark.running.runner import stages
from benchmark.store import Record, Stage, Store, key_of
from zoomkit.errors import UserError
from zoomkit.settings import Settings


class Planned(Settings):
    stage: str
    key: str
    title: str
    results: tuple[tuple[Stage, str], ...]  # the records that it leaves


class Request(Settings):
    """All that another process needs to make the same plan."""

    name: str
    profile: str
    experiment: dict[str, Any]
    command: tuple[str, ...]
    reuse_stale: tuple[str, ...] = ()
    devices: int = 1

    @classmethod
    def of(cls, config: Config, reuse_stale: tuple[str, ...] = (), devices: int = 1) -> "Request":
        values = config.experiment.model_dump(mode="json")
        named = {"name": config.name, "profile": config.profile, "command": config.command}
        return cls.model_validate(named | {"experiment": values, "reuse_stale": reuse_stale, "devices": devices})

    def plan(self, store: Store, dry: bool = False) -> Plan:
        config = configure(self.name, self.profile, Experiment.model_validate(self.experiment), self.command)
        return make_plan(config, store, self.reuse_stale, dry, self.devices)


class Ledger(Record):
    request: Request
    tasks: tuple[Planned, ...]
    jobs: tuple[str, ...] = ()  # Slurm's numbers for it
    finished: bool = False

    @classmethod
    def of(cls, request: Request, plan: Plan) -> "Ledger":
        tasks = (
            Planned(stage=stage, key=task.key, title=task.title, results=task.results())
            for stage, tasks in stages(plan).items()
            for task in tasks
        )
        return cls(request=request, tasks=tuple(tasks))

    @property
    def key(self) -> str:
        return key_of(self.request.name, self.request.profile, self.request.experiment)

    @property
    def fingerprint(self) -> str:
        """Keys cover code, data, weights and settings, so any change to those changes this."""
        return key_of(sorted(key for task in self.tasks if task.stage != "measure" for _, key in task.results))

    def save(self, store: Store) -> None:
        shutil.rmtree(store.folder("failures", self.key), ignore_errors=True)
        store.write("plans", self.key, self)


def ledgers(store: Store) -> list[Ledger]:
    """Oldest first."""
    paths = sorted(store.folder("plans", "").glob("[!.]*/record.json"), key=lambda path: path.stat().st_mtime_ns)
    found = []
    for path in paths:
        try:
            found.append(store.get("plans", path.parent.name, Ledger))
        except ValueError:
            raise UserError(f"{path} is damaged: run its experiment again, or delete it.") from None
    return found
