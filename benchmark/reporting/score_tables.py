"""A ranking as tables: as a style sets it for a paper, or as every run writes it."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import groupby

from benchmark.config.style import TableStyle
from benchmark.datasets.catalogue import REGIONS
from benchmark.reporting.challenge import HEADINGS, Entries
from benchmark.reporting.columns import brief_marks, dashes, flag_notes, meaning_of_marks
from benchmark.reporting.costs import COSTS, Measurements
from benchmark.reporting.describe import UNKNOWN_TICK, anchor, stub_of
from benchmark.reporting.formats.bibliography import cite_key
from benchmark.reporting.formats.latex import escape, joined
from benchmark.reporting.layout import Block, Stub, build_table
from benchmark.reporting.ranking import Ranking, text_of
from benchmark.reporting.table import DASH, Cell, Latex, Table, duration, numbered
from benchmark.reporting.wording.captions import brief, caption, copied_note
from benchmark.reporting.wording.clauses import Clause, named_among
from benchmark.reporting.wording.provenance import transfers
from benchmark.results.summary import Group
from zoomkit.errors import UserError

MOST_COLUMNS = 9  # of numbers; more would not be readable on a page
# The built-in style of the tables that every run writes.
_RUN_TABLE = TableStyle(columns={"trained-on": None, "steps": None, "parameters": "Parameters"})


def styled_table(ranking: Ranking, style: TableStyle) -> Table:
    ranking = ranking.on([group for group in ranking.groups if ranking.metrics(group)])
    columns = [column for _, column in ranking.every_column]
    if not any(column.has_values for column in columns):
        raise UserError("none of its rows has a score on those datasets at those scales: name others.")
    scales, blocks = sorted({group.scale for group in ranking.groups}), []
    for group in ranking.groups:
        title = _dataset_title(ranking, style, group)
        if group.region and not style.region:
            title = joined([title, f", {group.region_title}"], "")
        blocks.append(Block(title, group.scale, ranking.columns(group), f"×{group.scale}" if scales[1:] else ""))
    table = build_table(ranking.name, style, partial(stub_of, ranking, style), blocks, ranking.reference)
    stub, costs = stub_of(ranking, style, scales), Measurements(ranking.variants, scales, style.output_size)
    names = stub.names
    last = [
        f"By {style.by}." if style.by else "",
        f"{REGIONS[style.region].title.capitalize()}." if style.region else "",
        f"Scale ×{scales[0]}." if len(scales) == 1 and style.scales_as == "columns" else "",
        brief_marks(table.rows, names if style.marks.flags else ()),
    ]
    if any(UNKNOWN_TICK in texts for _, texts in stub.facts[: len(style.ticks)]):
        last.append(f"A {UNKNOWN_TICK} in place of a tick: the network's default was not recorded.")
    if ranking.reference is not None:
        last.append(joined([joined(["In brackets, the difference from", names[ranking.reference].text], " "), "."], ""))
    last += [costs.sizes_note(style.columns), costs.caveats(style.columns)]
    last.append(Entries(ranking, style.challenge).note(style.columns))
    given = text_of(style.caption) if style.caption else None
    clauses = list(transfers(ranking))
    whole = caption(ranking, flag_notes(names), _dashes(ranking), *last, description=given, clauses=clauses)
    if given:
        return replace(table, caption=whole, brief=joined(list(filter(None, (given, copied_note(ranking)))), " "))
    return replace(
        table, caption=whole, brief=brief(ranking, *last, _dashes(ranking, only_empty=True), clauses=clauses)
    )


def _dataset_title(ranking: Ranking, style: TableStyle, group: Group) -> str:
    """A named dataset is cited over its columns, unless it is broken down or the style has a label for it."""
    dataset, title = ranking.manifest.dataset(group.dataset), ranking.dataset_label(group)
    if style.cite and dataset.citation and title == dataset.shown_name and not isinstance(title, Latex):
        return Latex(title, rf"{escape(title)}\zoomcite{{{cite_key(dataset)}}}")
    return title


def _dashes(ranking: Ranking, only_empty: bool = False) -> str:
    return dashes([(group.title, column) for group, column in ranking.every_column], ranking.names, only_empty)


def score_tables(ranking: Ranking) -> list[Table]:
    pages = _paginate(ranking) if ranking.rows else []
    return [
        _run_table(ranking.on(page), numbered(ranking.name, n, len(pages))) for n, page in enumerate(pages, start=1)
    ]


def _paginate(ranking: Ranking) -> list[list[Group]]:
    """Returns the groups that share each table. Costs are for one scale, and regions fill a table by themselves."""
    costly = any(variant.costs or variant.seconds for variant in ranking.variants)
    groups = sorted(ranking.groups, key=lambda group: costly and group.scale)
    pages: list[list[Group]] = []
    for _, same in groupby(groups, key=lambda group: (group.region and group.data, costly and group.scale)):
        pages.append([])
        for group in same:
            if pages[-1] and sum(len(ranking.metrics(shown)) for shown in (*pages[-1], group)) > MOST_COLUMNS:
                pages.append([])
            pages[-1].append(group)
    return pages


def _run_table(ranking: Ranking, name: str) -> Table:
    manifest, first, side = ranking.manifest, ranking.groups[0], ranking.side_table
    costs = Measurements([] if side else ranking.variants, [first.scale])
    style = _RUN_TABLE.but(columns={"trained-on": None, "steps": None}) if costs.records else _RUN_TABLE
    every_fact = stub_of(ranking, style, [group.scale for group in ranking.groups])
    stub, notes = _without_constant_facts(ranking, every_fact), list[str]()
    # A table of regions has one dataset, which its caption names.
    blocks = [
        Block(group.region_title.capitalize() or group.title, group.scale, ranking.columns(group))
        for group in ranking.groups
    ]
    table = build_table(name, style, lambda scales: stub, blocks)
    table = replace(table, sections={index: title for index, title in table.sections.items() if title})
    if manifest.transfer:
        notes.append("A column leaves out the models whose training is known to have read its sensor.")
    notes.append(meaning_of_marks([column for _, column in ranking.every_column], table.rows))
    notes.append(_dashes(ranking))
    last = [f"{first.data}." if first.region else "", brief_marks(table.rows, stub.names)]
    if costs.records:
        table = _with_costs(table, ranking, costs, notes)
        last += [costs.sizes_note(COSTS), costs.caveats(COSTS)]
    if any(cost.challenge for _, cost in costs.records):
        entries = Entries(ranking)
        lines = zip(*(entries.column(which, [first.scale]) for which in HEADINGS), strict=True)
        table = table.with_group("Challenge", list(HEADINGS.values()), [list(map(Cell, line)) for line in lines])
        notes.append(entries.note(HEADINGS))
        last.append(entries.note(HEADINGS))
    if side and side.timings:
        table = _with_timings(table, ranking, notes)
    description = side.description if side else None
    unseen = list(transfers(ranking))
    whole = caption(ranking, *notes, description=description, clauses=[*unseen, *_constant_size(ranking, every_fact)])
    short = brief(ranking, *last, description=description, clauses=unseen)
    return replace(table, caption=whole, brief=short).without_empty_columns()


def _without_constant_facts(ranking: Ranking, stub: Stub) -> Stub:
    """The caption says what would be the same in every row. The names lead to the report's cards."""
    links = (f"#{anchor(ranking.manifest, variant)}" for variant in ranking.variants)
    names = [replace(name, link=link) for name, link in zip(stub.names, links, strict=True)]
    return replace(stub, names=names, facts=[fact for fact in stub.facts if len(set(fact[1]) - {DASH}) > 1])


def _constant_size(ranking: Ranking, stub: Stub) -> Iterator[Clause]:
    counts = dict(stub.facts).get("Parameters", [])
    if len(set(counts) - {DASH}) == 1:
        named = zip(ranking.names, counts, strict=True)
        yield from (Clause(name, f"{count} parameters") for name, count in named if count != DASH)


def _with_costs(table: Table, ranking: Ranking, costs: Measurements, notes: list[str]) -> Table:
    devices = " and ".join(dict.fromkeys(cost.device for _, cost in costs.records))
    notes += [costs.sizes_note(COSTS), f"Times are on {devices}, and memory is that of tensors.", costs.caveats(COSTS)]
    if fitting := [
        name for name, row in ranking.scored_rows.items() if row.variant.fits_each_image and row.variant.costs
    ]:
        notes.append(f"The costs of {named_among(fitting, ranking.names, 'all rows')} include per-image training.")
    columns = [costs.column(which, [ranking.groups[0].scale]) for which in COSTS]
    lines = [[Cell(text) for text in line] for line in zip(*columns, strict=True)]
    return table.with_group("Cost", [cost.heading for cost in COSTS.values()], lines)


def _with_timings(table: Table, ranking: Ranking, notes: list[str]) -> Table:
    timed = [variant.seconds.get(ranking.groups[0].scale, {}) for variant in ranking.variants]
    if not (stages := sorted({stage for seconds in timed for stage in seconds})):
        return table
    notes.append("Times are as they were in the run, whatever else the machine was doing.")
    lines = [[Cell(duration(seconds[stage]) if stage in seconds else DASH) for stage in stages] for seconds in timed]
    return table.with_group("Time for a pair", stages, lines)
