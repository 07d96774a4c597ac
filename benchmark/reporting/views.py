"""Writing every table and figure of a manifest beside it."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from benchmark.manifest import Manifest, Series
from benchmark.reporting.bibliography import to_bibtex
from benchmark.reporting.claims import claim_tables
from benchmark.reporting.comparison import Board, boards_of, score_tables
from benchmark.reporting.differences import difference_tables
from benchmark.reporting.figures import draw_crops, draw_grid
from benchmark.reporting.findings import draw_findings
from benchmark.reporting.latex import floats_of, to_latex
from benchmark.reporting.plain import scores_csv, to_csv, to_markdown, to_terminal
from benchmark.reporting.preview import previewing
from benchmark.reporting.reported import beside_measured
from benchmark.reporting.table import Table
from benchmark.reporting.transfer import matrix_table
from benchmark.store import write_text
from benchmark.terminal import results, say


@dataclass(frozen=True)
class Tables:
    boards: list[Board]
    scores: list[Table]
    differences: list[Table]
    claims: list[Table]

    @classmethod
    def of(cls, manifest: Manifest) -> "Tables":
        """A sweep chooses on its scenes, so no test on them would hold."""
        boards = boards_of(manifest)
        scores = [table for board in boards for table in score_tables(board)]
        scores += [matrix_table(board) for board in boards[:1] if manifest.transfer]
        differences = [table for board in boards if not manifest.sweep for table in difference_tables(board)]
        return cls(boards, scores, differences, claim_tables(manifest, boards))


def write_views(manifest: Manifest, folder: Path, show: bool = True, reported: bool = False) -> Tables:
    tables = Tables.of(manifest)
    reported = reported or (folder / "reported.tex").exists()  # a paper may be reading it
    files = {
        "table": tables.scores,
        "statistics": tables.differences + tables.claims,
        "reported": beside_measured(manifest, tables.boards) if reported and tables.boards else [],
    }
    write_tables(files, folder)
    with previewing([each for group in files.values() for t in group for each in floats_of(t)], folder / "preview.pdf"):
        protocols = {dataset.name: dataset.protocol for dataset in manifest.datasets}
        write_scores(manifest.scores, manifest.split, protocols, folder)
        write_text(folder / "references.bib", to_bibtex(manifest))
        if not manifest.transfer and any(variant.cell for variant in manifest.variants):
            draw_grid(manifest, folder / "grid")
        if manifest.samples:
            draw_crops(manifest, folder, folder / "crops")
            draw_findings(manifest, folder, folder / "findings")
    announce(tables.scores + tables.claims + files["reported"] if show else [], folder)
    return tables


def write_tables(files: dict[str, list[Table]], folder: Path) -> None:
    """Each table by itself in `tables/`, and each kind together."""
    # An earlier run's must not pass for this one's. A user's own files in `tables/` stay.
    listing = folder / "tables" / ".written"
    earlier = (
        {listing.with_name(Path(name).name) for name in listing.read_text("utf-8").splitlines()}
        if listing.exists()
        else ()
    )
    figures = (f"{name}.{kind}" for name in ("grid", "crops", "findings", "kernels") for kind in ("pdf", "png"))
    for path in (*map(folder.joinpath, figures), *earlier):
        path.unlink(missing_ok=True)
    names = (table.name for tables in files.values() for table in tables)
    write_text(listing, "".join(f"{name}.{kind}\n" for name in names for kind in ("tex", "md", "csv")))
    for name, tables in files.items():
        for suffix, render in ((".tex", to_latex), (".md", to_markdown), (".csv", to_csv)):
            texts = [render(table) for table in tables]
            for table, text in zip(tables, texts, strict=True):
                write_text(folder / "tables" / f"{table.name}{suffix}", text)
            if texts and suffix != ".csv":
                write_text(folder / f"{name}{suffix}", "\n".join(texts))
            elif suffix != ".csv":
                (folder / f"{name}{suffix}").unlink(missing_ok=True)


def write_scores(scores: Iterable[Series], split: str, protocols: dict[str, str], folder: Path) -> None:
    write_text(folder / "scores.csv", scores_csv(scores, split, protocols))


def announce(tables: list[Table], folder: Path) -> None:
    for table in tables:
        results.print(*to_terminal(table), table.caption)
    say(f"The results are in {folder}")
