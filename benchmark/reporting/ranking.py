"""The rows of a run that one table or figure shows, with their columns."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from benchmark.config.experiment import MAIN
from benchmark.config.style import FigureStyle, Marked, TableStyle
from benchmark.reporting.columns import Column
from benchmark.reporting.copied import COPIED, CopiedVariant
from benchmark.reporting.formats.bibliography import cite_keys
from benchmark.reporting.formats.latex import joined
from benchmark.reporting.table import Latex
from benchmark.results.manifest import DatasetInfo, Manifest, Series, SideTableInfo, VariantInfo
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
    run_name: str = ""  # The same, with its number.
    profile: str = ""  # That run's.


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

    @classmethod
    def of_variants(cls, manifest: Manifest, variants: Sequence[VariantInfo]) -> "Ranking":
        """Returns any of the run's rows or grid cells, for a figure that needs no table."""
        rows = [RankedRow(variant, variant.label, "", "", variant.name) for variant in variants]
        return replace(cls.of(manifest), rows=rows, reference=None)

    @property
    def manifest(self) -> Manifest:
        return self.summary.manifest

    @property
    def variants(self) -> list[VariantInfo]:
        return [row.variant for row in self.rows]

    @cached_property
    def names(self) -> list[str]:
        """The rows' names in a caption. Rows of one label are told apart by their groups, or else by their places."""
        labels = [
            joined([row.label, COPIED], "") if isinstance(row.variant, CopiedVariant) else row.label
            for row in self.rows
        ]
        places = [(label, row.group) for label, row in zip(labels, self.rows, strict=True)]
        with_label, in_place, names = Counter(labels), Counter(places), []
        for number, (label, group) in enumerate(places, start=1):
            telling = group if group and in_place[label, group] == 1 else f"row {number}"
            names.append(label if with_label[label] == 1 else joined([label, " (", telling, ")"], ""))
        return names

    @cached_property
    def scored_rows(self) -> dict[str, RankedRow]:
        """The rows that have a measured value here, by their names. Of the others, little is known."""

        def is_scored(row: RankedRow) -> bool:
            places = ((group, metric) for group in self.groups for metric in self.metrics(group))
            return any(own.has_values for place in places for own in self.summary.series(row.variant, *place))

        return {name: row for name, row in zip(self.names, self.rows, strict=True) if is_scored(row)}

    @property
    def with_one_checkpoint(self) -> list[str]:
        """The names of the rows whose weights were given, or were trained with only one seed."""
        return [
            name
            for name, row in self.scored_rows.items()
            if (self.summary.seeds(row.variant) or bool(row.variant.origin)) == 1
        ]

    @property
    def ranks_copied(self) -> bool:
        return isinstance(self.style, TableStyle) and self.style.rank_reported

    @property
    def leading_groups(self) -> list[Group]:
        return [group for group in self.groups if group.is_leading]

    @property
    def seed_counts(self) -> set[int]:
        """A grid's cell, or a row of another run, may have its own number of seeds."""
        return set(filter(None, map(self.summary.seeds, (row.variant for row in self.scored_rows.values()))))

    def on(self, groups: Sequence[Group]) -> "Ranking":
        """Returns the same rows on only these groups."""
        return replace(self, groups=list(groups))

    def as_drawn(self, rows: Sequence[RankedRow], groups: Sequence[Group], metrics: Sequence[str] = ()) -> "Ranking":
        """Returns only what a figure really shows, so that its caption speaks of nothing else."""
        labels = {name.lower(): label for name, label in self.style.metrics.items()}
        style = self.style.but(metrics={name: labels.get(name.lower()) for name in metrics} or self.style.metrics)
        return replace(self, style=style, rows=list(rows), groups=list(groups), reference=None, _columns={})

    def metrics(self, group: Group) -> list[str]:
        measured = {metric.lower(): metric for metric in self.summary.metrics(group)}
        return [measured[name.lower()] for name in self.style.metrics or measured if name.lower() in measured]

    def facts_of(self, metric: str) -> MetricFacts:
        """Returns them with the style's heading and decimals."""
        facts = self.manifest.facts_of(metric)
        label = next((label for name, label in self.style.metrics.items() if name.lower() == metric.lower()), None)
        digits = next((n for name, n in self.style.decimals.items() if name.lower() == metric.lower()), facts.digits)
        return replace(facts, heading=text_of(label) if label else facts.heading, digits=digits)

    def column_of(self, metric: str, series: Sequence[Sequence[Series]], group: Group | None = None) -> Column:
        """A sweep chooses on its scenes, so no test on them would hold. Copied figures come with a whole `group`."""
        names = [f"{row.label} of {row.run}" if row.run else row.label for row in self.rows]
        smallest = self.manifest.smallest_difference.get(metric)
        copied = {
            index: variant.figures.get((group, metric))
            for index, variant in enumerate(self.variants)
            if group and isinstance(variant, CopiedVariant)
        }
        return Column(
            self.facts_of(metric), names, series, smallest, not self.manifest.sweep, copied, self.ranks_copied
        )

    def columns(self, group: Group) -> list[Column]:
        """Returns one for each metric. They are kept, since several views ask for the same statistics."""
        if group not in self._columns:
            self._columns[group] = [
                self.column_of(
                    metric, [self.summary.ranked(variant, group, metric) for variant in self.variants], group
                )
                for metric in self.metrics(group)
            ]
        return self._columns[group]

    @property
    def every_column(self) -> list[tuple[Group, Column]]:
        return [(group, column) for group in self.groups for column in self.columns(group)]

    def label_of_whole(self, dataset: DatasetInfo) -> str:
        given = self.style.datasets.get(dataset.bare_name) or self.style.datasets.get(dataset.name)
        return text_of(given) if given else dataset.shown_name

    def dataset_label(self, group: Group) -> str:
        """A label that the style gives to a camera or a part stands alone."""
        narrowing = [name for name in (group.sensor, group.part) if name]
        if given := next(filter(None, map(self.style.datasets.get, narrowing)), None):
            return text_of(given)
        return joined([self.label_of_whole(self.manifest.dataset(group.dataset)), *narrowing], ": ")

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
