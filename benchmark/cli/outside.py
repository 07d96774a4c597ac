"""`check` and `export`, for methods and tools outside the project."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from benchmark.cli.options import RUNS, DataFolders, Json, Out, Profile, print_json
from benchmark.terminal import results, say
from zoomkit.errors import UserError, unknown

if TYPE_CHECKING:
    from benchmark.store import Store

_EXPORTS = ("inputs", "weights", "predictions")


def check(
    context: typer.Context,
    method: Annotated[str, typer.Argument(help="A name, `module:Class` or a .py file.")],
    scale: Annotated[int | None, typer.Option(help="Default: the method's first.")] = None,
    json: Json = False,
) -> None:
    """Hold a method to the interface. Its settings can be given, as in --width=16 or --weights FILE."""
    from benchmark.commands.check import check_method
    from benchmark.config.loading import one_method
    from benchmark.config.values import parse_overrides

    problems = check_method(one_method(method, scale, parse_overrides(context.args)))
    if json:
        print_json([{"name": name, "ok": not problem, "problem": problem} for name, problem in problems.items()])
    else:
        for name, problem in problems.items():
            results.print(f"{name}: {f'FAILED, {problem}' if problem else 'ok'}", soft_wrap=True)
    if any(problems.values()):
        raise typer.Exit(1)


def export(
    context: typer.Context,
    experiment: Annotated[
        str, typer.Argument(help="An experiment; for weights and predictions, a run such as NAME@2.")
    ],
    what: Annotated[str, typer.Option(help="inputs, weights or predictions.")] = "inputs",
    to: Annotated[Path | None, typer.Option(help="A new or empty folder. Default: one in the run's own.")] = None,
    profile: Profile = "quick",
    data: DataFolders = None,
    out: Out = RUNS,
    jobs: Annotated[int, typer.Option(min=1, help="Pairs to prepare at once.")] = 1,
) -> None:
    """Write an experiment's inputs for a method that runs elsewhere, or a run's weights or predictions."""
    from benchmark.config.values import parse_overrides
    from benchmark.store import Store

    overrides = parse_overrides(context.args) | ({"data": [str(path) for path in data]} if data else {})
    if (what := what.lower()) not in _EXPORTS:
        raise UserError(unknown("export", what, _EXPORTS))
    if what == "inputs":
        _export_inputs(experiment, profile, overrides, Store(out), to, jobs)
        return
    if overrides or profile != "quick":
        raise UserError(f"a run's {what} are what they are: leave out the settings, and choose the run with NAME@N.")
    from benchmark.commands.export.destination import new_folder
    from benchmark.commands.export.results import export_predictions, export_weights
    from benchmark.sweeps.runs import find_run_or_sweep

    run = find_run_or_sweep(experiment, out)
    with new_folder(folder := to or run.folder / f"{what}@{run.manifest.number}") as scratch:
        count = (export_weights if what == "weights" else export_predictions)(run, scratch)
    say(f"Wrote {count} {'models' if what == 'weights' else what} of {run.name} to {folder}")


def _export_inputs(experiment: str, profile: str, overrides: dict, store: "Store", to: Path | None, jobs: int) -> None:
    from benchmark.commands.export.destination import new_folder, writable
    from benchmark.commands.export.inputs import export_inputs
    from benchmark.config.loading import load_config
    from benchmark.results.runs import KeptRun, find_run_folder, split_name
    from benchmark.running.data import find_datasets, plan_data, prepare_here, report_left_out
    from benchmark.running.saved_plans import config_of

    run = find_run_folder(experiment, store.out) if split_name(Path(experiment).name)[1] else None
    if run and overrides:
        raise UserError(f"{run.name} has its own data: leave out the settings, or the run's number.")
    config, store = (config_of(run), run.store) if run else (load_config(experiment, profile, overrides), store)
    folder = to or (run.folder if run else store.out / config.name) / "export"
    with new_folder(folder) as scratch, writable(store) as store:
        planned = plan_data(find_datasets(config, store), store)
        if isinstance(run, KeptRun) and run.manifest.data != planned.fingerprint:
            raise UserError(f"the data of {run.name} has changed since: restore it, or leave out the run's number.")
        pairs = prepare_here(planned, store, jobs)
        report_left_out(planned, pairs)
        if pairs.failures:
            raise typer.Exit(1)
        export_inputs(planned, pairs, store, scratch)
    say(f"The inputs, and pairs.json for each dataset, are in {folder}")
