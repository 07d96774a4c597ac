"""The one table builder. It sets columns as a style says, for a run's own tables, a paper's and the boards'."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from itertools import groupby

from benchmark.config.style import TableStyle
from benchmark.reporting.columns import Column
from benchmark.reporting.copied import COPIED
from benchmark.reporting.formats.latex import escape, joined
from benchmark.reporting.ranking import text_of
from benchmark.reporting.table import DASH, Cell, Latex, Table, arrow
from zoomkit.errors import UserError


@dataclass(frozen=True)
class Stub:
    """What stands at the left of the scores. Each list has an item for every row."""

    names: list[Cell]
    groups: list[str]
    seeds: list[int | None]  # None for a row that no seed affects.
    facts: list[tuple[str, list[str]]]  # Further columns, each after its heading.


@dataclass(frozen=True)
class Block:
    """The columns of one dataset at one scale."""

    title: str
    scale: int
    columns: Sequence[Column]
    subtitle: str = ""  # With these, neighbours of one title share it.


def build_table(
    name: str,
    style: TableStyle,
    stub_at: Callable[[list[int]], Stub],
    blocks: list[Block],
    reference: int | None = None,
) -> Table:
    """Returns it without a caption. `stub_at` describes the rows at some scales; `reference` is for differences."""
    lines = [_lines(style, block, reference) for block in blocks]
    table = (_by_scale if style.scales_as == "rows" else _side_by_side)(style, stub_at, blocks, lines)
    table = replace(table, name=name, label=style.label or "", width=style.width)
    return _transposed(table, style.keep_dashes) if style.transpose else table


def _headings(style: TableStyle, block: Block) -> list[str]:
    labels = [column.metric.heading for column in block.columns]
    if style.together:
        return [joined(labels, "/")]
    arrows = (arrow(column.metric) if style.marks.arrows else "" for column in block.columns)
    return [joined([label, sign], "") for label, sign in zip(labels, arrows, strict=True)]


def _lines(style: TableStyle, block: Block, reference: int | None) -> list[list[Cell]]:
    """Returns the block's cells for each row."""
    lines = [list(line) for line in zip(*(c.cells(style.marks, reference) for c in block.columns), strict=True)]
    return [[_in_one_cell(line)] for line in lines] if style.together else lines


def _in_one_cell(line: list[Cell]) -> Cell:
    if all(cell.text == DASH for cell in line):
        return line[0]
    return reduce(lambda rest, cell: replace(cell, then=rest), reversed(line))


def _left(style: TableStyle, stub: Stub) -> tuple[list[str], list[list[Cell]]]:
    """Returns the stub's headings and cells. Means over unequal numbers of seeds are never shown without them.

    Nor is a copied row ever shown without its sign.
    """
    facts = list(stub.facts)
    if len(set(stub.seeds) - {None}) > 1:
        facts.append(("Seeds", [str(count or DASH) for count in stub.seeds]))
    rows = [
        [
            replace(
                name,
                flags=name.flags if style.marks.flags or name.flags == COPIED else "",
                cite=name.cite if style.cite else "",
            )
        ]
        + [Cell(texts[index]) for _, texts in facts]
        for index, name in enumerate(stub.names)
    ]
    return [text_of(style.heading), *(title for title, _ in facts)], rows


def _side_by_side(
    style: TableStyle, stub_at: Callable[[list[int]], Stub], blocks: list[Block], lines: list[list[list[Cell]]]
) -> Table:
    stub = stub_at(sorted({block.scale for block in blocks}))
    facts, rows = _left(style, stub)
    for own in lines:
        rows = [row + line for row, line in zip(rows, own, strict=True)]
    groups = [(block.subtitle or block.title, _headings(style, block)) for block in blocks]
    over = [(title, len(list(same))) for title, same in groupby(block.title for block in blocks if block.subtitle)]
    if style.group_heading is not None:
        rows = [[Cell(title), *row] for title, row in zip(stub.groups, rows, strict=True)]
        return Table("", "", [text_of(style.group_heading), *facts], groups, rows, has_group_column=True, over=over)
    sections = {index: title for index, title in enumerate(stub.groups) if title != ["", *stub.groups][index]}
    return Table("", "", facts, groups, rows, sections, over=over)


def _by_scale(
    style: TableStyle, stub_at: Callable[[list[int]], Stub], blocks: list[Block], lines: list[list[list[Cell]]]
) -> Table:
    """Blocks of one title stand one below the other."""
    headings = {block.title: _headings(style, block) for block in blocks}
    found = {(block.title, block.scale): own for block, own in zip(blocks, lines, strict=True)}
    if len(found) < len(blocks):
        raise UserError("two datasets have one label, so `scales_as: rows` cannot tell them apart: rename one.")
    rows = []
    for scale in sorted({block.scale for block in blocks}):
        facts, described = _left(style, stub_at([scale]))
        for index, row in enumerate(described):
            cells = []
            for title, own in headings.items():
                cells += found[title, scale][index] if (title, scale) in found else [Cell(DASH)] * len(own)
            if any(cell.text != DASH or cell.then for cell in cells):
                rows.append([Cell(f"×{scale}"), *row, *cells])
    return Table("", "", ["Scale", *facts], list(headings.items()), rows, has_group_column=True)


def _transposed(table: Table, keep_dashes: bool) -> Table:
    """The methods become the columns."""
    first = int(table.has_group_column)
    groups: list[tuple[str, list[str]]] = []
    title = ""
    for index, row in enumerate(table.rows):
        title = row[0].text if table.has_group_column else table.sections.get(index, title)
        if not groups or groups[-1][0] != title:
            groups.append((title, []))
        groups[-1][1].append(_as_heading(row[first]))
    labels = [("", fact) for fact in table.facts[first + 1 :]]
    for over, (title, headings) in zip(table.over_each_group, table.groups, strict=True):
        labels += [(joined([over, f" {title}"], "") if over else title, heading) for heading in headings]
    lines = list(zip(*table.rows, strict=True))[first + 1 :]
    rows = [[Cell(title), Cell(label), *line] for (title, label), line in zip(labels, lines, strict=True)]
    rows = [row for row in rows if keep_dashes or any(cell.text != DASH or cell.then for cell in row[2:])]
    return replace(
        table, facts=["Dataset", "Metric"], groups=groups, rows=rows, sections={}, over=[], has_group_column=True
    )


def _as_heading(name: Cell) -> str:
    cited = rf"\zoomcite{{{name.cite}}}" if name.cite else ""
    flags = rf"\textsuperscript{{{escape(name.flags)}}}" if name.flags else ""
    return Latex(name.plain, escape(name.text) + cited + flags)
