"""`sweep` and `trial`."""

from pathlib import Path
from typing import Annotated

import typer

from benchmark.cli.options import RUNS, DataFolders, Jobs, Json, Wandb, print_json
from benchmark.terminal import results, say

SweepOut = Annotated[Path | None, typer.Option(help="The folder for records and results. Default: runs.")]


def sweep(
    context: typer.Context,
    file: Annotated[str, typer.Argument(help="A name from `list sweeps`, or a W&B sweep file.")],
    count: Annotated[int | None, typer.Option(min=1, help="Trials in all. Default: the file's run_cap.")] = None,
    data: DataFolders = None,
    out: SweepOut = None,
    jobs: Jobs = 1,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Count the trials and do nothing.")] = False,
    wandb: Wandb = None,
    json: Json = False,
) -> None:
    """Run a W&B sweep file without a server. Any parameter can be fixed, as in --profile=smoke."""
    from benchmark.reporting.html.report import write_report
    from benchmark.reporting.tracking import choose_mode
    from benchmark.reporting.views import write_views
    from benchmark.running.config import flatten, parse_overrides
    from benchmark.store import Store, key_of
    from benchmark.sweeps.file import read_sweep
    from benchmark.sweeps.results import BEST_FILE, is_sweep, merge_trials, write_best
    from benchmark.sweeps.search import Search

    name, parsed = read_sweep(file)
    overrides = flatten(parse_overrides(context.args)) | ({"data": [str(path) for path in data]} if data else {})
    parsed = parsed.but(parameters={key: each for key, each in parsed.parameters.items() if key not in overrides})
    written = parsed.parameters["out"].value if "out" in parsed.parameters else parsed.fixed.get("out")
    store, trials = Store((out or Path(str(written or RUNS))).expanduser()), parsed.size(count)
    if dry_run:
        print_json({"trials": trials}) if json else results.print(f"{name}: {trials} trials by {parsed.method} search")
        return
    failed, folder = Search(name, parsed, overrides, store, choose_mode(wandb), jobs).run(trials), store.out / name
    best = None
    if is_sweep(folder):
        with store.lock(key_of("views", name)):
            manifest = merge_trials(folder)
            write_report(manifest, write_views(manifest, folder, show=not json), folder)
            best = write_best(folder)
    if json:
        print_json({"trials": trials, "failed": failed, "best": best and best.model_dump(include={"values", "means"})})
    if best:
        say(f"To test the best trial, run {folder / BEST_FILE} with --profile {best.profile} --out {store.out}")
    if failed:
        say(f"{failed} trials failed. The same command retries them and keeps the rest.")
        raise typer.Exit(1)


def trial(
    context: typer.Context,
    sweep: Annotated[str | None, typer.Option(help="Names the folder. Default: the agent's sweep ID.")] = None,
    out: SweepOut = None,
    wandb: Wandb = None,
) -> None:
    """Run one point of a sweep, given as --key=value. This is what a W&B agent starts."""
    from benchmark.reporting.tracking import agent_sweep, choose_mode
    from benchmark.running.config import flatten, parse_overrides, portable
    from benchmark.running.exchange import file_name
    from benchmark.running.executor import execute
    from benchmark.store import Store, key_of
    from benchmark.sweeps.results import is_sweep, title_of, write_best
    from benchmark.sweeps.trial import Trial
    from zoomkit.errors import UserError

    values, store = flatten(parse_overrides(context.args)), Store((out or RUNS).expanduser())
    name = "sweep-" + file_name(sweep or agent_sweep() or "trials")
    failure = execute(Trial(key_of(name, values), title_of(portable(values)), name, values, choose_mode(wandb)), store)
    if is_sweep(store.out / name):
        with store.lock(key_of("views", name)):
            write_best(store.out / name)
    if failure and failure.mistake:
        raise UserError(failure.mistake)
    say(failure.message if failure else f"The trial is recorded. `tables {name}` shows the sweep so far.")
    if failure:
        raise typer.Exit(1)
