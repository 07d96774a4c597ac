"""Sending a plan to Slurm through submitit: an array for each stage, and a last job that writes the results."""

import shutil
import subprocess
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

import submitit
from pydantic import BeforeValidator, NonNegativeInt, PositiveFloat, PositiveInt

from benchmark.running.executor import execute_all, record_failure
from benchmark.running.finishing import finish
from benchmark.running.ledger import Ledger, Request
from benchmark.running.plan import Plan
from benchmark.running.records import Failure
from benchmark.running.runner import run_plan, stages
from benchmark.running.tasks import Measure, Prepare, Task
from benchmark.running.values import merge
from benchmark.store import Store
from benchmark.yaml_files import read_yaml, shipped, validate
from zoomkit.errors import UserError, unknown
from zoomkit.settings import Settings

_LAST = "report"
_MOST_REQUEUES = 100  # for the time limit; preemptions are not counted
Name = Annotated[str, BeforeValidator(str)]  # an account may be a number


class Resources(Settings):
    partition: Name | None = None
    account: Name | None = None
    qos: Name | None = None
    constraint: Name | None = None
    gpus: NonNegativeInt = 0
    cpus: PositiveInt = 4
    memory_gb: PositiveFloat | None = None
    minutes: PositiveInt = 60
    jobs: PositiveInt = 16  # the stage's tasks are dealt among at most this many


class Cluster(Settings):
    description: str = ""
    default: Resources = Resources()
    stages: dict[Literal["prepare", "train", "predict", "score", "report"], Resources] = {}
    setup: tuple[str, ...] = ()  # shell lines that start each job
    warning_seconds: PositiveInt = 120  # before the time limit, in which to save

    def resources(self, stage: str) -> Resources:
        kind = {"import": "prepare", "measure": "predict"}.get(stage, stage.partition(" ")[0])
        own = [each.model_dump(exclude_unset=True) for name, each in self.stages.items() if name == kind]
        return Resources.model_validate(merge(self.default.model_dump(), *own))


def read_cluster(name: str) -> Cluster:
    path = shipped("clusters").get(name, Path(name))
    if not path.is_file():
        raise UserError(unknown("cluster", name, shipped("clusters"))[:-1] + ", or give the path of a YAML file.")
    cluster = validate(Cluster, read_yaml(path), path.name)
    if any(60 * each.minutes <= cluster.warning_seconds for each in map(cluster.resources, [*cluster.stages, ""])):
        raise UserError(f"{path.name}: a job would be warned as it starts. Raise minutes, or lower warning_seconds.")
    return cluster


def queued(jobs: Sequence[str]) -> list[str]:
    """Those of these jobs that Slurm has not finished."""
    if not jobs or not shutil.which("squeue"):
        return []
    listed = subprocess.run(["squeue", "--noheader", "--format=%F"], capture_output=True, text=True, timeout=60).stdout
    return [job for job in jobs if job in listed.split()]


def submit(
    plan: Plan, ledger: Ledger, store: Store, cluster: Cluster, unavailable: dict[str, str], mode: str
) -> Ledger:
    if not shutil.which("sbatch"):
        raise UserError("sbatch is not on the PATH: run this on a cluster's login node, or leave out --executor.")
    if 0 < (gpus := cluster.resources("train").gpus) < ledger.request.devices:
        raise UserError(f"--devices is {ledger.request.devices}, but the train stage has {gpus} GPUs: change one.")
    staged = {stage: [task.key for task in tasks if not task.done(store)] for stage, tasks in stages(plan).items()}
    execute_all("load", [plan.train[key] for key in staged.pop("load")], store)  # so that a bad file is said now
    store, jobs = Store(store.out.absolute()), list[str]()
    ledger.save(store)
    for stage, keys in [*(each for each in staged.items() if each[1]), (_LAST, [])]:
        resources = cluster.resources(stage)
        count = 1 if stage in (_LAST, "measure") else min(resources.jobs, len(keys))
        work = [
            Job(ledger.request, ledger.fingerprint, store, stage, frozenset(keys[index::count]), unavailable, mode)
            for index in range(count)
        ]
        executor = submitit.SlurmExecutor(store.out / "_store" / "slurm", max_num_timeout=_MOST_REQUEUES)
        executor.update_parameters(**_parameters(cluster, resources, f"zoombench-{stage.replace(' ', '')}", jobs[-1:]))
        try:
            jobs.append(executor.submit_array(work)[0].job_id.partition("_")[0])
        except submitit.core.utils.FailedJobError as error:
            if jobs:
                subprocess.run(["scancel", *jobs])
            raise UserError(
                f"Slurm refused the {stage} jobs ({str(error).strip()}): correct the cluster file."
            ) from None
    (ledger := ledger.but(jobs=tuple(jobs))).save(store)
    return ledger


def _parameters(cluster: Cluster, resources: Resources, name: str, after: list[str]) -> dict[str, Any]:
    return resources.model_dump(include={"partition", "account", "qos", "constraint"}) | {
        "job_name": name,
        "time": resources.minutes,
        "cpus_per_task": resources.cpus,
        "gres": f"gpu:{resources.gpus}" if resources.gpus else None,
        "mem": f"{round(1024 * resources.memory_gb)}M" if resources.memory_gb else None,
        "setup": [f"export OMP_NUM_THREADS={resources.cpus} SRUN_CPUS_PER_TASK={resources.cpus}", *cluster.setup],
        "signal_delay_s": cluster.warning_seconds,
        "stderr_to_stdout": True,
        # After any end, since a failed task must not hold up the others.
        "additional_parameters": {"requeue": True} | ({"dependency": f"afterany:{after[0]}"} if after else {}),
    }


class _Finished(Exception):
    """This job's share of the plan is done."""


@dataclass(frozen=True)
class Job:
    """Walks the whole plan as a local run would, but carries out only its own share of one stage."""

    request: Request
    fingerprint: str
    store: Store
    stage: str
    keys: frozenset[str]
    unavailable: dict[str, str]
    mode: str

    def __call__(self) -> None:
        try:
            plan = self.request.plan(self.store)
            if (ledger := Ledger.of(self.request, plan)).fingerprint != self.fingerprint:
                raise UserError("its code, data or weights changed after it was submitted: submit it again.")
            with suppress(_Finished):
                finish(plan, self.store, ledger, run_plan(plan, self.store, self._execute, self.unavailable), self.mode)
        except UserError as error:
            whole = Task(Ledger(request=self.request, tasks=()).key, self.request.name)
            record_failure(whole, self.store, error, str(error))
            raise

    def checkpoint(self) -> submitit.helpers.DelayedSubmission:
        """Training has saved itself by the time that submitit asks, so the same job simply runs again."""
        return submitit.helpers.DelayedSubmission(self)

    def _execute(self, stage: str, tasks: Sequence[Task]) -> dict[str, Failure]:
        if stage == self.stage:
            execute_all(stage, [task for task in tasks if task.key in self.keys or stage == "measure"], self.store)
            raise _Finished
        lost = Failure(kind="job ended", message="its job was cancelled or killed")
        return {
            task.key: self.store.read("failures", task.key, Failure) or lost
            for task in tasks
            # A pair may be unusable, and costs may be from another kind of node.
            if not (
                isinstance(task, Prepare | Measure)
                and (self.store.folder(task.stage, task.key) / "record.json").exists()
            )
        }
