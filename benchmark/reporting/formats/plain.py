"""Tables as Markdown and CSV, and for the terminal."""

import re

import pandas as pd
from pandas.api.types import is_numeric_dtype
from rich import box
from rich.table import Table as RichTable
from rich.text import Text

from benchmark.reporting.table import Cell, Table


def to_markdown(table: Table) -> str:
    def cell(item: Cell) -> str:
        text = f"[{markdown_text(item.text)}]({item.link})" if ".md" in item.link else markdown_text(item.text)
        marked = {"best": "**{}**", "second": "<ins>{}</ins>", None: "{}"}[item.mark].format(text) + _notes(item)
        return f"{marked} / {cell(item.then)}" if item.then else marked

    headings = [markdown_text(heading) for heading in table.flat_headings]
    left = len(table.facts)
    lines = [headings, [":--"] * left + ["--:"] * (len(headings) - left)]
    for index, row in enumerate(table.rows):
        if table.sections.get(index):
            lines.append([f"*{markdown_text(table.sections[index])}*"] + [""] * (len(headings) - 1))
        lines.append([cell(item) for item in row])
    return "".join(f"| {' | '.join(line)} |\n" for line in lines) + f"\n{markdown_text(table.caption)}\n"


def markdown_text(text: str) -> str:
    return re.sub(r"([\\`*_\[\]<>|#$&~])", r"\\\1", " ".join(text.split()))


def _notes(cell: Cell) -> str:
    notes = cell.flags, "≈" if cell.tied else "", cell.spread, cell.difference and f"({cell.difference})"
    return "".join(f" {note}" for note in notes if note)


def to_terminal(table: Table) -> list[RichTable]:
    """One table for each group, since a terminal is narrow."""
    styles = {"best": "bold red", "second": "underline blue", None: ""}
    shown, start = list[RichTable](), len(table.facts)
    for title, headings in table.groups or [("", [])]:
        rich = RichTable(title=Text(title), box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
        facts = [index for index in range(len(table.facts)) if not shown or index not in table.asides]
        for index in facts:
            longest = max((len(word) for row in table.rows for word in row[index].text.split()), default=0)
            rich.add_column(Text(table.facts[index]), overflow="fold", min_width=min(longest, 12))
        for heading in headings:
            rich.add_column(Text(heading), justify="right", no_wrap=True)
        for index, row in enumerate(table.rows):
            if index in table.sections:
                rich.add_row(Text(table.sections[index], "italic"))
            cells = [row[fact] for fact in facts] + row[start : start + len(headings)]
            rich.add_row(*(Text.assemble((cell.text, styles[cell.mark]), _notes(cell)) for cell in cells))
        shown.append(rich)
        start += len(headings)
    return shown


def to_frame(table: Table) -> pd.DataFrame:
    """The printed values, without marks."""
    return pd.DataFrame([[cell.plain for cell in row] for row in table.rows], columns=table.flat_headings)


def to_csv(frame: pd.DataFrame) -> str:
    """A missing value is empty."""
    safe = frame.copy(deep=False)
    for place, (_, column) in enumerate(frame.items()):
        if not is_numeric_dtype(column) and any(_inert(text) != text for text in column.unique()):
            safe.isetitem(place, column.map(_inert).to_numpy())
    return safe.rename(columns=_inert).to_csv(index=False, lineterminator="\n")


def _inert(text: str) -> str:
    """A spreadsheet would run text that starts like a formula."""
    is_formula = text.startswith(("=", "+", "-", "@", "\t", "\r")) and not re.fullmatch(r"[+-]\d+\.\d+", text)
    return f"'{text}" if is_formula else text
