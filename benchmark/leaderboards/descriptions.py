"""How each entry was made, and how its rows depart from their papers."""

import re
import shlex
from dataclasses import dataclass

from benchmark.leaderboards.entry import Entry, EntryRow
from benchmark.reporting.formats.plain import markdown_text
from benchmark.reporting.wording.clauses import counted
from benchmark.store import key_of
from zoomkit.errors import UserError


@dataclass(frozen=True)
class DescribedRow:
    anchor: str
    label: str
    text: str


@dataclass(frozen=True)
class DescribedEntry:
    name: str
    words: list[str]  # Of its command, each as a shell takes it.
    about: str
    rows: list[DescribedRow]


def row_anchor(entry: str, row: EntryRow) -> str:
    return f"{re.sub('[^a-z0-9]+', '-', f'{entry} {row.name}'.lower())}-{key_of(entry, row.name)[:4]}"


def describe_entry(name: str, entry: Entry) -> DescribedEntry:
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
        described.append(DescribedRow(row_anchor(name, shown), shown.label, f"Weights: {weights}.{seeds}{departures}"))
    return DescribedEntry(name, words, f"Run on {entry.hardware}, with {versions}.", described)


def entries_markdown(entries: list[DescribedEntry]) -> str:
    sections = []
    for entry in entries:
        rows = "".join(
            f'- <a id="{r.anchor}"></a>**{markdown_text(r.label)}**. {markdown_text(r.text)}\n' for r in entry.rows
        )
        command = " ".join(" ".join(entry.words).splitlines())
        file = f"[Its file](../entries/{entry.name}.json) has each image's scores, the settings and the hashes."
        sections.append(
            f"## {markdown_text(entry.name)}\n\n    {command}\n\n{markdown_text(entry.about)} {file}\n\n{rows}"
        )
    return "# Entries\n\n" + "\n".join(sections)
