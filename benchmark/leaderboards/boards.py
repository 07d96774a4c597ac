"""One board for each dataset and protocol, from the entries in a folder."""

import math
import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from statistics import fmean
from types import SimpleNamespace

from benchmark.leaderboards.descriptions import describe_entry, entries_markdown, row_anchor
from benchmark.leaderboards.entry import Entry, EntryRow, Section, read_entry
from benchmark.reporting.columns import Column, brief_marks, meaning_of_marks
from benchmark.reporting.formats.plain import markdown_text, to_markdown
from benchmark.reporting.html.pages import render
from benchmark.reporting.reported import reported_tables
from benchmark.reporting.table import DASH, Cell, Table, heading
from benchmark.results.manifest import Series
from benchmark.results.summary import REGIONS
from benchmark.scoring.catalogue import METRICS
from benchmark.store import key_of
from zoomkit.errors import UserError

_LEAD = (
    "Rows are ranked together only when their test pairs, scale, protocol and kind of training agree. A quick run has "
    "narrow networks trained for seconds, and is no verdict on any paper."
)
_REPORTED = "Reported by the papers"
_NOT_OURS = (
    "These are on other images, with other masks and training. No figure here can be compared with one on our boards."
)
Entered = list[tuple[str, Section]]  # each with its entry's name


def read_entries(folder: Path) -> dict[str, Entry]:
    paths = sorted(path for path in (folder / "entries").glob("[!.]*") if path.suffix.lower() == ".json")
    return {path.stem: read_entry(path) for path in paths}


def build(entries: Mapping[str, Entry]) -> dict[str, str]:
    """The text of each file in `boards/`."""
    places: dict[tuple[str, str], dict[tuple, Entered]] = {}
    for name, entry in entries.items():
        for section in entry.sections:
            sensors = tuple(sorted(each.sensor for each in section.pairs))
            board = places.setdefault((section.board, section.protocol), {})
            board.setdefault((section.scale, sensors, list(REGIONS).index(section.region)), []).append((name, section))
    boards, files = dict[str, list[Table]](), dict[str, str]()
    for (dataset, protocol), sections in sorted(places.items()):
        _refuse_unlike([each for entered in sections.values() for each in entered])
        title, by_sensor = f"{dataset}, protocol {protocol}", len({sensors for _, sensors, _ in sections}) > 1
        boards[title] = [table for key in sorted(sections) for table in _rankings(sections[key], entries, by_sensor)]
        stem = re.sub(r"[^a-z0-9]+", "-", f"{dataset} {protocol}".lower()).strip("-")
        if f"{stem}.md" in files:
            stem += f"-{key_of(dataset)[:6]}"
        files[f"{stem}.md"] = _markdown(title, boards[title])
    links = "".join(f"- [{markdown_text(title)}]({file})\n" for title, file in zip(boards, files, strict=True))
    described = [describe_entry(name, entry) for name, entry in entries.items()]
    papers = {
        f"{name}, ×{scale}": [table.alone(scale)] for name, table in reported_tables().items() for scale in table.scales
    }
    return files | {
        "entries.md": entries_markdown(described),
        "reported.md": f"# {_REPORTED}\n\n{_NOT_OURS}\n\n" + "\n".join(to_markdown(own[0]) for own in papers.values()),
        "README.md": f"# Leaderboards\n\n{_LEAD} `leaderboard build` writes these files.\n\n{links}\n"
        f"Apart from the boards:\n\n- [How each entry was made](entries.md)\n- [{_REPORTED}](reported.md)\n",
        "index.html": render("boards.html", title="Leaderboards", lead=_LEAD, sections=boards, entries=described),
        "reported.html": render("plain.html", title=_REPORTED, lead=_NOT_OURS, sections=papers, pictures={}),
    }


def _refuse_unlike(entered: Entered) -> None:
    """Entries that give a dataset one name must mean the same pairs by it."""
    (first, board), known = entered[0], dict[tuple[int, str], tuple[str, str, float]]()
    for name, section in entered:
        if (section.layout, section.protocol_version) != (board.layout, board.protocol_version):
            versions = (f"{each.layout}, protocol version {each.protocol_version}" for each in (board, section))
            raise _unlike(first, name, section, " against ".join(versions))
        for pairs in section.pairs:
            other, fingerprint, detail = known.setdefault(
                (pairs.scale, pairs.sensor), (name, pairs.fingerprint, pairs.detail)
            )
            if fingerprint != pairs.fingerprint:
                raise _unlike(other, name, section, "their test files, split or settings differ")
            if not math.isclose(detail, pairs.detail, rel_tol=1e-3):
                raise _unlike(other, name, section, "the same files were prepared into different pairs")


def _unlike(first: str, second: str, section: Section, how: str) -> UserError:
    return UserError(
        f"the entries {first} and {second} are unlike on {section.dataset} ({how}), so they cannot be ranked "
        "together: run with the board's data and settings, or give the dataset's folder another name."
    )


def _rankings(entered: Entered, entries: Mapping[str, Entry], by_sensor: bool) -> Iterator[Table]:
    """One for each kind of training and profile. The rows that learn nothing are in all of them."""
    first, board = entered[0]
    found: dict[str, tuple[str, EntryRow]] = {}
    for name, section in entered:
        if section.scenes != board.scenes:
            raise _unlike(first, name, section, "their scenes have other names")
        for row in section.rows:
            # The same model in two runs is shown once, with the run that has more of its metrics.
            means = [round(fmean(map(fmean, seeds)), 3) for seeds in list(row.scores.values())[:1]]
            key = key_of(row.name.partition("/")[0], row.training, row.may_have_seen_test, row.sha256, means)
            if key in found and found[key][0] == name:  # Two rows of one run are two models, however alike.
                key = key_of(key, row.name)
            if key not in found or len(row.scores) > len(found[key][1].scores):
                found[key] = name, row
    kinds: dict[str, list[tuple[str, EntryRow]]] = {}
    for name, row in (each for each in found.values() if each[1].training):
        budget = "" if row.training == "Given weights" else f", profile {entries[name].profile}"
        kinds.setdefault(row.training + budget, []).append((name, row))
    floors = [each for each in found.values() if not each[1].training]
    sensors = " and ".join(each.sensor for each in board.pairs)
    place = f"×{board.scale}" + (f", {REGIONS[board.region]}" if board.region != "all" else "")
    place += f", tested on {sensors}" if by_sensor else ""
    protocol = f"protocol {board.protocol} (version {board.protocol_version})"
    for kind, rows in sorted(kinds.items()) or [("No training", [])]:
        own = {name for name, _ in rows or floors}
        notes = ", ".join(dict.fromkeys(note for name, section in entered if name in own for note in section.notes))
        about = f"{len(board.images)} images, {protocol}, {notes}."
        yield _table(f"{place}. {kind}", about, board, rows + floors)


def _table(title: str, about: str, board: Section, entered: list[tuple[str, EntryRow]]) -> Table:
    # Bicubic is in every ranking, and must not win a column only because no trained row was scored in it.
    rivals = [row for _, row in entered if row.training] or [row for _, row in entered]
    metrics = [metric for metric in METRICS if any(metric in row.scores for row in rivals)]
    sign = -1 if METRICS[metrics[0]].higher_is_better else 1

    def order(item: tuple[str, EntryRow]) -> float:
        seeds = item[1].scores.get(metrics[0])
        return sign * math.fsum(map(math.fsum, seeds)) / len(seeds) if seeds else math.inf

    ranked = sorted(entered, key=order)
    rows = [
        [
            Cell(row.label, flags="‡" * row.may_have_seen_test, link=f"#{row_anchor(name, row)}"),
            Cell(_budget(row)),
            Cell(row.size),
        ]
        for name, row in ranked
    ]
    columns = [
        Column(METRICS[metric], [row.label for _, row in ranked], [_series(board, row, metric) for _, row in ranked])
        for metric in metrics
    ]
    for column in columns:
        for cells, cell in zip(rows, column.cells(), strict=True):
            cells.append(cell)
    seen = (
        " ‡ Its given weights may have seen the test scenes."
        if any(row.may_have_seen_test for _, row in ranked)
        else ""
    )
    text = f"{about} {meaning_of_marks(columns, rows)}{seen}".replace(
        "not run on this data", "its entry lacks this metric"
    )
    headings = [("", [heading(METRICS[metric]) for metric in metrics])]
    short = f"{len(board.images)} images. {brief_marks(rows)} A name leads to its entry and departures."
    return Table(title, text, ["Method", "Weights", "Size"], headings, rows, brief=short)


def _budget(row: EntryRow) -> str:
    """What its ranking's title does not already say of its weights."""
    if not row.training:
        return DASH
    return row.weights.rpartition(", ")[2] if row.has_weights and row.weights.endswith(" steps") else row.weights


def _series(section: Section, row: EntryRow, metric: str) -> list[Series]:
    """With only what a column reads."""
    return [
        SimpleNamespace(
            basis=section.basis(metric) if metric in section.metric_versions else next(iter(()), None),
            seed=seed,
            scenes=section.scenes,
            values=values,
            reason="",
        )
        for seed, values in enumerate(row.scores.get(metric, ()))
    ]


def _markdown(title: str, tables: list[Table]) -> str:
    def linked(table: Table) -> Table:
        return replace(
            table, rows=[[replace(name, link=f"entries.md{name.link}"), *rest] for name, *rest in table.rows]
        )

    sections = (f"## {markdown_text(table.name)}\n\n{to_markdown(linked(table))}" for table in tables)
    return f"# {markdown_text(title)}\n\n" + "\n".join(sections)
