"""`tables`, `figure` and `report`."""

from pathlib import Path
from typing import Annotated

import typer

from benchmark.cli.options import RUNS, Out
from benchmark.terminal import results, say
from zoomkit.errors import UserError

Finished = Annotated[str | None, typer.Argument(help="NAME or NAME@N. Default: every experiment and sweep in --out.")]
StyleFile = Annotated[str | None, typer.Option(help="A YAML file, or one from `list styles`.")]


def tables(
    experiment: Finished = None,
    out: Out = RUNS,
    reported: Annotated[bool, typer.Option("--reported", help="Also set the papers' figures beside ours.")] = False,
    style: StyleFile = None,
) -> None:
    """Rebuild tables, figures and scores.csv from a run's manifest, or set them for a paper by a style."""
    if style:
        from benchmark.commands.paper import apply_style

        return _name(apply_style(experiment, out, style))
    from benchmark.commands.views import runs_to_show
    from benchmark.reporting.kernels import write_kernel_views
    from benchmark.reporting.views import write_views
    from benchmark.results.kernels import KernelStudy

    for run in runs_to_show(experiment, out):
        folder, manifest = run.folder, run.manifest
        if reported and (isinstance(manifest, KernelStudy) or not manifest.reported):
            say(f"{folder.name} names no table of a paper under `reported`.")
        if isinstance(manifest, KernelStudy):
            write_kernel_views(manifest, folder)
        else:
            write_views(manifest, folder, reported=reported)


def figure(
    experiment: Annotated[str, typer.Argument(help="NAME or NAME@N.")],
    out: Out = RUNS,
    style: StyleFile = None,
    scene: Annotated[list[str] | None, typer.Option(help="An image to show. May be repeated.")] = None,
    box: Annotated[list[str] | None, typer.Option(help="LEFT,TOP,WIDTH,HEIGHT on the one scene's target.")] = None,
    rows: Annotated[str | None, typer.Option(help="The rows to show, as in bicubic,edsr,zic.")] = None,
    exposure: Annotated[float, typer.Option(help="Stops by which every crop is shown brighter.")] = 0,
) -> None:
    """Draw a paper's figures: crops with their scores, quality against cost, and training curves."""
    from benchmark.commands.paper import apply_style, draw_figures

    if style and (scene or box or rows or exposure):
        raise UserError("a style names its own scenes, boxes, rows and exposure: leave out --style, or those options.")
    _name(
        apply_style(experiment, out, style, as_figure=True)
        if style
        else draw_figures(experiment, out, scene or [], box or [], rows, exposure)
    )


def _name(files: list[Path]) -> None:
    for file in files:
        results.print(str(file), soft_wrap=True)


def report(experiment: Finished = None, out: Out = RUNS) -> None:
    """Rebuild report.html, one file that works offline."""
    from benchmark.commands.views import runs_to_show
    from benchmark.reporting.html.report import FILE, write_report
    from benchmark.reporting.kernels import write_kernel_views
    from benchmark.reporting.views import Tables
    from benchmark.results.kernels import KernelStudy

    for run in runs_to_show(experiment, out):
        folder, manifest = run.folder, run.manifest
        if isinstance(manifest, KernelStudy):
            write_kernel_views(manifest, folder, show=False)
        else:
            write_report(manifest, Tables.of(manifest), folder)
        say(f"Wrote {folder / FILE}")
