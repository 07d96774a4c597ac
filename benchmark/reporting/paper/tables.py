"""A table as a style sets it."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import reduce
from itertools import groupby

from benchmark.config.style import Fact, TableStyle, Tick
from benchmark.config.values import flatten
from benchmark.reporting.captions import brief, caption
from benchmark.reporting.columns import Column, brief_marks, dashes
from benchmark.reporting.describe import flag_notes, flags, parameters, steps, trained_on
from benchmark.reporting.formats.latex import escape, joined
from benchmark.reporting.paper.selection import Selection, text_of
from benchmark.reporting.score_tables import UNSEEN
from benchmark.reporting.table import DASH, TICK, Cell, Latex, Table, count, duration, heading
from benchmark.results.manifest import VariantInfo
from benchmark.results.summary import REGIONS, Group
from benchmark.store.records import CostRecord
from zoomkit.errors import UserError, unknown

_HEADINGS: dict[Fact, str] = {
    "trained-on": "Trained on",
    "steps": "Steps",
    "parameters": "Params",
    "multiply-adds": "Mult-Adds",
    "latency": "Time",
    "memory": "Memory",
}


@dataclass(frozen=True)
class _Block:
    """The columns of one dataset at one scale, with a line of cells for each row."""

    headings: list[str]
    cells: list[list[Cell]]


def styled_table(chosen: Selection, style: TableStyle, name: str) -> Table:
    columns = {group: [chosen.column(group, metric) for metric in chosen.metrics(group)] for group in chosen.groups}
    if all(mean.value is None for own in columns.values() for column in own for mean in column.means):
        raise UserError("none of its rows has a score on those datasets at those scales: name others.")
    blocks = {group: _block(chosen, style, own) for group, own in columns.items() if own}
    table = _by_scale(chosen, style, blocks) if style.scales_as == "rows" else _side_by_side(chosen, style, blocks)
    manifest, summary, variants, groups = chosen.manifest, chosen.summary, chosen.variants, list(blocks)
    last = [UNSEEN if manifest.transfer else "", brief_marks(table.rows)]
    if len({group.scale for group in groups}) == 1 and style.scales_as == "columns":
        last.insert(0, f"Scale ×{groups[0].scale}.")
    if style.region and any(group.region for group in groups):
        last.insert(0, f"{REGIONS[style.region].capitalize()}.")
    if style.differences:
        label = chosen.rows[chosen.place_of(style.differences)].label
        last.append(joined([joined(["In brackets, the difference from", label], " "), "."], ""))
    if "multiply-adds" in style.columns and (inputs := chosen.measured_inputs({group.scale for group in groups})):
        size = "a {}×{} output".format(*style.output_size) if style.output_size else inputs
        last.append(f"Multiply-adds are for {size}.")
    every = [column for own in columns.values() for column in own]
    notes = *flag_notes(manifest, summary, variants, groups), dashes(every)
    given = text_of(style.caption) if style.caption else None
    table = replace(
        table,
        name=name,
        caption=caption(manifest, summary, variants, groups, *notes, *last, description=given),
        brief=given or brief(manifest, variants, groups, *last),
        label=style.label or "",
        width=style.width,
    )
    return _transposed(table) if style.transpose else table


def _block(chosen: Selection, style: TableStyle, columns: list[Column]) -> _Block:
    lines = [list(line) for line in zip(*(_cells(chosen, style, column) for column in columns), strict=True)]
    headings = [_heading(column, style.marks.arrows and not style.together) for column in columns]
    if not style.together:
        return _Block(headings, lines)
    shared = [
        line[0]
        if {cell.text for cell in line} == {DASH}
        else reduce(lambda rest, cell: replace(cell, then=rest), line[::-1])
        for line in lines
    ]
    return _Block([joined(headings, "/")], [[cell] for cell in shared])


def _heading(column: Column, with_arrow: bool) -> str:
    label = column.metric.heading
    return joined([label, heading(column.metric).removeprefix(label)], "") if with_arrow else label


def _cells(chosen: Selection, style: TableStyle, column: Column) -> list[Cell]:
    marks, cells = style.marks, []
    reference = chosen.place_of(style.differences) if style.differences else None
    base = None if reference is None else column.means[reference].value
    for row, cell in enumerate(column.cells(marks.ties and not chosen.manifest.sweep)):
        value = column.means[row].value
        has_difference = base is not None and value is not None and row != reference
        cells.append(
            replace(
                cell,
                mark=cell.mark if cell.mark and getattr(marks, cell.mark) else None,
                spread=cell.spread if marks.spread else "",
                difference=f"{(value or 0) - (base or 0):+z.{column.metric.digits}f}" if has_difference else "",
            )
        )
    return cells


def _side_by_side(chosen: Selection, style: TableStyle, blocks: dict[Group, _Block]) -> Table:
    scales = sorted({group.scale for group in blocks})
    facts, rows = _facts(chosen, style, scales)
    for block in blocks.values():
        rows = [row + line for row, line in zip(rows, block.cells, strict=True)]
    groups = [(_title(chosen, group, style), block.headings) for group, block in blocks.items()]
    over: list[tuple[str, int]] = []
    if len(scales) > 1:
        over = [(title, len(list(same))) for title, same in groupby(title for title, _ in groups)]
        groups = [(f"×{group.scale}", block.headings) for group, block in blocks.items()]
    titles = [row.group for row in chosen.rows]
    if style.group_heading is not None:
        rows = [[Cell(title), *row] for title, row in zip(titles, rows, strict=True)]
        return Table("", "", [text_of(style.group_heading), *facts], groups, rows, has_group_column=True, over=over)
    sections = {index: title for index, title in enumerate(titles) if title != ["", *titles][index]}
    return Table("", "", facts, groups, rows, sections, over=over)


def _by_scale(chosen: Selection, style: TableStyle, blocks: dict[Group, _Block]) -> Table:
    places = {(group.dataset, group.sensor, group.region): group for group in blocks}
    rows, facts = [], list[str]()
    for scale in sorted({group.scale for group in blocks}):
        facts, described = _facts(chosen, style, [scale])
        for index, row in enumerate(described):
            cells = []
            for group in places.values():
                block = blocks.get(replace(group, scale=scale))
                cells += block.cells[index] if block else [Cell(DASH)] * len(blocks[group].headings)
            if any(cell.text != DASH for cell in cells):
                rows.append([Cell(f"×{scale}"), *row, *cells])
    groups = [(_title(chosen, group, style), blocks[group].headings) for group in places.values()]
    return Table("", "", ["Scale", *facts], groups, rows, has_group_column=True)


def _title(chosen: Selection, group: Group, style: TableStyle) -> str:
    label = chosen.dataset_label(group)
    return joined([label, f", {REGIONS[group.region]}"], "") if group.region and not style.region else label


def _facts(chosen: Selection, style: TableStyle, scales: list[int]) -> tuple[list[str], list[list[Cell]]]:
    """The headings and cells that describe the rows."""
    headings = [text_of(style.heading), *(text_of(tick.label) for tick in style.ticks)]
    headings += [text_of(label) if label else _HEADINGS[fact] for fact, label in style.columns.items()]
    ticks, rows = [_ticks(tick, chosen.variants) for tick in style.ticks], []
    groups = [group for group in chosen.groups if group.scale in scales]
    for index, row in enumerate(chosen.rows):
        raised = flags(chosen.manifest, chosen.summary, row.variant, groups) if style.marks.flags else ""
        name = Cell(row.label, flags=raised, cite=row.cite if style.cite else "")
        figures = (_fact(fact, chosen, style, row.variant, scales) for fact in style.columns)
        rows.append([name, *(Cell(own[index]) for own in ticks), *map(Cell, figures)])
    return headings, rows


def _ticks(tick: Tick, variants: list[VariantInfo]) -> list[str]:
    settings = [flatten(variant.settings) for variant in variants]
    if not any(tick.setting in each for each in settings):
        raise UserError(unknown("setting", tick.setting, dict.fromkeys(name for each in settings for name in each)))
    wanted = tick.value if isinstance(tick.value, list) else [tick.value]
    values = (each.get(tick.setting) for each in settings)
    return [TICK if (value if tick.value is None else value in wanted) else "" for value in values]


def _fact(fact: Fact, chosen: Selection, style: TableStyle, variant: VariantInfo, scales: list[int]) -> str:
    def measured(text: Callable[[CostRecord, int], str]) -> str:
        if not any(each.costs for each in chosen.variants):
            raise UserError(f"the run measured no {fact}: run it again with --costs=true, which retrains nothing.")
        return " / ".join(dict.fromkeys(text(variant.costs[s], s) for s in scales if s in variant.costs)) or DASH

    def multiply_adds(cost: CostRecord, scale: int) -> str:
        if style.output_size and variant.fits_each_image:  # Its training does not grow with the picture.
            return DASH
        pixels = cost.size[0] * cost.size[1] * scale**2
        return count(
            cost.multiply_adds * (style.output_size[0] * style.output_size[1] / pixels if style.output_size else 1)
        )

    match fact:
        case "trained-on":
            return trained_on(chosen.manifest, variant, scales)
        case "steps":
            return steps(chosen.manifest, variant, scales)
        case "parameters":
            return parameters(variant, scales) or DASH
        case "multiply-adds":
            return measured(multiply_adds)
        case "latency":
            return measured(lambda cost, _: duration(cost.seconds))
    return measured(lambda cost, _: f"{cost.peak_bytes / 1e6:.0f} MB")


def _transposed(table: Table) -> Table:
    """The methods become the columns."""
    first = int(table.has_group_column)
    names = [_as_heading(row[first]) for row in table.rows]
    titles = [row[0].text for row in table.rows] if first else _section_of_each(table)
    groups = [
        (title, [name for _, name in same])
        for title, same in groupby(zip(titles, names, strict=True), lambda each: each[0])
    ]
    overs = [title for title, number in table.over for _ in range(number)] or [""] * len(table.groups)
    labels = [("", fact) for fact in table.facts[first + 1 :]] + [
        (joined([over, f" {title}"], "") if over else title, each)
        for over, (title, headings) in zip(overs, table.groups, strict=True)
        for each in headings
    ]
    lines = list(zip(*table.rows, strict=True))[first + 1 :]
    rows = [[Cell(title), Cell(label), *line] for (title, label), line in zip(labels, lines, strict=True)]
    return replace(
        table, facts=["Dataset", "Metric"], groups=groups, rows=rows, sections={}, over=[], has_group_column=True
    )


def _section_of_each(table: Table) -> list[str]:
    starts = [
        max((start for start in table.sections if start <= index), default=-1) for index in range(len(table.rows))
    ]
    return [table.sections.get(start, "") for start in starts]


def _as_heading(name: Cell) -> str:
    cited = rf"\zoomcite{{{name.cite}}}" if name.cite else ""
    return Latex(
        name.plain, escape(name.text) + cited + (rf"\textsuperscript{{{escape(name.flags)}}}" if name.flags else "")
    )
