"""The one sequence that runs an experiment: for the command line, a notebook, a sweep's trial and a Slurm job."""

from collections.abc import Callable, Sequence
from contextlib import nullcontext, suppress
from dataclasses import dataclass
from functools import cache

from benchmark.config.loading import Config
from benchmark.datasets.pairs import forget_pictures
from benchmark.reporting.html.report import FILE as REPORT
from benchmark.reporting.html.report import write_report
from benchmark.reporting.kernels import write_kernel_views
from benchmark.reporting.tracking import track
from benchmark.reporting.views import show_first_seed, write_views
from benchmark.results.manifest import DamagedManifest, Manifest
from benchmark.results.runs import KeptRun, RunFolder, keep, latest_run, open_run
from benchmark.running.changes import announce_retraining
from benchmark.running.executing.executor import Execute, Wave, locally
from benchmark.running.executing.side_by_side import HeadStart, SideBySide
from benchmark.running.gathering.collect import collect
from benchmark.running.kernels import fit_all
from benchmark.running.lookup import Lookup
from benchmark.running.part_planner import notes_on_devices
from benchmark.running.plan import Plan
from benchmark.running.planner import make_plan
from benchmark.running.runner import Outcome, fetch_weights, run_plan
from benchmark.running.saved_plans import Request, SavedPlan, fingerprint
from benchmark.stages.tasks import Prepare, Task
from benchmark.store import Store, key_of
from benchmark.store.records import Failure
from benchmark.system.device import check_devices, name_device, using
from benchmark.system.imports import import_sparingly
from benchmark.system.memory import collecting_seldom
from benchmark.system.workers import fitting_jobs
from benchmark.terminal import say
from zoomkit.errors import UserError


@dataclass(frozen=True)
class Options:
    jobs: int | None = None  # By default one, or for a `parallel` experiment what the machine has room for.
    devices: int = 1
    reuse_stale: tuple[str, ...] = ()
    wandb: str = "disabled"
    device: str = "auto"
    show: bool = True  # Whether the tables are printed.
    may_spawn: bool = True  # Whether a `parallel` experiment may start workers, which see only what is in files.
    views: bool = True  # A trial has none of its own, and logs to W&B itself.


@dataclass(frozen=True)
class Share:
    """What a Slurm job does of a plan that another process began."""

    execute: Execute
    fingerprint: str
    unavailable: dict[str, str]


@dataclass(frozen=True)
class Finished:
    run: KeptRun
    plan: Plan
    failures: dict[str, Failure]


def run(config: Config, store: Store, options: Options, share: Share | None = None) -> Finished:
    """Plans, does whatever is not in the store, and keeps the results as the experiment's latest run."""
    with using(options.device), collecting_seldom(), HeadStart(store) as head_start:
        try:
            return _run(config, store, options, share, head_start)
        finally:
            forget_pictures()  # On Windows a notebook would otherwise keep `clean` from deleting their files.


def _run(config: Config, store: Store, options: Options, share: Share | None, head_start: HeadStart) -> Finished:
    chooses_jobs = not options.jobs and not share
    is_parallel = config.experiment.parallel and options.may_spawn and not options.jobs
    lookup = plan(config, store, options, on_scored_pairs=head_start.prepare if chooses_jobs else None)
    jobs = fitting_jobs() if is_parallel else options.jobs or 1
    if jobs > 1 or options.devices > 1:
        _refuse_in_memory(lookup.plan)
    if share and fingerprint(lookup.plan) != share.fingerprint:
        raise UserError("its code, data or weights changed after it was submitted: submit it again.")
    if not share:  # A job that prepares or scores has fewer GPUs than one that trains.
        shared = (task for task in lookup.plan.train.values() if task.devices > 1 and not lookup.has_result(task))
        check_devices(max((task.devices for task in shared), default=1))
    unavailable = share.unavailable if share else begin(lookup, options)
    preparing_jobs = fitting_jobs(needs_device=False) if is_parallel else jobs
    for_forks = SideBySide(lookup.plan, store).choose if chooses_jobs else None
    here = locally(store, jobs, options.devices, preparing_jobs, for_forks)
    with nullcontext(share.execute) if share else here as execute:
        show_first = _show_first_seed if options.show and not share else None
        outcome = run_plan(lookup, _naming_device(_ending(head_start, execute)), unavailable, show_first)
    folder = store.out / config.name
    with store.lock(key_of("views", config.name)):
        manifest = keep(collect(outcome, samples=options.views).but(request=Request.of(config).save(store)), folder)
        saved_plan(lookup, options).but(finished=not outcome.failures).save(store)
        if options.views:
            _write_views(KeptRun(folder, manifest), options.show)
            track(manifest, store, config.experiment.tracking, options.wandb)
    _warn_of_inexact_tiling(manifest)
    if outcome.failures and options.views:
        say("Some tasks failed. The same command retries them and keeps the rest.")
    return Finished(KeptRun(folder, manifest), lookup.plan, outcome.failures)


def plan(
    config: Config,
    store: Store,
    options: Options,
    dry: bool = False,
    on_scored_pairs: Callable[[Sequence[Prepare]], None] | None = None,
) -> Lookup:
    """A `dry` plan writes nothing."""
    import_sparingly()
    made = make_plan(config, store, options.reuse_stale, dry, options.devices, options.wandb, on_scored_pairs)
    for note in notes_on_devices(made, options.devices):
        say(note)
    return Lookup(made, store)


def begin(lookup: Lookup, options: Options) -> dict[str, str]:
    """Does what must come before any long work. Returns the metrics that cannot be had, each with its reason."""
    unavailable = fetch_weights(lookup)
    announce_retraining(lookup, latest_run(lookup.store.out / lookup.plan.config.name))
    saved_plan(lookup, options).save(lookup.store)
    return unavailable


def saved_plan(lookup: Lookup, options: Options) -> SavedPlan:
    return SavedPlan.of(Request.of(lookup.plan.config, options.reuse_stale, options.devices), lookup)


def _naming_device(execute: Execute) -> Execute:
    """Before the first wave that needs a device, so that a rerun with nothing to do asks for none."""
    name = cache(lambda: say(f"Device: {name_device()}"))

    def execute_wave(wave: Wave, tasks: Sequence[Task]) -> dict[str, Failure]:
        if tasks and wave.stage in ("train", "predict"):
            name()
        return execute(wave, tasks)

    return execute_wave


def _ending(head_start: HeadStart, execute: Execute) -> Execute:
    """It lasts while given weights are loaded, and then the stage itself goes on with all the cores."""

    def execute_wave(wave: Wave, tasks: Sequence[Task]) -> dict[str, Failure]:
        if wave.stage != "load":
            head_start.close()
        return execute(wave, tasks)

    return execute_wave


def _show_first_seed(outcome: Outcome) -> None:
    show_first_seed(collect(outcome, samples=False))


def _refuse_in_memory(plan: Plan) -> None:
    unseen = [name for code in plan.codes for name in code.in_memory]
    unseen += [name for metric in plan.known_metrics.values() for name in metric.in_memory]
    if unseen:
        raise UserError(
            f"other processes cannot see {unseen[0]}, which only this Python has: "
            "put it in a file, or run with one job and one device."
        )


def _warn_of_inexact_tiling(manifest: Manifest) -> None:
    for row in manifest.variants:
        if row.tiling_error:
            say(
                f"{row.label}'s tiling is not exact, though it says so: pixels differ by up to "
                f"{row.tiling_error:.2g} between tiles. Widen its halo, set its tiling to blended, or raise --tile."
            )


def _write_views(run: RunFolder, show: bool) -> None:
    """Also those of the run before, if that was killed after it saved its manifest. The report is written last."""
    if isinstance(run.manifest, Manifest):
        write_report(run.manifest, write_views(run.manifest, run.folder, show), run.folder)
    else:
        write_kernel_views(run.manifest, run.folder, show)
    before = run.folder.with_name(f"{run.experiment}@{run.manifest.number - 1}")
    if run.is_latest and not (before / REPORT).exists():
        with suppress(DamagedManifest):
            earlier = open_run(before)
            say(f"{earlier.name} lacks some of its tables or figures, which are now made from its manifest.")
            _write_views(earlier, show=False)


def run_kernel_study(config: Config, store: Store, options: Options) -> RunFolder | None:
    """None if a task failed."""
    study, folder = fit_all(config, store, options.jobs or 1), store.out / config.name
    if study is None:
        return None
    with store.lock(key_of("views", config.name)):
        study = keep(study.but(request=Request.of(config).save(store)), folder)
        _write_views(RunFolder(folder, study), options.show)
    return RunFolder(folder, study)
