"""`tables` and `report`."""

from typing import Annotated

import typer

from benchmark.cli.options import RUNS, Out
from benchmark.terminal import say

Finished = Annotated[str | None, typer.Argument(help="NAME or NAME@N. Default: every experiment and sweep in --out.")]


def tables(
    experiment: Finished = None,
    out: Out = RUNS,
    reported: Annotated[bool, typer.Option("--reported", help="Also set the papers' figures beside ours.")] = False,
) -> None:
    """Rebuild tables, figures and scores.csv from a run's manifest."""
    from benchmark.reporting.kernels import write_kernel_views
    from benchmark.reporting.views import write_views
    from benchmark.sweeps.runs import latest_runs

    for run in latest_runs(experiment, out):
        folder, manifest = run.folder, run.manifest
        if reported and (manifest.study == "kernels" or not manifest.reported):
            say(f"{folder.name} names no table of a paper under `reported`.")
        if manifest.study == "kernels":
            write_kernel_views(manifest, folder)
        else:
            write_views(manifest, folder, reported=reported)


def report(experiment: Finished = None, out: Out = RUNS) -> None:
    """Rebuild report.html, one file that works offline."""
    from benchmark.reporting.html.report import FILE, write_report
    from benchmark.reporting.kernels import write_kernel_views
    from benchmark.reporting.views import Tables
    from benchmark.sweeps.runs import latest_runs

    for run in latest_runs(experiment, out):
        folder, manifest = run.folder, run.manifest
        if manifest.study == "kernels":
            write_kernel_views(manifest, folder, show=False)
        else:
            write_report(manifest, Tables.of(manifest), folder)
        say(f"Wrote {folder / FILE}")
