"""The score tables: a row for each variant, and columns for each dataset and scale."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import groupby

from benchmark.config.experiment import MAIN
from benchmark.reporting.captions import brief, caption
from benchmark.reporting.columns import Column, brief_marks, meaning_of_marks
from benchmark.reporting.describe import describe_rows, flag_notes
from benchmark.reporting.table import DASH, Cell, Table, count, duration, heading, numbered
from benchmark.results.manifest import Manifest, VariantInfo
from benchmark.results.summary import REGIONS, Group, Summary

_COSTS = ["Parameters", "Multiply-adds", "Latency", "Peak memory"]
UNSEEN = "Each model was trained on another sensor."
MOST_COLUMNS = 9  # of numbers; more would not be readable on a page


@dataclass(frozen=True)
class Ranking:
    """The rows of the main table or of a side table, with their columns."""

    manifest: Manifest
    which: str = MAIN

    @cached_property
    def variants(self) -> list[VariantInfo]:
        return self.manifest.rows(self.which)

    @cached_property
    def summary(self) -> Summary:
        return Summary(self.manifest, side=self.which != MAIN)

    @cached_property
    def groups(self) -> list[Group]:
        """A side table ablates, which takes a target."""
        targets = {dataset.name: dataset.has_targets for dataset in self.manifest.datasets}
        return [group for group in self.summary.groups if self.which == MAIN or targets[group.dataset]]

    @cached_property
    def columns(self) -> dict[tuple[Group, str], Column]:
        return {
            (group, metric): Column(
                self.manifest.facts_of(metric),
                [variant.label for variant in self.variants],
                [self.summary.ranked(variant, group, metric) for variant in self.variants],
                self.manifest.smallest_difference.get(metric),
            )
            for group in self.groups
            for metric in self.summary.metrics(group)
        }

    @property
    def name(self) -> str:
        return self.manifest.experiment if self.which == MAIN else f"{self.manifest.experiment}-{self.which}"

    @property
    def reference(self) -> int:
        """The row from which differences are taken."""
        return next((row for row, each in enumerate(self.variants) if each.name == self.manifest.reference), 0)


def rankings_of(manifest: Manifest) -> list[Ranking]:
    return [ranking for which in (MAIN, *manifest.side_tables) if (ranking := Ranking(manifest, which)).variants]


def score_tables(ranking: Ranking) -> list[Table]:
    pages = _paginate(ranking)
    return [_table(ranking, groups, numbered(ranking.name, n, len(pages))) for n, groups in enumerate(pages, start=1)]


def _paginate(ranking: Ranking) -> list[list[Group]]:
    """The groups that share each table. Costs are for one scale, and regions fill a table by themselves."""
    costly = any(variant.costs or variant.seconds for variant in ranking.variants)
    groups = sorted(ranking.groups, key=lambda group: costly and group.scale)
    pages: list[list[Group]] = []
    for _, same in groupby(groups, key=lambda group: (group.region and group.data, costly and group.scale)):
        pages.append([])
        for group in same:
            if pages[-1] and sum(len(ranking.summary.metrics(each)) for each in (*pages[-1], group)) > MOST_COLUMNS:
                pages.append([])
            pages[-1].append(group)
    return pages


def _table(ranking: Ranking, groups: list[Group], name: str) -> Table:
    manifest, variants, summary = ranking.manifest, ranking.variants, ranking.summary
    costed = ranking.which == MAIN and any(groups[0].scale in variant.costs for variant in variants)
    facts, rows, shared = describe_rows(manifest, summary, variants, groups, with_parameters=not costed)
    columns = [column for (group, _), column in ranking.columns.items() if group in groups]
    for column in columns:
        for row, cell in zip(rows, column.cells(not manifest.sweep), strict=True):
            row.append(cell)
    # A table of regions has one dataset, which its caption names.
    titles = [REGIONS[group.region].capitalize() if group.region else group.title for group in groups]
    headings = [
        (t, [heading(summary.facts_of(metric)) for metric in summary.metrics(g)])
        for t, g in zip(titles, groups, strict=True)
    ]
    notes = list(shared)
    if manifest.transfer:
        notes.append("A column is the mean over the models whose training read no pair of its sensor.")
    notes += [*flag_notes(manifest, summary, variants, groups), meaning_of_marks(columns, rows, not manifest.sweep)]
    side, scale = manifest.side_tables.get(ranking.which), groups[0].scale
    if side and side.timings:
        notes.append(_add_timings(rows, headings, variants, scale))
    elif not side:
        notes.append(_add_costs(rows, headings, variants, scale))
    text = caption(manifest, summary, variants, groups, *notes, description=side.description if side else None)
    starts = [i for i, v in enumerate(variants) if v.section and (not i or v.section != variants[i - 1].section)]
    sections = {} if side else {i: variants[i].section for i in starts}
    table = Table(name, text, facts, headings, rows, sections).without_empty_columns()
    last = [
        f"{groups[0].data}." if groups[0].region else "",
        UNSEEN if manifest.transfer else "",
        brief_marks(table.rows),
    ]
    if costed and (cost := next(variant.costs[scale] for variant in variants if scale in variant.costs)):
        last.append(f"Costs are for a {cost.size[1]}×{cost.size[0]} input.")
    return replace(
        table, brief=brief(manifest, variants, groups, *last, description=side.description if side else None)
    )


def _add_costs(rows: list[list[Cell]], columns: list, variants: list[VariantInfo], scale: int) -> str:
    costs = [variant.costs.get(scale) for variant in variants]
    if not any(costs):
        return ""
    columns.append(("Cost", _COSTS))
    for row, cost in zip(rows, costs, strict=True):
        figures = cost and [
            count(cost.parameters),
            count(cost.multiply_adds),
            duration(cost.seconds),
            f"{cost.peak_bytes / 1e6:.0f} MB",
        ]
        row += map(Cell, figures or [DASH] * len(_COSTS))
    where = "; ".join(dict.fromkeys(f"a {c.size[1]}×{c.size[0]} input on {c.device}" for c in costs if c))
    notes = [f"Costs are for {where}, with per-image training; memory is that of tensors."]
    for variant, cost in zip(variants, costs, strict=True):
        if cost and cost.uncounted:
            notes.append(f"{variant.label}'s multiply-adds leave out {', '.join(cost.uncounted)}.")
    return " ".join(notes)


def _add_timings(rows: list[list[Cell]], columns: list, variants: list[VariantInfo], scale: int) -> str:
    timed = [variant.seconds.get(scale, {}) for variant in variants]
    stages = sorted({stage for seconds in timed for stage in seconds})
    if not stages:
        return ""
    columns.append(("Time for a pair", stages))
    for row, seconds in zip(rows, timed, strict=True):
        row += (Cell(duration(seconds[stage]) if stage in seconds else DASH) for stage in stages)
    return "Times are as they were in the run, whatever else the machine was doing."
