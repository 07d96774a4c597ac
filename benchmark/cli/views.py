"""`tables` and `report`."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from benchmark.cli.options import RUNS, Out
from benchmark.terminal import say
from zoomkit.errors import UserError, unknown

if TYPE_CHECKING:
    from benchmark.manifest import KernelManifest, Manifest

Finished = Annotated[str | None, typer.Argument(help="Default: every experiment and sweep in --out.")]


def finished_runs(experiment: str | None, out: Path) -> Iterator[tuple[Path, "Manifest | KernelManifest"]]:
    from benchmark.manifest import FILE, load_manifest
    from benchmark.sweeps.results import is_sweep, merge_trials

    folders = {path.name: path for path in sorted(out.glob("[!.]*")) if (path / FILE).exists() or is_sweep(path)}
    if not folders:
        raise UserError(f"{out} holds no run: run an experiment first, or correct --out.")
    names = [experiment, Path(experiment).stem, f"sweep-{Path(experiment).stem}"] if experiment else []
    if experiment and folders.keys().isdisjoint(names):
        raise UserError(f"{out}: {unknown('experiment', experiment, folders)}")
    for folder in [next(folders[name] for name in names if name in folders)] if names else folders.values():
        yield folder, merge_trials(folder) if is_sweep(folder) else load_manifest(folder)


def tables(
    experiment: Finished = None,
    out: Out = RUNS,
    reported: Annotated[bool, typer.Option("--reported", help="Also set the papers' figures beside ours.")] = False,
) -> None:
    """Rebuild tables, figures and scores.csv from a run's manifest."""
    from benchmark.reporting.kernels import write_kernel_views
    from benchmark.reporting.views import write_views

    for folder, manifest in finished_runs(experiment, out):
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

    for folder, manifest in finished_runs(experiment, out):
        if manifest.study == "kernels":
            write_kernel_views(manifest, folder, show=False)
        else:
            write_report(manifest, Tables.of(manifest), folder)
        say(f"Wrote {folder / FILE}")
