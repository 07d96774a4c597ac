"""One board for each dataset and protocol, from the entries in a folder."""

import math
import re
from collections.abc import Mapping
from pathlib import Path

from benchmark.leaderboards.entry import Entry, EntryRow, Section, read_entry
from benchmark.reporting.columns import Column, meaning_of_marks
from benchmark.reporting.formats.plain import markdown_text, to_markdown
from benchmark.reporting.html.pages import render
from benchmark.reporting.reported import reported_tables
from benchmark.reporting.table import Cell, Table, heading
from benchmark.results.manifest import Series
from benchmark.results.summary import REGIONS
from benchmark.scoring.catalogue import METRICS
from benchmark.store import key_of
from zoomkit.errors import UserError

_LEAD = (
    "Rows are ranked together only when their test pairs, scale and protocol agree. A quick run has narrow networks "
    "trained for seconds, and is no verdict on any paper."
)
_EARLIER_LAYOUTS = ("single pictures", "one stereo pair and single pictures")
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
            board = places.setdefault((_board_name(section), section.protocol), {})
            board.setdefault((section.scale, sensors, list(REGIONS).index(section.region)), []).append((name, section))
    boards, files = dict[str, list[Table]](), dict[str, str]()
    for (dataset, protocol), sections in sorted(places.items()):
        _refuse_unlike([each for entered in sections.values() for each in entered])
        title, names = (
            f"{dataset}, protocol {protocol}",
            sorted({name for each in sections.values() for name, _ in each}),
        )
        by_sensor = len({sensors for _, sensors, _ in sections}) > 1
        tables = [_table(sections[key], entries, by_sensor) for key in sorted(sections)]
        boards[title] = [*tables, _provenance(names, entries)]
        stem = re.sub(r"[^a-z0-9]+", "-", f"{dataset} {protocol}".lower()).strip("-")
        if f"{stem}.md" in files:
            stem += f"-{key_of(dataset)[:6]}"
        files[f"{stem}.md"] = _markdown(title, boards[title])
    reported = [table.alone(scale) for table in reported_tables().values() for scale in table.scales]
    boards["Reported by the papers"] = reported
    files["reported.md"] = _markdown("Reported by the papers", reported)
    links = "".join(f"- [{markdown_text(title)}]({file})\n" for title, file in zip(boards, files, strict=True))
    return files | {
        "README.md": f"# Leaderboards\n\n{_LEAD} `leaderboard build` writes these files.\n\n{links}",
        "index.html": render("boards.html", title="Leaderboards", lead=_LEAD, sections=boards, pictures={}),
    }


def _board_name(section: Section) -> str:
    """Release 0.1.0 gave the built-in data's names to scikit-image's photographs, whose results stand apart."""
    is_built_in = section.split_origin == "fixed"
    return f"scikit-image {section.dataset}" if is_built_in and section.layout in _EARLIER_LAYOUTS else section.dataset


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


def _table(entered: Entered, entries: Mapping[str, Entry], by_sensor: bool) -> Table:
    first, board = entered[0]
    found: dict[str, tuple[str, EntryRow]] = {}
    for name, section in entered:
        if section.scenes != board.scenes:
            raise _unlike(first, name, section, "their scenes have other names")
        for row in section.rows:  # the same model in two runs is shown once
            found.setdefault(key_of(row.name, row.may_have_seen_test, row.sha256, row.scores), (name, row))
    metrics = [metric for metric in METRICS if any(metric in row.scores for _, row in found.values())]
    sign = -1 if METRICS[metrics[0]].higher_is_better else 1

    def order(item: tuple[str, EntryRow]) -> float:
        seeds = item[1].scores.get(metrics[0])
        return sign * math.fsum(map(math.fsum, seeds)) / len(seeds) if seeds else math.inf

    ranked = sorted(found.values(), key=order)
    rows = [
        [Cell(text) for text in (r.flagged_label, r.weights, r.size, entries[name].profile, name)] for name, r in ranked
    ]
    columns = [Column(METRICS[metric], [_series(board, row, metric) for _, row in ranked]) for metric in metrics]
    for column in columns:
        for cells, cell in zip(rows, column.cells(), strict=True):
            cells.append(cell)
    sensors = " and ".join(each.sensor for each in board.pairs)
    title = f"×{board.scale}"
    if board.region != "all":
        title += f", {REGIONS[board.region]}"
    if by_sensor:  # A row's weights may name another sensor.
        title += f", tested on {sensors}"
    notes = dict.fromkeys(note for _, section in entered for note in section.notes)
    flagged = any(row.may_have_seen_test for _, row in ranked)
    seen = " ‡ Its given weights may have seen the test scenes." if flagged else ""
    where = title if by_sensor else f"{title}, sensor {sensors}"
    text = (
        f"{board.dataset} {where}: {len(board.images)} images, protocol {board.protocol} (version "
        f"{board.protocol_version}), {', '.join(notes)}. {meaning_of_marks(columns, rows)}{seen} "
        "Each entry lists how its rows depart from their papers."
    )
    return Table(
        "board",
        text,
        ["Method", "Weights", "Size", "Profile", "Entry"],
        [(title, [heading(METRICS[metric]) for metric in metrics])],
        rows,
    )


def _series(section: Section, row: EntryRow, metric: str) -> list[Series]:
    """With only what a column reads."""
    return [
        Series.model_construct(seed=seed, scenes=section.scenes, values=values, reason="")
        for seed, values in enumerate(row.scores.get(metric, ()))
    ]


def _provenance(names: list[str], entries: Mapping[str, Entry]) -> Table:
    rows = [
        [
            name,
            entry.command,
            entry.hardware,
            ", ".join(f"{p} {v}" for p, v in entry.versions.items() if p in ("zoombench", "torch")),
        ]
        for name in names
        for entry in [entries[name]]
    ]
    text = "Each entry's file has its per-image scores, its settings, and the hashes of its data and weights."
    return Table(
        "entries", text, ["Entry", "Command", "Hardware", "Versions"], [], [list(map(Cell, row)) for row in rows]
    )


def _markdown(title: str, tables: list[Table]) -> str:
    return f"# {markdown_text(title)}\n\n" + "\n".join(map(to_markdown, tables))
