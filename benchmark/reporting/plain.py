"""Tables as Markdown and for the terminal, and scores as CSV."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Mapping

from rich import box
from rich.table import Table as RichTable
from rich.text import Text

from benchmark.manifest import Manifest
from benchmark.reporting.table import Cell, Table

COLUMNS = (
    *("dataset", "scale", "method", "variant", "seed", "train_data", "split"),
    *("protocol", "region", "scene", "image", "metric", "value"),
)


def to_markdown(table: Table) -> str:
    def cell(item: Cell) -> str:
        return {"best": "**{}**", "second": "<ins>{}</ins>", None: "{}"}[item.mark].format(_escape(item.text))

    headings = [_escape(heading) for heading in table.flat_headings]
    left = max(len(table.facts) - 1, 1)
    lines = [headings, [":--"] * left + ["--:"] * (len(headings) - left)]
    for index, row in enumerate(table.rows):
        if index in table.sections:
            lines.append([f"*{_escape(table.sections[index])}*"] + [""] * (len(headings) - 1))
        lines.append([cell(item) for item in row])
    return "".join(f"| {' | '.join(line)} |\n" for line in lines) + f"\n{_escape(table.caption)}\n"


def _escape(text: str) -> str:
    return re.sub(r"([\\`*_\[\]<>|#$&~])", r"\\\1", " ".join(text.split()))


def to_terminal(table: Table) -> list[RichTable]:
    """One table for each group, since a terminal is narrow."""
    styles = {"best": "bold red", "second": "underline blue", None: ""}
    shown, start = [], len(table.facts)
    for title, headings in table.groups:
        rich = RichTable(title=Text(title), box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
        for heading in table.facts:
            rich.add_column(Text(heading), overflow="fold")
        for heading in headings:
            rich.add_column(Text(heading), justify="right", no_wrap=True)
        for index, row in enumerate(table.rows):
            if index in table.sections:
                rich.add_row(Text(table.sections[index], "italic"))
            cells = row[: len(table.facts)] + row[start : start + len(headings)]
            rich.add_row(*(Text(cell.text, styles[cell.mark]) for cell in cells))
        shown.append(rich)
        start += len(headings)
    return shown


def to_csv(rows: Iterable[Mapping[str, object]]) -> str:
    """A missing value is empty; the manifest has its reason."""
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(COLUMNS)
    writer.writerows([_inert(row[column]) for column in COLUMNS] for row in rows)
    return text.getvalue()


def score_rows(manifest: Manifest) -> Iterator[dict[str, object]]:
    protocols = {dataset.name: dataset.protocol for dataset in manifest.datasets}
    for series in manifest.scores:
        shared = vars(series) | {"split": manifest.split, "protocol": protocols[series.dataset]}
        for scene, image, value in zip(series.scenes, series.images, series.values, strict=True):
            yield shared | {"scene": scene, "image": image, "value": value}


def _inert(value: object) -> object:
    """A spreadsheet would run text that starts like a formula."""
    return f"'{value}" if isinstance(value, str) and value.startswith(("=", "+", "-", "@", "\t", "\r")) else value
