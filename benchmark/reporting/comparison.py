"""The tables of an ablation or comparison: a row for each variant, and columns for each dataset and scale."""

from itertools import groupby

from benchmark.manifest import Manifest, VariantInfo
from benchmark.reporting.captions import caption
from benchmark.reporting.describe import FACTS, facts_of, flag_notes
from benchmark.reporting.summary import REGIONS, Group, Summary
from benchmark.reporting.table import DASH, MARKS, Cell, Table, count, dashes, duration, heading, ranked
from benchmark.running.experiment import MAIN

_COSTS = ["Parameters", "Multiply-adds", "Latency", "Peak memory"]
_MOST_COLUMNS = 9  # of scores; more would not be readable on a page


def comparison_tables(manifest: Manifest) -> list[Table]:
    tables = []
    for name in (MAIN, *manifest.side_tables):
        summary, variants = Summary(manifest, side=name != MAIN), manifest.rows(name)
        pages = paginate(manifest, summary, variants)
        for number, groups in enumerate(pages, start=1):
            stem = manifest.experiment + f"-{name}" * (name != MAIN) + f"-{number}" * (len(pages) > 1)
            tables.append(_table(manifest, summary, variants, groups, name, stem))
    return tables


def paginate(manifest: Manifest, summary: Summary, variants: list[VariantInfo]) -> list[list[Group]]:
    """The groups that share each table. Costs are for one scale, and regions fill a table by themselves."""
    groups = [g for g in summary.groups if any(summary.series(v, g, summary.metrics(g)[0]) for v in variants)]
    costly = any(variant.costs or variant.seconds for variant in variants)
    pages: list[list[Group]] = []
    for _, same in groupby(groups, key=lambda group: (group.region and group.data, costly and group.scale)):
        pages.append([])
        for group in same:
            if pages[-1] and sum(len(summary.metrics(each)) for each in (*pages[-1], group)) > _MOST_COLUMNS:
                pages.append([])
            pages[-1].append(group)
    return pages


def sections_of(variants: list[VariantInfo]) -> dict[int, str]:
    return {
        i: v.section for i, v in enumerate(variants) if v.section and (not i or v.section != variants[i - 1].section)
    }


def group_heading(group: Group) -> str:
    """A table of regions has one dataset, which its caption names."""
    return REGIONS[group.region].capitalize() if group.region else group.title


def _table(
    manifest: Manifest, summary: Summary, variants: list[VariantInfo], groups: list[Group], which: str, name: str
) -> Table:
    rows = [facts_of(manifest, summary, variant, groups) for variant in variants]
    notes, every = flag_notes(rows), []
    for group in groups:
        for metric in summary.metrics(group):
            every += (means := [summary.mean(variant, group, metric) for variant in variants])
            for row, cell in zip(rows, ranked(means, metric), strict=True):
                row.append(cell)
    columns = [(group_heading(group), [heading(metric) for metric in summary.metrics(group)]) for group in groups]
    notes += [MARKS, dashes(every)]
    side, scale = manifest.side_tables.get(which), groups[0].scale
    if side and side.timings:
        notes.append(_add_timings(rows, columns, variants, scale))
    elif not side:
        notes.append(_add_costs(rows, columns, variants, scale))
    text = caption(manifest, summary, variants, groups, *notes, description=side.description if side else None)
    return Table(name, text, FACTS, columns, rows, {} if side else sections_of(variants))


def _add_costs(rows: list[list[Cell]], columns: list, variants: list[VariantInfo], scale: int) -> str:
    costs = [variant.costs.get(scale) for variant in variants]
    if not any(costs):
        return ""
    columns.append(("Cost", _COSTS))
    for row, variant, cost in zip(rows, variants, costs, strict=True):
        row[2] = Cell(variant.size or DASH)
        figures = cost and [
            count(cost.parameters),
            count(cost.multiply_adds),
            duration(cost.seconds),
            f"{cost.peak_bytes / 1e6:.0f} MB",
        ]
        row += map(Cell, figures or [DASH] * len(_COSTS))
    where = "; ".join(dict.fromkeys(f"a {c.size[1]}×{c.size[0]} input on {c.device}" for c in costs if c))
    return f"Costs are for {where}, with per-image training; memory is that of tensors."


def _add_timings(rows: list[list[Cell]], columns: list, variants: list[VariantInfo], scale: int) -> str:
    timed = [variant.seconds.get(scale, {}) for variant in variants]
    stages = sorted({stage for seconds in timed for stage in seconds})
    if not stages:
        return ""
    columns.append(("Time for a pair", stages))
    for row, seconds in zip(rows, timed, strict=True):
        row += (Cell(duration(seconds[stage]) if stage in seconds else DASH) for stage in stages)
    return "Times are as they were in the run, whatever else the machine was doing."
