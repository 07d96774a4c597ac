"""`status`, `clean` and `download`."""

import sys
from dataclasses import asdict
from importlib.util import find_spec
from typing import Annotated

import typer

from benchmark.cli.options import RUNS, ExperimentName, Json, Out, Profile, print_json, size_in_words
from benchmark.terminal import results, say
from zoomkit.errors import UserError


def status(out: Out = RUNS, json: Json = False) -> None:
    """Show what is done, running, failed, stale and still to do."""
    from benchmark.running.status import statuses
    from benchmark.store import Store

    found = statuses(Store(out))
    if not found:
        raise UserError(f"{out} holds no run: run an experiment first, or correct --out.")
    if json:
        print_json([asdict(each) for each in found])
    for each in () if json else found:
        results.print(f"{each.experiment}, profile {each.profile}")
        for stage, states in each.stages.items():
            results.print(f"  {stage:8} {', '.join(f'{count} {state}' for state, count in states.items() if count)}")
        for line in (*(f"running: {title}" for title in each.running), *each.failed, *each.notes):
            results.print(f"  {line}", soft_wrap=True)


def clean(out: Out = RUNS, yes: Annotated[bool, typer.Option("--yes", help="Delete without asking.")] = False) -> None:
    """Free predictions, and weights from earlier code or data. Scores, tables and prepared pairs stay."""
    from benchmark.running.cleaning import find_litter, remove
    from benchmark.store import Store

    if not (out / "_store").is_dir():
        raise UserError(f"{out} holds no run: correct --out.")
    litter = find_litter(Store(out))
    if not litter:
        results.print("There is nothing to delete.")
        return
    results.print(f"To delete from {out / '_store'}:", soft_wrap=True)
    for kind in dict.fromkeys(each.kind for each in litter):
        sizes = [each.size for each in litter if each.kind == kind]
        results.print(f"  {kind}: {len(sizes)}, {size_in_words(sum(sizes))}", soft_wrap=True)
    if yes or (sys.stdin.isatty() and typer.confirm("Delete them?")):
        remove(litter, Store(out))
        results.print("Deleted.")
    else:
        say("Nothing was deleted: pass --yes to go ahead.")


def download(context: typer.Context, experiment: ExperimentName, profile: Profile = "quick") -> None:
    """Cache every weight file that an experiment needs, for nodes without a network."""
    from benchmark.running.config import load_config
    from benchmark.running.values import parse_overrides
    from benchmark.scoring.availability import fetch_metric
    from benchmark.scoring.catalogue import METRICS
    from zoomkit.nets.pretrained import locate

    config = load_config(experiment, profile.lower(), parse_overrides(context.args))
    settings = config.experiment
    metrics = settings.metrics + (settings.no_reference if settings.lenses == 2 and find_spec("pyiqa") else ())
    needs = {backbone for name in metrics if (backbone := METRICS[name].backbone)}
    for method in (variant.method for variant in config.variants):
        specs = [
            spec for scale in settings.scales if not method.refusal(scale) for spec in method.parts(scale).values()
        ]
        needs |= {*method.backbones(), *(need for spec in specs for need in spec.needs)}
    for name in sorted(needs):
        results.print(f"{name}: {locate(name)}", soft_wrap=True)
    for name in metrics:
        fetch_metric(name)
    say(f"All that {config.name} needs under profile {config.profile} is cached.")
