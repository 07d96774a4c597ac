"""The one table model that every format renders. Its strings are plain text, unless they are `Latex`."""

import math
from collections.abc import Callable, Collection
from dataclasses import dataclass, field, replace
from typing import Literal, Self

from benchmark.scoring.catalogue import MetricFacts

DASH, TICK = "–", "✓"
Mark = Literal["best", "second"]


class Latex(str):
    """Plain text for which a user has also given LaTeX. Joining it to other text leaves only the plain text."""

    source: str

    def __new__(cls, text: str, source: str = "") -> Self:
        marked = super().__new__(cls, text)
        marked.source = source
        return marked


@dataclass(frozen=True)
class Cell:
    text: str
    mark: Mark | None = None
    tied: bool = False  # it cannot be told from the best
    spread: str = ""  # between seeds
    difference: str = ""  # From the reference row.
    flags: str = ""
    cite: str = ""  # A key in the bibliography.
    link: str = ""  # In a page.
    then: "Cell | None" = None  # The next metric, where several share a cell.

    @property
    def plain(self) -> str:
        own = " ".join(filter(None, (self.text, self.flags, self.difference and f"({self.difference})")))
        return f"{own} / {self.then.plain}" if self.then else own


@dataclass(frozen=True)
class Table:
    name: str
    caption: str  # All that must be said of its numbers.
    facts: list[str]  # headings of the columns that describe a row
    groups: list[tuple[str, list[str]]]  # each with the headings of its columns
    rows: list[list[Cell]]
    sections: dict[int, str] = field(default_factory=dict)  # a heading before the row of this index
    brief: str = ""  # The caption for a paper, if that is shorter.
    label: str = ""
    width: Literal["column", "page"] | None = None
    has_group_column: bool = False  # Whether equal cells of the first column, one after another, are shown once.
    over: list[tuple[str, int]] = field(default_factory=list)  # Headings over so many groups each, if there are any.

    def with_group(self, title: str, headings: list[str], lines: list[list[Cell]]) -> "Table":
        rows = [row + line for row, line in zip(self.rows, lines, strict=True)]
        return replace(self, groups=[*self.groups, (title, headings)], rows=rows)

    def without_empty_columns(self) -> "Table":
        """A table of nothing but dashes stays, so that its caption can say why."""
        is_kept = [any(cell.text != DASH for cell in column) for column in zip(*self.rows, strict=True)]
        if not any(is_kept[len(self.facts) :]):
            return self
        wanted = iter(is_kept)
        facts = [heading for heading in self.facts if next(wanted)]
        groups = [(title, [heading for heading in headings if next(wanted)]) for title, headings in self.groups]
        rows = [[cell for cell, kept in zip(row, is_kept, strict=True) if kept] for row in self.rows]
        return replace(self, facts=facts, groups=[group for group in groups if group[1]], rows=rows)

    @property
    def asides(self) -> list[int]:
        """The facts that a narrow view leaves out or shows only once, unless rows would then look alike."""
        found = [
            index
            for index, fact in enumerate(self.facts)
            if fact.lower().endswith(("weights", "size", "steps", "parameters", "trained on"))
        ]
        names = {tuple(row[index].text for index in range(len(self.facts)) if index not in found) for row in self.rows}
        return found if len(names) == len(self.rows) else []

    @property
    def over_each_group(self) -> list[str]:
        return [title for title, count in self.over for _ in range(count)] or [""] * len(self.groups)

    @property
    def flat_headings(self) -> list[str]:
        return self.facts + [
            " ".join(filter(None, (over, group, heading)))
            for over, (group, headings) in zip(self.over_each_group, self.groups, strict=True)
            for heading in headings
        ]


def arrow(metric: MetricFacts) -> str:
    if not metric.has_direction:
        return ""
    return " ↑" if metric.higher_is_better else " ↓"


def heading(metric: MetricFacts) -> str:
    return metric.heading + arrow(metric)


def printed(value: float | None, metric: MetricFacts) -> str:
    return DASH if value is None else f"{value:z.{metric.digits}f}"


def rank(texts: list[str], higher_is_better: bool) -> list[Cell]:
    """Marks follow the printed values, so numbers that read alike are marked alike."""
    order = sorted({float(text) for text in texts if text != DASH}, reverse=higher_is_better)
    marks: dict[float, Mark] = dict(zip(order, ("best", "second"), strict=False))
    return [Cell(text, None if text == DASH else marks.get(float(text))) for text in texts]


_UNITS = ((1e12, "T", 2), (1e9, "G", 2), (1e6, "M", 2), (1e3, "k", 1))


def count(number: float) -> str:
    return counts([number])(number)


def counts(column: Collection[float]) -> Callable[[float], str]:
    """Returns the format that gives a whole column one unit: the largest value's, if the smallest stays readable."""
    least, most = min(column, default=0), max(column, default=0)
    for size, unit, digits in _UNITS:
        floor = size if unit == "T" else size / 1000  # Papers print 2,895G beside 24.49G.
        if most >= size and least >= floor:
            return lambda number: _in_unit(number / size, digits) + unit
    return lambda number: f"{number:,.0f}"


def _in_unit(number: float, digits: int) -> str:
    if number >= 1000:
        return f"{number:,.0f}"
    return _with_two_figures(number, digits if number >= 1 else 3)


def duration(seconds: float) -> str:
    return durations([seconds])(seconds)


def durations(column: Collection[float]) -> Callable[[float], str]:
    """Returns the format that gives a whole column of seconds one unit."""
    if min(column, default=0) >= 1:
        return lambda seconds: f"{seconds:.1f} s"
    return lambda seconds: f"{_with_two_figures(1000 * seconds, 0)} ms"


def _with_two_figures(number: float, digits: int) -> str:
    """A number that is small for its unit gets further decimals, so that it never reads as zero."""
    needed = 1 - math.floor(math.log10(number)) if number > 0 else 0
    return f"{number:.{max(digits, needed)}f}"


def with_unit(text: str, metric: MetricFacts) -> str:
    return f"{text} {metric.unit}".strip()


def numbered(name: str, number: int, total: int) -> str:
    """The name of one table among several, or of the only one."""
    return f"{name}-{number}" if total > 1 else name
