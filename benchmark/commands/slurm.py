"""Sending a plan to Slurm through submitit: an array for each stage, and a last job that writes the results."""

import os
import shutil
import subprocess
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

import submitit

from benchmark import api
from benchmark.config.cluster import Cluster, Resources
from benchmark.config.loading import Config
from benchmark.datasets.pairs import PairRecord
from benchmark.running.executing.executor import Wave, execute_all, record_failure
from benchmark.running.lookup import Lookup
from benchmark.running.runner import waves
from benchmark.running.saved_plans import Request, fingerprint
from benchmark.stages.planned import Planned
from benchmark.stages.tasks import Measure, Predict, Prepare, Task, has_pixels
from benchmark.store import Store, key_of
from benchmark.store.records import CostRecord, Failure
from benchmark.sweeps.search import Search
from benchmark.system.device import hiding_unused_gpus
from benchmark.terminal import say
from methods.provenance.loading import fresh_code
from zoomkit.errors import UserError

_MOST_REQUEUES = 100  # For the time limit. Preemptions are not counted.
# sbatch lets a variable override the script. Most are named SBATCH_ and the option's name, but these options have
# others, or exclude others.
_VARIABLES = {
    "time": ("TIMELIMIT",),
    "array": ("ARRAY_INX",),
    "switches": ("REQ_SWITCH", "WAIT4SWITCH"),
    "cpus_per_task": ("CPUS_PER_GPU",),
    **dict.fromkeys(("requeue", "no_requeue"), ("REQUEUE", "NO_REQUEUE")),
    **dict.fromkeys(("mem", "mem_per_cpu", "mem_per_gpu"), ("MEM_PER_NODE", "MEM_PER_CPU", "MEM_PER_GPU")),
    **dict.fromkeys(
        ("gres", "gpus", "gpus_per_node", "gpus_per_task"), ("GRES", "GPUS", "GPUS_PER_NODE", "GPUS_PER_TASK")
    ),
}
_OPTION_OF_KEY = {"minutes": "time", "memory_gb": "mem", "cpus": "cpus_per_task"}
# Jobs could not be shared out, found, warned or left to themselves if a variable changed these.
_OUR_OPTIONS = ("array", "job_name", "output", "error", "open_mode", "signal", "requeue", "wait")


def queued(jobs: Sequence[str]) -> list[str]:
    """Those of these jobs that Slurm has not finished."""
    if not jobs or not shutil.which("squeue"):
        return []
    listed = subprocess.run(["squeue", "--noheader", "--format=%F"], capture_output=True, text=True, timeout=60).stdout
    return [job for job in jobs if job in listed.split()]


def submit(config: Config, store: Store, options: api.Options, cluster: Cluster) -> tuple[str, ...]:
    """Returns Slurm's numbers for the jobs."""
    if not shutil.which("sbatch"):
        raise UserError("sbatch is not on the PATH: run this on a cluster's login node, or leave out --executor.")
    if options.device != "cpu" and 0 < (gpus := cluster.resources("train").gpus) < options.devices:
        raise UserError(f"--devices is {options.devices}, but the train stage has {gpus} GPUs: change one.")
    store, jobs = Store(store.out.absolute()), list[str]()
    lookup = api.plan(config, store, options)
    request, planned = Request.of(config, options.reuse_stale, options.devices), fingerprint(lookup.plan)
    unavailable = api.begin(lookup, options)
    loading = (lookup.training(task.key) for task in waves(lookup.plan)[Wave("load")] if not lookup.part(task.key))
    execute_all(Wave("load"), [task for task in loading if task], store)  # A bad file is said now.
    lookup.look_again()
    for wave, keys in _to_do(lookup).items():
        stage = wave.stage
        resources = cluster.resources(stage)
        count = 1 if stage in ("report", "measure") else min(resources.jobs, len(keys))
        work = [
            Job(
                request, planned, store, wave, frozenset(keys[index::count]), unavailable, options.wandb, options.device
            )
            for index in range(count)
        ]
        jobs.append(submit_array(work, store, cluster, resources, str(wave), jobs))
    api.saved_plan(lookup, options).but(jobs=tuple(jobs)).save(store)
    return tuple(jobs)


def submit_array(
    work: Sequence[Callable[[], object]],
    store: Store,
    cluster: Cluster,
    resources: Resources,
    name: str,
    earlier: list[str],
) -> str:
    """It waits for the last of the `earlier` jobs, all of which are cancelled if Slurm refuses it."""
    if not shutil.which("sbatch"):
        raise UserError("sbatch is not on the PATH: run this on a cluster's login node, or leave out --executor.")
    executor = submitit.SlurmExecutor(_job_folder(store), max_num_timeout=_MOST_REQUEUES)
    executor.update_parameters(**_parameters(cluster, resources, f"zoombench-{name.replace(' ', '')}", earlier[-1:]))
    kept = _kept_variables(resources)
    try:
        with submitit.helpers.clean_env():  # Inside a job, its CPU binding and sizes would be inherited.
            os.environ.update(kept)
            return executor.submit_array(work)[0].job_id.partition("_")[0]
    except submitit.core.utils.FailedJobError as error:
        if earlier:
            subprocess.run(["scancel", *earlier])
        raise UserError(f"Slurm refused the {name} jobs ({str(error).strip()}): correct the cluster file.") from None


def _job_folder(store: Store) -> Path:
    """submitit and Slurm take `%` and `\\` in a path for patterns, so a folder with those is reached through a link."""
    folder = store.out / "_store" / "slurm"
    if not {"%", "\\"} & set(str(folder)):
        return folder
    link = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "zoombench", "slurm", key_of(str(folder)))
    if {"%", "\\"} & set(str(link)):
        raise UserError(f"Slurm would misread the % or \\ in {store.out}: use another --out.")
    folder.mkdir(parents=True, exist_ok=True)
    link.parent.mkdir(parents=True, exist_ok=True)
    with suppress(FileExistsError):
        link.symlink_to(folder, target_is_directory=True)
    _say_once(f"Slurm would misread the name of {store.out}, so jobs reach it through {link}, which nodes must see.")
    return link


def _kept_variables(resources: Resources) -> dict[str, str]:
    """Where the cluster is, and the user's defaults for sbatch, belong to no job. `clean_env` would drop them too."""
    keys = (_OPTION_OF_KEY.get(key, key) for key in resources.model_dump(exclude_unset=True, exclude_none=True))
    options = (*keys, *resources.sbatch, *_OUR_OPTIONS)
    overruled = {f"SBATCH_{name}" for option in options for name in _VARIABLES.get(option, (option.upper(),))}
    for name in sorted(overruled & os.environ.keys()):
        _say_once(f"{name} is not used where the cluster file or zoombench sets that option.")
    wanted = (name for name in os.environ if name.startswith(("SLURM_CONF", "SBATCH_")))
    return {name: os.environ[name] for name in wanted if name not in overruled}


_say_once = cache(say)


def _to_do(lookup: Lookup) -> dict[Wave, list[str]]:
    """The keys of each wave's tasks."""
    plan, store, found = lookup.plan, lookup.store, {}
    for wave, tasks in waves(plan).items():
        if wave.stage == "score":
            measuring = (lookup.measuring(row, scale) for row, scale in plan.measure)
            if not all(task and task.done(store) for task in measuring):
                found[Wave("measure")] = list[str]()
        keys = [task.key for task in tasks if not lookup.has_result(task) or _may_be_made_again(task, lookup)]
        if keys:
            found[wave] = keys
    return found | {Wave("report"): []}


def _may_be_made_again(task: Planned, lookup: Lookup) -> bool:
    found = lookup.prediction(task.key) if task.key in lookup.plan.predict else None
    return found is not None and (found.record.ran_out_of_memory or not has_pixels(lookup.store, found.key))


def _parameters(cluster: Cluster, resources: Resources, name: str, after: list[str]) -> dict[str, Any]:
    others: dict[str, str | bool] = {"requeue": True} | resources.sbatch
    if after:  # After any end, since a failed task must not hold up the others.
        others["dependency"] = f"afterany:{after[0]}"
    return resources.model_dump(include={"partition", "account", "qos", "constraint"}) | {
        "job_name": name,
        "time": resources.minutes,
        "cpus_per_task": resources.cpus,
        "gres": ":".join(filter(None, ("gpu", resources.gpu_type, str(resources.gpus)))) if resources.gpus else None,
        "mem": f"{round(1024 * resources.memory_gb)}M" if resources.memory_gb else None,
        "setup": [f"export OMP_NUM_THREADS={resources.cpus} SRUN_CPUS_PER_TASK={resources.cpus}", *cluster.setup],
        "signal_delay_s": cluster.warning_seconds,
        "stderr_to_stdout": True,
        # submitit would write a flag that is off as `--flag=False`.
        "additional_parameters": {option: value for option, value in others.items() if value is not False},
    }


class _Finished(Exception):
    """This job's share of the plan is done."""


@dataclass(frozen=True)
class Job:
    """Walks the whole plan as a local run would, but carries out only its own share of one stage."""

    request: Request
    fingerprint: str
    store: Store
    wave: Wave
    keys: frozenset[str]
    unavailable: dict[str, str]
    mode: str
    device: str = "auto"

    def __call__(self) -> None:
        options = api.Options(
            devices=self.request.devices, reuse_stale=self.request.reuse_stale, wandb=self.mode, device=self.device
        )
        try:
            with hiding_unused_gpus(self.device), fresh_code(), suppress(_Finished):
                share = api.Share(self._execute, self.fingerprint, self.unavailable)
                api.run(self.request.config(), self.store, options, share)
        except UserError as error:
            record_failure(Task(self.request.key, self.request.name), self.store, error, str(error))
            raise

    def checkpoint(self) -> submitit.helpers.DelayedSubmission:
        """Training has saved itself by the time that submitit asks, so the same job simply runs again."""
        return submitit.helpers.DelayedSubmission(self)

    def _execute(self, wave: Wave, tasks: Sequence[Task]) -> dict[str, Failure]:
        if wave == self.wave:
            execute_all(wave, [task for task in tasks if task.key in self.keys or wave.stage == "measure"], self.store)
            raise _Finished
        lost = Failure(kind="job ended", message="its job was cancelled or killed")
        failed = (task for task in tasks if not self._has_record(task))
        return {task.key: self.store.read("failures", task.key, Failure) or lost for task in failed}

    def _has_record(self, task: Task) -> bool:
        """A job has not failed if its pair is unusable, its memory was short, or its costs are another node's."""
        if isinstance(task, Predict):
            return task.kept(self.store) is not None
        if isinstance(task, Prepare):
            return self.store.read("pairs", task.key, PairRecord) is not None
        return isinstance(task, Measure) and self.store.read("costs", task.key, CostRecord) is not None


@dataclass(frozen=True)
class SweepJob:
    """Runs the whole sweep. Its fellows do the same, and the trials' locks share them out."""

    search: Search
    trials: int

    def __call__(self) -> None:
        with fresh_code():
            self.search.run(self.trials)
            self.search.write_results(show=False)

    def checkpoint(self) -> submitit.helpers.DelayedSubmission:
        return submitit.helpers.DelayedSubmission(self)


def submit_sweep(search: Search, trials: int, cluster: Cluster) -> str:
    """With the resources of the train stage."""
    search.first()
    resources, store = cluster.resources("train"), Store(search.store.out.absolute())
    count = min(resources.jobs, trials)
    job = SweepJob(replace(search, store=store, jobs=1, at_once=count), trials)
    return submit_array([job] * count, store, cluster, resources, "trials", [])
