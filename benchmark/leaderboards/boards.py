"""One board for each dataset and protocol, from the entries in a folder."""

import math
import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

from benchmark.config.style import TableStyle
from benchmark.datasets.catalogue import REGIONS
from benchmark.leaderboards import papers
from benchmark.leaderboards.descriptions import describe_entry, entries_markdown, row_anchor
from benchmark.leaderboards.entry import Entry, EntryRow, Section, read_entry
from benchmark.leaderboards.likeness import Entered, alike_sets
from benchmark.leaderboards.published import published_figures, with_published
from benchmark.reporting.columns import MAY_HAVE_SEEN_TEST, Column, brief_marks, dashes, meaning_of_marks
from benchmark.reporting.formats.plain import markdown_text, to_markdown
from benchmark.reporting.html.pages import render
from benchmark.reporting.layout import Block, Stub, build_table
from benchmark.reporting.table import DASH, Cell, Table
from benchmark.reporting.wording.clauses import Clause, counted, sentences
from benchmark.reporting.wording.provenance import ENSEMBLE
from benchmark.results.summary import Mean
from benchmark.scoring.catalogue import METRICS
from benchmark.store import key_of

_LEAD = (
    "Rows are ranked together only when their test pairs, scale, protocol and kind of training agree. What was trained "
    "under the profile quick is no verdict on any paper."
)


class _BoardRow(NamedTuple):
    entry: str
    section: Section
    row: EntryRow


def read_entries(folder: Path) -> dict[str, Entry]:
    paths = sorted(path for path in (folder / "entries").glob("[!.]*") if path.suffix.lower() == ".json")
    return {path.stem: read_entry(path) for path in paths}


def build(entries: Mapping[str, Entry]) -> dict[str, str]:
    """Returns the text of each file in `boards/`."""
    places: dict[tuple[str, str], dict[tuple, Entered]] = {}
    for name, entry in entries.items():
        for section in entry.sections:
            sensors = tuple(sorted(pairs.sensor for pairs in section.pairs))
            board = places.setdefault((section.board, section.protocol), {})
            lens, region = section.target_lens, list(REGIONS).index(section.region)
            board.setdefault((not lens, lens, section.scale, sensors, region), []).append((name, section))
    boards, files = dict[str, list[Table]](), dict[str, str]()
    for (dataset, protocol), sections in sorted(places.items()):
        title, by_sensor = f"{dataset}, protocol {protocol}", len({sensors for *_, sensors, _ in sections}) > 1
        alike = [own for key in sorted(sections) for own in alike_sets(sections[key])]
        boards[title] = [table for entered, apart in alike for table in _rankings(entered, apart, entries, by_sensor)]
        stem = re.sub(r"[^a-z0-9]+", "-", f"{dataset} {protocol}".lower()).strip("-")
        if f"{stem}.md" in files:
            stem += f"-{key_of(dataset)[:6]}"
        files[f"{stem}.md"] = _markdown(title, boards[title])
    links = "".join(f"- [{markdown_text(title)}]({file})\n" for title, file in zip(boards, files, strict=True))
    reported = papers.paper_sections()
    described = [describe_entry(name, entry, reported) for name, entry in entries.items()]
    anchors = {row.name: row.anchor for entry in reversed(described) for row in entry.rows}
    return files | {
        "entries.md": entries_markdown(described),
        "reported.md": papers.papers_markdown(reported, anchors),
        "README.md": f"# Leaderboards\n\n{_LEAD} `leaderboard build` writes these files.\n\n{links}\n"
        f"Apart from the boards:\n\n- [How each entry was made](entries.md)\n- [{papers.TITLE}](reported.md)\n",
        "index.html": render("boards.html", title="Leaderboards", lead=_LEAD, sections=boards, entries=described),
        "reported.html": render(
            "reported.html", title=papers.TITLE, lead=papers.LEAD, sections=reported, anchors=anchors
        ),
    }


def _rankings(entered: Entered, apart: str, entries: Mapping[str, Entry], by_sensor: bool) -> Iterator[Table]:
    """Yields one for each kind of training and profile. The rows that learn nothing are in all of them."""
    board, kinds = entered[0][1], dict[str, list[_BoardRow]]()
    for shown in _distinct_rows(entered):
        budget = "" if shown.row.is_given else f", profile {entries[shown.entry].profile}"
        kinds.setdefault(shown.row.training + budget if shown.row.training else "", []).append(shown)
    floors = kinds.pop("", [])
    place = f"×{board.scale}" + (f", {REGIONS[board.region].title}" if board.region != "all" else "")
    place += f", tested on {' and '.join(pairs.sensor for pairs in board.pairs)}" if by_sensor else ""
    place += f", targets through a lens of {board.target_lens}" if board.target_lens else ""
    place += f", on the pairs of the entry {entered[0][0]}" if apart else ""
    protocol = f"protocol {board.protocol} (version {board.protocol_version})"
    for kind, rivals in sorted(kinds.items()) or [("No training", [])]:
        notes = ", ".join(dict.fromkeys(note for shown in rivals or floors for note in shown.section.notes))
        about = f"{counted(len(board.images), 'image')}, {protocol}, {notes}."
        about += f" Some entries are ranked apart from these, because {apart}." if apart else ""
        yield _table(f"{place}. {kind}", about, rivals, floors, entries)


def _distinct_rows(entered: Entered) -> list[_BoardRow]:
    """The same model in two runs is shown once, with the run that has more of its metrics."""
    found: dict[str, _BoardRow] = {}
    for name, section in entered:
        for row in section.rows:
            score = round(fmean(map(fmean, next(iter(row.scores.values())))), 3)
            key = key_of(row.name.partition("/")[0], row.training, row.may_have_seen_test, row.sha256, score)
            if key in found and found[key].entry == name:  # Two rows of one run are two models, however alike.
                key = key_of(key, row.name)
            shown, versions = found[key].section.metric_versions if key in found else {}, section.metric_versions
            if any(shown[metric] != versions[metric] for metric in shown.keys() & versions.keys()):
                key = key_of(key, versions)
            if key not in found or len(row.scores) > len(found[key].row.scores):
                found[key] = _BoardRow(name, section, row)
    return list(found.values())


def _table(
    title: str, about: str, rivals: list[_BoardRow], floors: list[_BoardRow], entries: Mapping[str, Entry]
) -> Table:
    # Bicubic is in every ranking, and must not win a column only because no trained row was scored in it.
    measured = {(m, shown.section.metric_versions[m]) for shown in rivals or floors for m in shown.row.scores}
    metrics = [(m, version) for m in METRICS for name, version in sorted(measured, key=str, reverse=True) if name == m]
    sign = -1 if METRICS[metrics[0][0]].higher_is_better else 1

    def order(shown: _BoardRow) -> float:
        mean = Mean.of(shown.section.measured(shown.row, *metrics[0])).value
        return math.inf if mean is None else sign * mean

    ranked, columns = sorted(rivals + floors, key=order), []
    for metric, version in metrics:
        facts = METRICS[metric].facts
        if sum(name == metric for name, _ in metrics) > 1:
            facts = replace(facts, heading=f"{facts.heading} (version {version})")
        names = [f"{shown.row.label} of the entry {shown.entry}" for shown in ranked]
        columns.append(Column(facts, names, [section.measured(row, metric, version) for _, section, row in ranked]))
    stub, section = _stub(ranked), ranked[0].section
    table = build_table(title, TableStyle(), lambda scales: stub, [Block("", section.scale, columns)])
    names = [name.text for name in stub.names]
    clauses = (
        Clause(name, text)
        for name, shown, seeds in zip(names, ranked, stub.seeds, strict=True)
        for text in _row_facts(shown.row, None if "Seeds" in table.facts else seeds, entries[shown.entry])
    )
    of_rows, marks = sentences(clauses, names), brief_marks(table.rows, stub.names)
    short = [
        f"{counted(len(section.images), 'image')}.",
        *of_rows,
        marks,
        "A name leads to its command, sources and departures.",
    ]
    whole = [about, *of_rows, meaning_of_marks(columns, table.rows), dashes([("", own) for own in columns], names)]
    table = replace(table, caption=" ".join(filter(None, whole)), brief=" ".join(filter(None, short)))
    return with_published(table, [published_figures(entries[name], section, row) for name, section, row in ranked])


def _row_facts(row: EntryRow, seeds: int | None, entry: Entry) -> Iterator[str]:
    if seeds:
        yield f"mean of {seeds} seeds" if seeds > 1 else "one seed"
    if row.steps and len(row.sha256) > entry.seeds:
        yield "steps summed over the method's parts"
    if entry.has_self_ensemble(row):
        yield ENSEMBLE


def _read_alike(first: EntryRow, second: EntryRow) -> bool:
    """Two entries may use one label, or call one variant "ZIC" and "ZIC: Full"."""
    shorter, longer = sorted((first.label, second.label), key=len)
    return shorter == longer or (first.name == second.name and longer.startswith(shorter))


def _stub(ranked: list[_BoardRow]) -> Stub:
    names, seeds, weights = [], list[int | None](), []
    for entry, _, row in ranked:
        is_shared = any(other != entry and _read_alike(own, row) for other, _, own in ranked)
        label = f"{row.label} (entry {entry})" if is_shared else row.label
        flags = MAY_HAVE_SEEN_TEST if row.may_have_seen_test else ""
        names.append(Cell(label, flags=flags, link=f"#{row_anchor(entry, row)}"))
        seeds.append(row.seeds)
        # The ranking's title has the rest of what is known of its weights.
        weights.append((f"{row.steps:,} steps" if row.steps else row.weights) if row.training else DASH)
    return Stub(names, [""] * len(names), seeds, [("Weights", weights), ("Size", [shown.row.size for shown in ranked])])


def _markdown(title: str, tables: list[Table]) -> str:
    sections = []
    for table in tables:
        rows = [[replace(name, link=f"entries.md{name.link}"), *rest] for name, *rest in table.rows]
        sections.append(f"## {markdown_text(table.name)}\n\n{to_markdown(replace(table, rows=rows))}")
    return f"# {markdown_text(title)}\n\n" + "\n".join(sections)
