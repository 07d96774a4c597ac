"""Writing every view of a manifest beside it."""

from pathlib import Path

from benchmark.manifest import Manifest
from benchmark.reporting.figures import draw_crops, draw_grid
from benchmark.reporting.latex import to_latex
from benchmark.reporting.plain import to_csv, to_markdown, to_terminal
from benchmark.reporting.table import build_table
from benchmark.store import write_text
from benchmark.terminal import results, say


def write_views(manifest: Manifest, folder: Path, show: bool = True) -> None:
    table = build_table(manifest)
    write_text(folder / "scores.csv", to_csv(manifest))
    write_text(folder / "table.tex", to_latex(table))
    write_text(folder / "table.md", to_markdown(table))
    for name in ("grid.pdf", "grid.png", "crops.pdf", "crops.png"):  # an earlier run's must not pass for ours
        (folder / name).unlink(missing_ok=True)
    if manifest.scores and any(variant.cell for variant in manifest.variants):
        draw_grid(manifest, folder / "grid")
    if manifest.samples:
        draw_crops(manifest, folder, folder / "crops")
    if show:
        results.print(*to_terminal(table), table.caption)
    say(f"Tables, figures and scores.csv are in {folder}")
