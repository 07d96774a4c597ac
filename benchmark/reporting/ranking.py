"""The rows of a run that one table or figure shows, with their columns."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace

from benchmark.config.experiment import MAIN
from benchmark.config.style import FigureStyle, Marked, TableStyle
from benchmark.reporting.columns import Column
from benchmark.reporting.formats.bibliography import cite_keys
from benchmark.reporting.table import Latex
from benchmark.results.manifest import Manifest, Series, SideTableInfo, VariantInfo
from benchmark.results.summary import Group, Summary
from benchmark.scoring.catalogue import MetricFacts
from benchmark.terminal import say


def text_of(words: str | Marked) -> str:
    return Latex(words.text or words.latex, words.latex) if isinstance(words, Marked) else words


@dataclass(frozen=True)
class RankedRow:
    variant: VariantInfo
    label: str
    group: str
    cite: str
    name_in_run: str  # A row from another run has a longer name as a variant.
    run: str = ""  # That other run, as the style names it.


@dataclass(frozen=True)
class Ranking:
    name: str
    style: TableStyle | FigureStyle
    summary: Summary
    rows: list[RankedRow]
    groups: list[Group]
    reference: int | None  # The row from which differences are taken.
    side_table: SideTableInfo | None = None
    _columns: dict[Group, list[Column]] = field(default_factory=dict)

    @classmethod
    def of(cls, manifest: Manifest, table: str = MAIN) -> "Ranking":
        """Returns the run's main table or a side table. A side table ablates, which takes a target."""
        variants, side_table = manifest.rows(table), None if table == MAIN else manifest.side_tables[table]
        summary = Summary(manifest, side=side_table is not None)
        rows = [
            RankedRow(variant, variant.label, "" if side_table else variant.section, key, variant.name)
            for variant, key in zip(variants, cite_keys(variants), strict=True)
        ]
        groups = [group for group in summary.groups if not side_table or manifest.dataset(group.dataset).has_targets]
        reference = next((index for index, row in enumerate(variants) if row.name == manifest.reference), 0)
        name = f"{manifest.experiment}-{table}" if side_table else manifest.experiment
        return cls(name, TableStyle(), summary, rows, groups, reference, side_table)

    @property
    def manifest(self) -> Manifest:
        return self.summary.manifest

    @property
    def variants(self) -> list[VariantInfo]:
        return [row.variant for row in self.rows]

    @property
    def leading_groups(self) -> list[Group]:
        return [group for group in self.groups if group.is_leading]

    @property
    def seed_counts(self) -> set[int]:
        """A grid's cell, or a row of another run, may have its own number of seeds."""
        return set(filter(None, map(self.summary.seeds, self.variants)))

    def on(self, groups: Sequence[Group]) -> "Ranking":
        """Returns the same rows on only these groups."""
        return replace(self, groups=list(groups))

    def metrics(self, group: Group) -> list[str]:
        measured = {metric.lower(): metric for metric in self.summary.metrics(group)}
        return [measured[name.lower()] for name in self.style.metrics or measured if name.lower() in measured]

    def facts_of(self, metric: str) -> MetricFacts:
        """Returns them with the style's heading and decimals."""
        facts = self.manifest.facts_of(metric)
        label = next((label for name, label in self.style.metrics.items() if name.lower() == metric.lower()), None)
        digits = next((n for name, n in self.style.decimals.items() if name.lower() == metric.lower()), facts.digits)
        return replace(facts, heading=text_of(label) if label else facts.heading, digits=digits)

    def column_of(self, metric: str, series: Sequence[Sequence[Series]]) -> Column:
        """A sweep chooses on its scenes, so no test on them would hold."""
        names = [f"{row.label} of {row.run}" if row.run else row.label for row in self.rows]
        smallest = self.manifest.smallest_difference.get(metric)
        return Column(self.facts_of(metric), names, series, smallest, is_tested=not self.manifest.sweep)

    def columns(self, group: Group) -> list[Column]:
        """Returns one for each metric. They are kept, since several views ask for the same statistics."""
        if group not in self._columns:
            self._columns[group] = [
                self.column_of(metric, [self.summary.ranked(variant, group, metric) for variant in self.variants])
                for metric in self.metrics(group)
            ]
        return self._columns[group]

    @property
    def every_column(self) -> list[tuple[Group, Column]]:
        return [(group, column) for group in self.groups for column in self.columns(group)]

    def dataset_label(self, group: Group) -> str:
        given = next(filter(None, map(self.style.datasets.get, self.summary.names_of(group))), None)
        name = text_of(given) if given else group.shown_name
        is_sensors_own = given and group.sensor in self.style.datasets
        return f"{name}: {group.sensor}" if group.sensor and not is_sensors_own else name

    def seeds_mark(self, row: RankedRow) -> str:
        """A plot has no column of seeds, so its labels say them where the rows' numbers differ."""
        seeds = self.summary.seeds(row.variant)
        return f" ({seeds} seed{'s' if seeds > 1 else ''})" if seeds and len(self.seed_counts) > 1 else ""

    def say_left_out(self, shown: Collection[str], reason: str) -> None:
        """A figure has no dash for a row, so one that the style names must not just vanish."""
        if self.style.rows and (absent := [row.label for row in self.rows if row.label not in shown]):
            say(f"The figure leaves out {', '.join(absent)}, for lack of {reason}.")


def rankings_of(manifest: Manifest) -> list[Ranking]:
    """Returns the tables that have rows. A run without any still has its main table."""
    tables = [table for table in (MAIN, *manifest.side_tables) if manifest.rows(table)]
    return [Ranking.of(manifest, table) for table in tables or [MAIN]]
