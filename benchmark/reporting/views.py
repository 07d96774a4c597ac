"""Writing every view of a manifest beside it."""

from collections.abc import Iterable, Mapping
from pathlib import Path

from benchmark.manifest import Manifest
from benchmark.reporting.comparison import comparison_tables
from benchmark.reporting.figures import draw_crops, draw_grid
from benchmark.reporting.findings import draw_findings
from benchmark.reporting.latex import to_latex
from benchmark.reporting.plain import score_rows, to_csv, to_markdown, to_terminal
from benchmark.reporting.table import Table
from benchmark.reporting.transfer import transfer_tables
from benchmark.store import write_text
from benchmark.terminal import results, say


def write_views(manifest: Manifest, folder: Path, show: bool = True) -> None:
    write_tables(
        (transfer_tables if manifest.transfer else comparison_tables)(manifest), score_rows(manifest), folder, show
    )
    if not manifest.transfer and any(variant.cell for variant in manifest.variants):
        draw_grid(manifest, folder / "grid")
    if manifest.samples:
        draw_crops(manifest, folder, folder / "crops")
        draw_findings(manifest, folder, folder / "findings")


def write_tables(tables: list[Table], scores: Iterable[Mapping[str, object]], folder: Path, show: bool) -> None:
    for figure in ("grid", "crops", "findings", "kernels"):  # an earlier run's must not pass for this one's
        for suffix in (".pdf", ".png"):
            (folder / f"{figure}{suffix}").unlink(missing_ok=True)
    write_text(folder / "scores.csv", to_csv(scores))
    write_text(folder / "table.tex", "\n".join(map(to_latex, tables)))
    write_text(folder / "table.md", "\n".join(map(to_markdown, tables)))
    for table in tables if show else ():
        results.print(*to_terminal(table), table.caption)
    say(f"Tables, figures and scores.csv are in {folder}")
