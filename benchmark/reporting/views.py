"""Writing every table and figure of a manifest beside it."""

from dataclasses import dataclass
from itertools import chain, product
from pathlib import Path

from benchmark.reporting.claims import claim_tables, judge_claims
from benchmark.reporting.differences import difference_tables
from benchmark.reporting.figures.crops import draw_crops
from benchmark.reporting.figures.findings import draw_findings
from benchmark.reporting.figures.grid import draw_grid
from benchmark.reporting.formats.bibliography import to_bibtex
from benchmark.reporting.formats.latex import floats_of
from benchmark.reporting.formats.plain import markdown_text, to_csv, to_terminal
from benchmark.reporting.formats.preview import write_preview
from benchmark.reporting.paper.numbers import to_macros
from benchmark.reporting.paper.writing import RENDERERS, PaperFolder, refresh_borrowers
from benchmark.reporting.ranking import Ranking, rankings_of
from benchmark.reporting.reported import beside_measured
from benchmark.reporting.score_tables import score_tables
from benchmark.reporting.table import Table
from benchmark.reporting.transfer import matrix_table
from benchmark.reporting.wording.headline import headline
from benchmark.results.manifest import Manifest
from benchmark.results.runs import FIGURES, TABLE_LISTING, KeptRun, table_files
from benchmark.results.scores import score_frame
from benchmark.store import write_text
from benchmark.terminal import results, say


@dataclass(frozen=True)
class Tables:
    rankings: list[Ranking]
    scores: list[Table]
    differences: list[Table]
    claims: list[Table]
    headline: str

    @classmethod
    def of(cls, manifest: Manifest) -> "Tables":
        rankings, judged = rankings_of(manifest), judge_claims(manifest)
        scores = [table for ranking in rankings for table in score_tables(ranking)]
        scores += [matrix_table(rankings[0])] if manifest.transfer else []
        differences = [table for ranking in rankings for table in difference_tables(ranking)]
        claims = claim_tables(manifest, rankings, judged)
        return cls(rankings, scores, differences, claims, headline(rankings[0], judged))


def write_views(manifest: Manifest, folder: Path, show: bool = True, reported: bool = False) -> Tables:
    tables, run = Tables.of(manifest), KeptRun(folder, manifest)
    reported = reported or (folder / "reported.tex").exists()  # a paper may be reading it
    files = {
        "table": tables.scores,
        "statistics": tables.differences + tables.claims,
        "reported": beside_measured(manifest, tables.rankings) if reported else [],
    }
    write_tables(files, folder, tables.headline)
    write_text(folder / "scores.csv", to_csv(score_frame(manifest)))
    write_text(folder / "references.bib", to_bibtex((*manifest.variants, *manifest.datasets)))
    write_text(folder / "numbers.tex", to_macros(manifest))
    if not manifest.transfer and any(variant.cell for variant in manifest.variants):
        draw_grid(manifest, folder / "grid")
    if manifest.samples:
        draw_crops(tables.rankings[0], run, folder / "crops")
        draw_findings(manifest, folder, folder / "findings")
    (paper := PaperFolder(run)).refresh()
    refresh_borrowers(run)
    floats = [text for table in chain(paper.tables, *files.values()) for text in floats_of(table)]
    figures = [folder / name for name in FIGURES if name.endswith(".pdf") and (folder / name).exists()]
    write_preview(floats, paper.figures + figures, folder / "preview.pdf")
    if show and tables.headline:
        results.print(tables.headline, end="\n\n")
    announce(tables.scores + tables.claims + files["reported"] if show else [], folder)
    return tables


def write_tables(files: dict[str, list[Table]], folder: Path, opening: str = "") -> None:
    """Writes each table by itself in `tables/`, and each kind together. `opening` starts `statistics.md`."""
    # An earlier run's must not pass for this one's. A user's own files in `tables/` stay.
    for path in (*map(folder.joinpath, FIGURES), *table_files(folder)):
        path.unlink(missing_ok=True)
    names = (table.name for tables in files.values() for table in tables)
    write_text(folder / TABLE_LISTING, "".join(f"{name}.{kind}\n" for name in names for kind in RENDERERS))
    for (name, tables), (kind, render) in product(files.items(), RENDERERS.items()):
        texts = [render(table) for table in tables]
        for table, text in zip(tables, texts, strict=True):
            write_text(folder / "tables" / f"{table.name}.{kind}", text)
        if (name, kind) == ("statistics", "md") and opening:
            texts = [f"{markdown_text(opening)}\n", *texts]
        if texts and kind != "csv":
            write_text(folder / f"{name}.{kind}", "\n".join(texts))
        elif kind != "csv":
            (folder / f"{name}.{kind}").unlink(missing_ok=True)


def show_first_seed(manifest: Manifest) -> None:
    results.print("A first table, of one seed. The other seeds are still to come.", end="\n\n")
    _show(score_tables(rankings_of(manifest)[0]))


def _show(tables: list[Table]) -> None:
    for table in tables:
        results.print(*to_terminal(table), table.caption, end="\n\n")


def announce(tables: list[Table], folder: Path) -> None:
    _show(tables)
    say(f"The results are in {folder}")
