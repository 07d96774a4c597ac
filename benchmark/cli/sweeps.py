"""`sweep` and `trial`."""

import shlex
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from benchmark.cli.downloading import print_downloads
from benchmark.cli.options import RUNS, DataFolders, Jobs, Json, Wandb, print_estimate, print_json
from benchmark.terminal import results, say
from zoomkit.errors import UserError

if TYPE_CHECKING:
    from benchmark.sweeps.search import Search

SweepOut = Annotated[Path | None, typer.Option(help="The folder for records and results. Default: runs.")]


def sweep(
    context: typer.Context,
    file: Annotated[str, typer.Argument(help="A name from `list sweeps`, or a W&B sweep file.")],
    count: Annotated[int | None, typer.Option(min=1, help="Trials in all. Default: the file's run_cap.")] = None,
    data: DataFolders = None,
    out: SweepOut = None,
    jobs: Jobs = 1,
    executor: Annotated[str, typer.Option(help="local or slurm.")] = "local",
    cluster: Annotated[str | None, typer.Option(help="For Slurm: a name from `list clusters`, or a file.")] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Count the trials, estimate the first, and stop.")] = False,
    wandb: Wandb = None,
    json: Json = False,
) -> None:
    """Run a W&B sweep file without a server. Any parameter can be fixed, as in --profile=smoke."""
    from benchmark.config.values import flatten, parse_overrides
    from benchmark.reporting.tracking import choose_mode
    from benchmark.store import Store
    from benchmark.sweeps.file import read_sweep
    from benchmark.sweeps.search import Search

    name, parsed = read_sweep(file)
    overrides = flatten(parse_overrides(context.args)) | ({"data": [str(path) for path in data]} if data else {})
    parsed = parsed.but(parameters={key: own for key, own in parsed.parameters.items() if key not in overrides})
    written = parsed.parameters["out"].value if "out" in parsed.parameters else parsed.fixed.get("out")
    store, trials = Store((out or Path(str(written or RUNS))).expanduser()), parsed.size(count)
    if "devices" in overrides:
        raise UserError("each trial trains on one device: leave out --devices, and run several at once with --jobs.")
    if executor not in ("local", "slurm") or (executor == "slurm") != bool(cluster):
        raise UserError("--executor slurm and --cluster FILE go together: pass both, or neither.")
    search = Search(name, parsed, overrides, store, choose_mode(wandb), jobs)
    if dry_run:
        _estimate(search, trials, json)
        return
    if cluster:
        from benchmark.commands.slurm import submit_sweep
        from benchmark.config.cluster import read_cluster

        job = submit_sweep(search, trials, read_cluster(cluster))
        if json:
            print_json({"jobs": [job]})
        say(f"Submitted Slurm job {job}. You may log out; `status` shows how it stands.")
        return
    failed = search.run(trials)
    best = search.write_results(show=not json)
    if json:
        counts = {"trials": trials, "failed": failed, "stopped": search.stopped_early}
        chosen = [trial.model_dump(include={"values", "means"}) for trial in best.values()]
        print_json(counts | {"best": chosen[0] if len(chosen) == 1 else None, "best_by_camera": chosen})
    if search.stopped_early:
        say(f"{search.stopped_early} of {trials} trials were stopped early, and are in no table.")
    for path, record in best.items():
        file, folder = (shlex.quote(each.as_posix()) for each in (path, store.out))
        say(f"To test the best trial, run {file} with --profile {record.profile} --out {folder}")
    if failed:
        say(f"{failed} trials failed. The same command retries them and keeps the rest.")
        raise typer.Exit(1)


def _estimate(search: "Search", trials: int, json: bool) -> None:
    from benchmark import api
    from benchmark.commands.estimate import estimate

    if print_downloads(search.first(), json):
        return
    cost = estimate(api.plan(search.first(), search.store, api.Options(), dry=True))
    if json:
        print_json({"trials": trials, "first": asdict(cost)})
        return
    results.print(f"{search.name}: {trials} trials by {search.file.method} search. Trials share pairs and equal parts.")
    print_estimate(cost, "The first takes roughly")


def trial(
    context: typer.Context,
    sweep: Annotated[str | None, typer.Option(help="Names the folder. Default: the agent's sweep ID.")] = None,
    out: SweepOut = None,
    wandb: Wandb = None,
) -> None:
    """Run one point of a sweep, given as --key=value. This is what a W&B agent starts."""
    from benchmark.config.values import flatten, parse_overrides
    from benchmark.reporting.tracking import choose_mode
    from benchmark.running.executing.executor import execute
    from benchmark.store import Store, file_name, key_of
    from benchmark.sweeps.results import LIST_FILE, is_sweep, title_of, write_best
    from benchmark.sweeps.tracking import agents_sweep
    from benchmark.sweeps.trial import Trial, choosing_by, shown_values
    from benchmark.system.wandb_session import agent_sweep

    values, store = flatten(parse_overrides(context.args)), Store((out or RUNS).expanduser())
    at_server = agents_sweep()
    title = title_of({key: value for key, value in shown_values(values).items() if key not in at_server.fixed})
    if at_server.metric:
        values = choosing_by(at_server.metric, values)
    name = "sweep-" + file_name(sweep or agent_sweep() or "trials")
    (store.out / name / LIST_FILE).unlink(missing_ok=True)  # this trial would not be on it
    failure = execute(Trial(key_of(name, values), title, name, values, choose_mode(wandb)), store)
    if is_sweep(store.out / name):
        with store.lock(key_of("views", name)):
            write_best(store.out / name)
    if failure and failure.mistake:
        raise UserError(failure.mistake)
    say(failure.message if failure else f"The trial is recorded. `tables {name}` shows the sweep so far.")
    if failure:
        raise typer.Exit(1)
