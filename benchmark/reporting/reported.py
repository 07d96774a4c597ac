"""The papers' own figures, beside ours and never ranked with them."""

from dataclasses import replace
from itertools import compress
from pathlib import Path
from typing import Literal

from benchmark.reporting.columns import Column, dashes, flag_notes
from benchmark.reporting.describe import flags, size, weights
from benchmark.reporting.ranking import Ranking
from benchmark.reporting.table import DASH, Cell, Table, heading, printed
from benchmark.reporting.wording.captions import caption
from benchmark.reporting.wording.clauses import listed
from benchmark.results.manifest import Manifest
from benchmark.results.summary import Group
from benchmark.yaml_files import read_yaml, validate
from zoomkit.errors import UserError, unknown
from zoomkit.settings import Settings

_LOWER_IS_BETTER = ("LPIPS", "NIQE", "PI", "BRISQUE", "DISTS", "FID")
_PACKAGE = Path(__file__).parent.parent
# Inside the package in a wheel; beside it in a checkout.
REPORTED = _PACKAGE / "reported" if (_PACKAGE / "reported").is_dir() else _PACKAGE.parent / "leaderboards" / "reported"


class ReportedGroup(Settings):
    data: str
    scale: int
    headings: tuple[str, ...]
    kind: Literal["scores", "seconds"] = "scores"

    @property
    def shown_headings(self) -> list[str]:
        if self.kind == "seconds":
            return [f"{stage} (s) ↓" for stage in self.headings]
        return [f"{metric} {'↓' if metric in _LOWER_IS_BETTER else '↑'}" for metric in self.headings]


class ReportedRow(Settings):
    label: str
    ours: str  # the row that stands for it here, as method/variant
    values: tuple[str, ...]  # as printed, group after group


class ReportedTable(Settings):
    source: str = ""  # set from its file's citation
    paper: str = ""  # Set from its file too.
    number: int
    note: str
    groups: tuple[ReportedGroup, ...]
    rows: tuple[ReportedRow, ...]

    @property
    def scales(self) -> list[int]:
        return list(dict.fromkeys(group.scale for group in self.groups))

    def title(self, scale: int) -> str:
        data = [group.data for group in self.groups if group.scale == scale and group.kind == "scores"]
        return f"{self.paper}, Table {self.number}: {listed(data)}, ×{scale}"

    def alone(self, scale: int) -> Table:
        kept = [group.scale == scale for group in self.groups for _ in group.headings]
        said = f"Reported figures are from Table {self.number} of {self.source}, and were not measured here."
        groups = [(f"Reported: {g.data} ×{scale}", g.shown_headings) for g in self.groups if g.scale == scale]
        rows = [
            [Cell(row.label), *(Cell(DASH if text == "-" else text) for text in compress(row.values, kept))]
            for row in self.rows
        ]
        return Table("reported", f"{said} {self.note}", ["Method"], groups, rows)


class _File(Settings):
    paper: str  # Its short name, for headings.
    citation: str
    tables: tuple[ReportedTable, ...]


def reported_tables() -> dict[str, ReportedTable]:
    files = {
        path.stem: validate(_File, read_yaml(path, as_text=True), path.name)
        for path in sorted(REPORTED.glob("[!.]*.yaml"))
    }
    return {
        f"{name}-{t.number}": t.but(source=file.citation, paper=file.paper)
        for name, file in files.items()
        for t in file.tables
    }


def beside_measured(manifest: Manifest, rankings: list[Ranking]) -> list[Table]:
    """Returns a table for each reported table and scale, and for each dataset that was measured alike."""
    known, tables = reported_tables(), list[Table]()
    for name in manifest.reported:
        if name not in known:
            raise UserError(f"{manifest.experiment}: {unknown('reported table', name, known)}")
        reported = known[name]
        wanted = {row.ours for row in reported.rows}
        ranking = max(rankings, key=lambda ranking: len(wanted & {variant.name for variant in ranking.variants}))
        has_targets = "PSNR" in reported.groups[0].headings
        alike = [g for g in ranking.groups if g.is_whole and manifest.dataset(g.dataset).has_targets == has_targets]
        for scale in reported.scales:
            alone = reported.alone(scale)
            for table in [_with_ours(alone, reported, ranking, g) for g in alike if g.scale == scale] or [alone]:
                tables.append(replace(table, name=f"{manifest.experiment}-reported-{len(tables) + 1}"))
    return tables


def _with_ours(table: Table, reported: ReportedTable, ranking: Ranking, group: Group) -> Table:
    manifest, summary = ranking.manifest, ranking.summary
    own = {row.variant.name: row for row in ranking.rows}
    ours, labels = [own.get(row.ours) for row in reported.rows], [row.label for row in reported.rows]
    columns = []
    for metric in ranking.metrics(group):
        series = [summary.ranked(row.variant, group, metric) if row else [] for row in ours]
        columns.append(Column(ranking.facts_of(metric), labels, series))
    names = [
        Cell(label, flags=flags(summary, row.variant, [group]) if row else "")
        for label, row in zip(labels, ours, strict=True)
    ]
    rows = []
    for index, (row, (_, *cells)) in enumerate(zip(ours, table.rows, strict=True)):
        about = [weights(manifest, row.variant, [group.scale]), size(row.variant, [group.scale])] if row else [DASH] * 2
        means = [printed(column.means[index].value, column.metric) for column in columns]
        rows.append([*map(Cell, (names[index].plain, *about, *means)), *cells])
    opening = f"{table.caption} Their data, training and protocol need not be ours, so nothing is ranked. Ours:"
    relabelled = [replace(row, label=label) for row, label in zip(ours, labels, strict=True) if row]
    measured = Ranking(ranking.name, ranking.style, summary, relabelled, [group], None)
    return replace(
        table,
        caption=caption(
            measured, flag_notes(names), dashes([(group.title, own) for own in columns], labels), description=opening
        ),
        facts=["Method", "Our weights", "Our size"],
        groups=[(f"Measured: {group.data}", [heading(column.metric) for column in columns]), *table.groups],
        rows=rows,
    )
