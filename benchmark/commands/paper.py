"""`tables --style` and `figure`."""

import re
from contextlib import suppress
from pathlib import Path

from benchmark.config.style import FigureStyle, Style, find_style, read_style
from benchmark.reporting.paper.writing import PaperFolder
from benchmark.results.manifest import Series
from benchmark.results.runs import KeptRun, find_run
from benchmark.yaml_files import validate
from methods.provenance.loading import fresh_code
from zoomkit.errors import UserError
from zoomkit.imaging.picture import Picture


def apply_style(run: str | None, out: Path, style: str, as_figure: bool = False) -> list[Path]:
    """Returns the LaTeX files that it wrote."""
    if run is None:
        raise UserError("a style is for one run: name it, as in `tables ablations --style FILE`.")
    path = find_style(style)
    paper, styled = PaperFolder(_find(run, out), _make_again), read_style(path, as_figure)
    try:
        return paper.apply(re.sub(r"[^\w+-]+", "-", path.stem), styled)
    except UserError as error:
        raise UserError(f"{path.name}: {error}") from None


def draw_figures(
    run: str, out: Path, scenes: list[str], boxes: list[str], rows: str | None, exposure: float = 0
) -> list[Path]:
    """The crops, and with no scene chosen the plots too. If earlier figures were removed, it draws only those."""
    from benchmark.reporting.paper.plots import NothingToDraw

    if boxes and len(scenes) != 1:
        raise UserError("--box is for one --scene: for several, write a style.")
    paper = PaperFolder(_find(run, out), _make_again)
    shared = {"rows": [row.strip() for row in rows.split(",")] if rows else []}
    if not scenes and not rows and not exposure and (restored := paper.restore()):
        return restored
    chosen = [{"image": scene, "boxes": [box.split(",") for box in boxes]} for scene in scenes]
    files = paper.apply(
        "crops", Style(figures=(validate(FigureStyle, shared | {"scenes": chosen, "exposure": exposure}, "figure"),))
    )
    for kind in () if scenes else ("cost", "curves"):
        with suppress(NothingToDraw):
            files += paper.apply(kind, Style(figures=(validate(FigureStyle, shared | {"kind": kind}, "figure"),)))
    return files


def _find(run: str, out: Path) -> KeptRun:
    """Finding a sweep takes slow imports, so it is tried last."""
    try:
        return find_run(run, out)
    except UserError:
        from benchmark.sweeps.runs import find_run_or_sweep

        return find_run_or_sweep(run, out)


def _make_again(run: KeptRun, series: Series, image: str, score: str) -> Picture:
    from benchmark.commands.predictions import Predictions, ScoredImage

    with fresh_code():
        return Predictions(run).picture(ScoredImage(series, image, score))
