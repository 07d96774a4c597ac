"""`status`, `clean` and `download`."""

import os
import sys
from dataclasses import asdict
from importlib.util import find_spec
from typing import Annotated

import typer

from benchmark.cli.options import RUNS, DataFolders, ExperimentName, Json, Out, Profile, print_json, size_in_words
from benchmark.terminal import results, say
from zoomkit.errors import UserError


def status(out: Out = RUNS, json: Json = False) -> None:
    """Show what is done, running, failed, stale and still to do."""
    from benchmark.commands.status import statuses
    from benchmark.store import Store

    found = statuses(Store(out))
    if not found:
        raise UserError(f"{out} holds no run: run an experiment first, or correct --out.")
    if json:
        print_json([asdict(status) for status in found])
        return
    for status in found:
        results.print(f"{status.experiment}, profile {status.profile}")
        for stage, states in status.stages.items():
            results.print(f"  {stage:8} {', '.join(f'{count} {state}' for state, count in states.items() if count)}")
        live = {training.title: f": {training}" for training in status.training}
        running = [f"running: {title}{live.get(title, '')}" for title in status.running]
        for line in (*running, *status.failed, *status.notes):
            results.print(f"  {line}", soft_wrap=True)


def clean(
    out: Out = RUNS,
    drop: Annotated[
        list[str] | None, typer.Option(help="Also delete this earlier run, as NAME@N. May be repeated.")
    ] = None,
    keep_last: Annotated[
        int | None, typer.Option(min=1, help="Also delete all but so many runs of each experiment.")
    ] = None,
    yes: Annotated[bool, typer.Option("--yes", help="Delete without asking.")] = False,
) -> None:
    """Free predictions, outdated pairs, and weights that no kept run names. Scores and tables stay."""
    from benchmark.commands.clean import find_unused, remove, runs_to_drop, size_of
    from benchmark.results.runs import half_dropped
    from benchmark.store import Store

    if not (out / "_store").is_dir():
        raise UserError(f"{out} holds no run: correct --out.")
    dropped = runs_to_drop(store := Store(out), drop or (), keep_last)
    unused = find_unused(store, dropped)
    folders = {run.folder: f"the run {run.name}, profile {run.manifest.profile}" for run in dropped}
    folders |= {folder: f"what is left of the run {folder.name}" for folder in half_dropped(out)}
    if not unused and not folders:
        results.print("There is nothing to delete.")
        return
    results.print(f"To delete from {out}:", soft_wrap=True)
    for folder, description in folders.items():
        results.print(f"  {description}: {size_in_words(size_of(folder))}", soft_wrap=True)
    for kind in dict.fromkeys(item.kind for item in unused):
        sizes = [item.size for item in unused if item.kind == kind]
        results.print(f"  {kind}: {len(sizes)}, {size_in_words(sum(sizes))}", soft_wrap=True)
    if yes or (sys.stdin.isatty() and typer.confirm("Delete them?")):
        remove(unused, folders, store)
        results.print("Deleted.")
    else:
        say("Nothing was deleted: pass --yes to go ahead.")


def download(
    context: typer.Context,
    experiment: ExperimentName,
    profile: Profile = "quick",
    data: DataFolders = None,
    model: Annotated[list[str] | None, typer.Option(help="Also this model, from `list models`.")] = None,
) -> None:
    """Cache every dataset and weight file that an experiment needs, for nodes without a network."""
    from benchmark.config.loading import added_models, load_config
    from benchmark.config.values import parse_overrides
    from benchmark.running.data import bundles_for
    from benchmark.scoring.availability import fetch_backbone, fetch_metric
    from benchmark.scoring.files.finding import find_metrics
    from benchmark.store.downloads import fetch

    overrides = parse_overrides(context.args) | ({"data": list(map(str, data))} if data else {})
    models = added_models(model or (), overrides)
    config = load_config(experiment, profile.lower(), overrides, models=models)
    settings = config.experiment
    needs_no_target = settings.no_reference or (settings.track.no_reference if find_spec("pyiqa") else ())
    metrics = settings.metrics + needs_no_target
    found = find_metrics(metrics).values()
    needs = {metric.backbone for metric in found if metric.backbone}
    for variant in config.run_here:
        needs.update(variant.method.backbones())
        for scale in settings.scales:
            if not variant.method.refusal(scale):
                needs.update(need for spec in variant.method.parts(scale).values() for need in spec.needs)
    for bundle in bundles_for(config):
        results.print(f"{bundle.name}: {os.path.commonpath(fetch(bundle))}", soft_wrap=True)
    for name in sorted(needs):
        results.print(f"{name}: {fetch_backbone(name)}", soft_wrap=True)
    for metric in found:
        fetch_metric(metric)
    say(f"All that {config.name} needs under profile {config.profile} is cached.")
