"""`check` and `export`, for methods from outside the project."""

from pathlib import Path
from typing import Annotated

import typer

from benchmark.cli.options import RUNS, DataFolders, ExperimentName, Json, Out, Profile, print_json
from benchmark.terminal import results, say


def check(
    context: typer.Context,
    method: Annotated[str, typer.Argument(help="A name, `module:Class` or a .py file.")],
    scale: Annotated[int | None, typer.Option(help="Default: the method's first.")] = None,
    json: Json = False,
) -> None:
    """Hold a method to the interface. Its settings can be given, as in --width=16 or --weights FILE."""
    from benchmark.running.checking import check_method
    from benchmark.running.config import one_method
    from benchmark.running.values import parse_overrides

    problems = check_method(one_method(method, scale, parse_overrides(context.args)))
    if json:
        print_json([{"name": name, "ok": not problem, "problem": problem} for name, problem in problems.items()])
    for name, problem in () if json else problems.items():
        results.print(f"{name}: {f'FAILED, {problem}' if problem else 'ok'}", soft_wrap=True)
    if any(problems.values()):
        raise typer.Exit(1)


def export(
    context: typer.Context,
    experiment: ExperimentName,
    profile: Profile = "quick",
    data: DataFolders = None,
    out: Out = RUNS,
    jobs: Annotated[int, typer.Option(min=1, help="Pairs to prepare at once.")] = 1,
) -> None:
    """Write an experiment's inputs, sensor facts and splits, for a method that runs elsewhere."""
    from benchmark.running import exchange
    from benchmark.running.config import load_config
    from benchmark.running.data import find_datasets, plan_data, prepare, report_left_out
    from benchmark.running.executor import locally
    from benchmark.running.values import parse_overrides
    from benchmark.store import Store
    from zoomkit.errors import UserError

    overrides = parse_overrides(context.args) | ({"data": [str(path) for path in data]} if data else {})
    config, store = load_config(experiment, profile, overrides), Store(out)
    folder: Path = out / config.name / "export"
    if folder.exists():  # files of an earlier split would pass for this one's
        raise UserError(f"{folder} exists: move or delete it first.")
    planned = plan_data(find_datasets(config, store), store)
    pairs = prepare(list(planned.tasks.values()), store, locally(store, jobs))
    report_left_out(planned, pairs)
    if pairs.failures:
        raise typer.Exit(1)
    exchange.export(planned, pairs, store, folder)
    say(f"The inputs, and pairs.json for each dataset, are in {folder}")
