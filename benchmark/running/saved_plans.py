"""The last plan of each distinct request, kept in the store for `status`, `clean` and queued jobs."""

import shutil
from typing import Any

from benchmark.config.experiment import Experiment
from benchmark.config.loading import Config, configure
from benchmark.config.moved import relocated
from benchmark.results.runs import RunFolder
from benchmark.running import keys
from benchmark.running.executing.executor import Stage
from benchmark.running.lookup import Lookup
from benchmark.running.plan import Plan
from benchmark.running.runner import waves
from benchmark.store import Record, Store, key_of
from zoomkit.errors import UserError
from zoomkit.settings import Settings


class SavedTask(Settings):
    stage: Stage
    key: str
    title: str
    done: bool = False  # When the plan was saved.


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

    @property
    def key(self) -> str:
        return key_of(self.name, self.profile, self.experiment)

    def save(self, store: Store) -> str:
        """Returns its key. Unlike a saved plan, it is never replaced."""
        store.write("requests", self.key, SavedRequest(request=self))
        return self.key

    def relocated_to(self, store: Store) -> "Request":
        """It has the files' new places, if the project has moved with its output folder."""
        return self.but(experiment=relocated(self.experiment, store.out))

    def config(self) -> Config:
        return configure(self.name, self.profile, Experiment.model_validate(self.experiment), self.command)


class SavedRequest(Record):
    request: Request


class SavedPlan(Record):
    request: Request
    tasks: tuple[SavedTask, ...]
    jobs: tuple[str, ...] = ()  # Slurm's numbers for it.
    finished: bool = False

    @classmethod
    def of(cls, request: Request, lookup: Lookup) -> "SavedPlan":
        tasks = [
            SavedTask(stage=wave.stage, key=task.key, title=task.title, done=lookup.has_result(task))
            for wave, tasks in waves(lookup.plan).items()
            for task in tasks
        ]
        for row, scale in lookup.plan.measure:
            task = lookup.measuring(row, scale)
            key, done = (task.key, task.done(lookup.store)) if task else (key_of(row, scale), False)
            tasks.append(SavedTask(stage="measure", key=key, title=row, done=done))
        return cls(request=request, tasks=tuple(tasks))

    def save(self, store: Store) -> None:
        shutil.rmtree(store.folder("failures", self.request.key), ignore_errors=True)
        store.write("plans", self.request.key, self)


def fingerprint(plan: Plan) -> str:
    """It changes with the data, the weights, the settings, and the code as far as that is known before it runs."""
    tasks = [task for tasks in waves(plan).values() for task in tasks]
    state = {code.key: (code.expected.digests, code.settings, list(code.named_files.values())) for code in plan.codes}
    metrics = {name: metric.code_version or metric.version for name, metric in plan.known_metrics.items()}
    return key_of(sorted(task.key for task in tasks), state, keys.VERSIONS, metrics)


def saved_plans(store: Store) -> dict[str, SavedPlan]:
    """By their keys, with the oldest first."""
    paths = sorted(store.folder("plans", "").glob("[!.]*/record.json"), key=lambda path: path.stat().st_mtime_ns)
    found = {}
    for path in paths:
        try:
            found[path.parent.name] = store.get("plans", path.parent.name, SavedPlan)
        except ValueError:
            raise UserError(f"{path} is damaged: run its experiment again, or delete it.") from None
    return found


def config_of(run: RunFolder) -> Config:
    """The experiment that made a run, with the paths that its manifest leaves out."""
    record = run.store.read("requests", run.manifest.request, SavedRequest) if run.manifest.request else None
    if record is None:
        raise UserError(f"the store does not say where the data of {run.name} was: name the experiment in its place.")
    return record.request.relocated_to(run.store).config()
