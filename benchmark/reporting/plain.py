"""Tables as Markdown and for the terminal, and scores as CSV."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Mapping
from functools import cache

from rich import box
from rich.table import Table as RichTable
from rich.text import Text

from benchmark.manifest import Manifest, Series
from benchmark.reporting.table import Cell, Table

COLUMNS = (
    *("dataset", "scale", "method", "variant", "seed", "train_data", "split"),
    *("protocol", "region", "scene", "image", "metric", "value"),
)


def to_markdown(table: Table) -> str:
    def cell(item: Cell) -> str:
        marked = {"best": "**{}**", "second": "<ins>{}</ins>", None: "{}"}[item.mark].format(markdown_text(item.text))
        return marked + _notes(item)

    headings = [markdown_text(heading) for heading in table.flat_headings]
    left = len(table.facts)
    lines = [headings, [":--"] * left + ["--:"] * (len(headings) - left)]
    for index, row in enumerate(table.rows):
        if index in table.sections:
            lines.append([f"*{markdown_text(table.sections[index])}*"] + [""] * (len(headings) - 1))
        lines.append([cell(item) for item in row])
    return "".join(f"| {' | '.join(line)} |\n" for line in lines) + f"\n{markdown_text(table.caption)}\n"


def markdown_text(text: str) -> str:
    return re.sub(r"([\\`*_\[\]<>|#$&~])", r"\\\1", " ".join(text.split()))


def _notes(cell: Cell) -> str:
    return " ≈" * cell.tied + f" {cell.spread}" * bool(cell.spread)


def to_terminal(table: Table) -> list[RichTable]:
    """One table for each group, since a terminal is narrow."""
    styles = {"best": "bold red", "second": "underline blue", None: ""}
    shown, start = list[RichTable](), len(table.facts)
    for title, headings in table.groups or [("", [])]:
        rich = RichTable(title=Text(title), box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
        facts = [index for index in range(len(table.facts)) if not shown or index not in table.asides]
        for index in facts:
            rich.add_column(Text(table.facts[index]), overflow="fold")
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


def to_csv(table: Table) -> str:
    """The printed values, without marks."""
    return _lines([table.flat_headings, *([cell.text for cell in row] for row in table.rows)])


def scores_csv(scores: Iterable[Series], split: str, protocols: Mapping[str, str]) -> str:
    """A missing value is empty; the manifest has its reason. Each text is quoted once, as there may be millions."""
    field = cache(lambda value: _lines([[value, ""]])[:-2])
    pieces = [_lines([COLUMNS])]
    for series in scores:
        shared = vars(series) | {"split": split, "protocol": protocols[series.dataset]}
        start, metric = ",".join(field(shared[name]) for name in COLUMNS[:-4]), field(series.metric)
        each = zip(map(field, series.scenes), map(field, series.images), series.values, strict=True)
        pieces += (
            f"{start},{scene},{image},{metric},{'' if value is None else value}\n" for scene, image, value in each
        )
    return "".join(pieces)


def _lines(rows: Iterable[Iterable[object]]) -> str:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(map(_inert, row) for row in rows)
    return text.getvalue()


def score_rows(manifest: Manifest) -> Iterator[dict[str, object]]:
    protocols = {dataset.name: dataset.protocol for dataset in manifest.datasets}
    for series in manifest.scores:
        shared = vars(series) | {"split": manifest.split, "protocol": protocols[series.dataset]}
        for scene, image, value in zip(series.scenes, series.images, series.values, strict=True):
            yield shared | {"scene": scene, "image": image, "value": value}


def _inert(value: object) -> object:
    """A spreadsheet would run text that starts like a formula."""
    formula = isinstance(value, str) and value.startswith(("=", "+", "-", "@", "\t", "\r"))
    return f"'{value}" if formula and not re.fullmatch(r"[+-]\d+\.\d+", str(value)) else value
