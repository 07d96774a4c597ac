"""A pack's scores and tables. All are made from one record of the run, so the receiver can make them again."""

import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmark import reporting, results
from benchmark.commands.pack.contents import RESULTS, SCORES, Pack
from benchmark.config.style import TableStyle
from benchmark.reporting.formats.plain import to_csv
from benchmark.reporting.paper.numbers import to_macros
from benchmark.reporting.paper.selection import select
from benchmark.reporting.paper.writing import FOLDER, RENDERERS, table_styles
from benchmark.reporting.reported import beside_measured
from benchmark.reporting.score_tables import styled_table
from benchmark.reporting.views import Tables, write_tables
from benchmark.results.manifest import DatasetInfo, Manifest, VariantInfo
from benchmark.results.runs import KeptRun
from benchmark.results.scores import score_frame
from benchmark.store import key_of
from benchmark.terminal import say
from methods.facts import Paper
from zoomkit.errors import UserError
from zoomkit.settings import without_folders

REPORTED = f"{RESULTS}/reported.tex"
# How the lines that hold cells begin, or what they contain. The others are captions and summaries.
_CELLS = {".csv": re.compile(r""), ".md": re.compile(r"^\|"), ".tex": re.compile(r" & |^\\zoomdefine")}
_FIGURE = re.compile(r"[-−]?\d+(?:[.,]\d+)*")


def anonymous(manifest: Manifest) -> Manifest:
    """Returns what tables need of it. A W&B run would lead to its owner, who may also be among the cited authors."""

    def unsigned(cited: VariantInfo | DatasetInfo) -> Paper | str:
        return replace(cited.citation, authors="") if isinstance(cited.citation, Paper) else cited.citation

    parts = {key: part.but(record=part.record.but(curve=(), run_id="")) for key, part in manifest.parts.items()}
    kept = manifest.but(
        samples=(),
        style=None,
        finished="",
        parts=parts,
        variants=tuple(row.but(citation=unsigned(row), training_pairs="") for row in manifest.variants),
        datasets=tuple(dataset.but(citation=unsigned(dataset)) for dataset in manifest.datasets),
    )
    return Manifest.model_validate(without_folders(kept.model_dump(mode="json")))


def own_styles(run: KeptRun) -> dict[str, TableStyle]:
    """Returns the styles of the run's tables for a paper, by their files' names."""
    styles = {}
    for name, style in table_styles(run).items():
        if any(row.run for row in style.rows):
            say(f"The table {FOLDER}/{name} is left out, because it shows rows of another run.")
        else:
            styles[name] = style
    return styles


def results_of(manifest: Manifest, styles: Mapping[str, TableStyle], reported: bool) -> dict[str, str]:
    """Returns the text of the scores and of each table, by its place."""
    tables = Tables.of(manifest)
    kinds = {
        "table": tables.scores,
        "statistics": tables.differences + tables.claims,
        "reported": beside_measured(manifest, tables.rankings) if reported else [],
    }
    texts = {SCORES: to_csv(score_frame(manifest)), f"{RESULTS}/numbers.tex": to_macros(manifest)}
    with TemporaryDirectory() as scratch:
        write_tables(kinds, Path(scratch, RESULTS), tables.headline)
        for path in Path(scratch).rglob("[!.]*.*"):
            texts[path.relative_to(scratch).as_posix()] = path.read_text("utf-8")
    for name, style in styles.items():
        with suppress(UserError):  # A row that is copied from the author's own catalogue cannot be made elsewhere.
            table = styled_table(select(name, style, {"": KeptRun(Path(manifest.experiment), manifest)}), style)
            texts |= {f"{RESULTS}/{FOLDER}/{name}.{kind}": render(table) for kind, render in RENDERERS.items()}
    return texts


def reporting_digest() -> str:
    """It changes with any edit of the code that words tables, which the release's number does not."""
    folders = (Path(package.__path__[0]) for package in (reporting, results))
    return key_of(sorted(path.read_text("utf-8") for folder in folders for path in folder.rglob("*.py")))


@dataclass
class TableCheck:
    faults: list[str] = field(default_factory=list)
    agreeing: int = 0
    doubts: dict[str, str] = field(default_factory=dict)  # Why a file is not verified in full, by its place.


def check_tables(pack: Pack, manifest: Manifest, folder: Path) -> TableCheck:
    """Another release may word a table differently, so under one only a difference in the cells' figures is a fault."""
    check, made = TableCheck(), results_of(manifest, pack.styles, REPORTED in pack.files)
    is_same_release = pack.tables_by == reporting_digest()
    for place in pack.files:
        if not place.startswith(f"{RESULTS}/") or not (cells := _CELLS.get(Path(place).suffix)):
            continue
        packed = (folder / place).read_text("utf-8", errors="replace")
        if place not in made and is_same_release and Path(place).parent.name != FOLDER:
            check.faults.append(f"{place} is no table of the packed run.")
        elif place not in made:
            check.doubts[place] = "no such table can be made here of the packed scores"
        elif packed == made[place]:
            check.agreeing += 1
        elif is_same_release or _figures(packed, cells) != _figures(made[place], cells):
            check.faults.append(f"{place} does not follow from the packed run: {_difference(packed, made[place])}.")
        else:
            check.doubts[place] = (
                f"another release wrote it, and only its cells' figures agree: {_difference(packed, made[place])}"
            )
    return check


def _figures(text: str, cells: re.Pattern[str]) -> list[str]:
    return [figure for line in filter(cells.search, text.splitlines()) for figure in _FIGURE.findall(line)]


def _difference(packed: str, made: str) -> str:
    """Says in which words two texts first differ."""
    ours, theirs = made.split(), packed.split()
    pairs = enumerate(zip(ours, theirs, strict=False))
    start = next((index for index, (own, other) in pairs if own != other), min(len(ours), len(theirs)))
    shown = slice(max(start - 2, 0), start + 4)
    return f"it has '{' '.join(theirs[shown])}' for '{' '.join(ours[shown])}'"
