"""How each entry was made, and how its rows depart from their papers."""

import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass

from benchmark.leaderboards.entry import Entry, EntryRow
from benchmark.leaderboards.papers import PaperSection
from benchmark.leaderboards.sources import data_source, weights_source
from benchmark.reporting.formats.plain import markdown_text
from benchmark.reporting.wording.clauses import counted
from benchmark.store import key_of
from zoomkit.errors import UserError


@dataclass(frozen=True)
class DescribedRow:
    anchor: str
    label: str
    name: str
    text: str
    sources: str  # Where its data and weights come from.
    papers: list[PaperSection]  # Those that report figures for its method.


@dataclass(frozen=True)
class DescribedEntry:
    name: str
    words: list[str]  # Of its command, each as a shell takes it.
    about: str
    rows: list[DescribedRow]


def row_anchor(entry: str, row: EntryRow) -> str:
    return f"{re.sub('[^a-z0-9]+', '-', f'{entry} {row.name}'.lower())}-{key_of(entry, row.name)[:4]}"


def describe_entry(name: str, entry: Entry, papers: list[PaperSection]) -> DescribedEntry:
    try:
        words = [shlex.quote(word) for word in shlex.split(entry.command)]
    except ValueError:
        raise UserError(f"the command of the entry {name} has an unclosed quote: correct it.") from None
    versions = ", ".join(f"{library} {v}" for library, v in entry.versions.items() if library in ("zoombench", "torch"))
    every, described = [row for section in entry.sections for row in section.rows], []
    for shown in {row.name: row for row in every}.values():
        weights = "; ".join(dict.fromkeys(row.weights for row in every if row.name == shown.name))
        departures = f" Departures: {', '.join(shown.departures)}." if shown.departures else ""
        seeds = f" Trained with {counted(shown.seeds, 'seed')}." if shown.seeds else ""
        text, own = f"Weights: {weights}.{seeds}{departures}", [paper for paper in papers if shown.name in paper.ours]
        sources = " ".join(dict.fromkeys(_sources(entry, shown)))
        described.append(DescribedRow(row_anchor(name, shown), shown.label, shown.name, text, sources, own))
    return DescribedEntry(name, words, f"Run on {entry.hardware}, with {versions}.", described)


def _sources(entry: Entry, shown: EntryRow) -> Iterator[str]:
    scored = [(section, row) for section in entry.sections for row in section.rows if row.name == shown.name]
    tested = {section.board.removesuffix(" (simulated)"): section for section, _ in scored}
    trained = [str(name) for name in entry.config.get("train_data") or () if shown.seeds]
    yield from (data_source(name, own.layout, own.is_official) for name, own in tested.items())
    yield from (data_source(name) for name in trained if name not in tested)
    if shown.is_given:
        yield weights_source(digest for _, row in scored for digest in (row.released_sha256, *row.sha256))


def entries_markdown(entries: list[DescribedEntry]) -> str:
    """Each row repeats its entry's command, since a link shows only what stands below it."""
    blocks = ["# Entries", "Their scores are on [the boards](README.md)."]
    for entry in entries:
        command = " ".join(" ".join(entry.words).splitlines())
        file = f"[Its file](../entries/{entry.name}.json) has each image's scores, the settings and the hashes."
        blocks += [f"## {markdown_text(entry.name)}", f"{markdown_text(entry.about)} {file}"]
        for row in entry.rows:
            name = f"**{markdown_text(row.label)}**, of the entry {markdown_text(entry.name)}"
            blocks += [f'<a id="{row.anchor}"></a>{name}', f"    {command}", markdown_text(f"{row.text} {row.sources}")]
            if links := [f"[{markdown_text(paper.title)}](reported.md#{paper.anchor})" for paper in row.papers]:
                blocks.append(f"Reported for this method, on other data: {'; '.join(links)}.")
    return "\n\n".join(blocks) + "\n"
