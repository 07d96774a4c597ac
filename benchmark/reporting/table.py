"""The one table model that every format renders. Its strings are plain text."""

from dataclasses import dataclass, field
from typing import Literal

from benchmark.scoring.catalogue import MetricFacts

DASH = "–"
Mark = Literal["best", "second"]


@dataclass(frozen=True)
class Cell:
    text: str
    mark: Mark | None = None
    tied: bool = False  # it cannot be told from the best
    spread: str = ""  # between seeds


@dataclass(frozen=True)
class Table:
    name: str
    caption: str
    facts: list[str]  # headings of the columns that describe a row
    groups: list[tuple[str, list[str]]]  # each with the headings of its columns
    rows: list[list[Cell]]
    sections: dict[int, str] = field(default_factory=dict)  # a heading before the row of this index

    @property
    def asides(self) -> list[int]:
        """The facts that a narrow view leaves out or shows only once, unless rows would then look alike."""
        found = [
            index
            for index, fact in enumerate(self.facts)
            if fact.lower().endswith(("weights", "size", "steps", "parameters"))
        ]
        names = {tuple(row[index] for index in range(len(self.facts)) if index not in found) for row in self.rows}
        return found if len(names) == len(self.rows) else []

    @property
    def flat_headings(self) -> list[str]:
        return self.facts + [f"{group} {heading}" for group, headings in self.groups for heading in headings]


def heading(metric: MetricFacts) -> str:
    if not metric.has_direction:
        return metric.heading
    return f"{metric.heading} {'↑' if metric.higher_is_better else '↓'}"


def printed(value: float | None, metric: MetricFacts) -> str:
    return DASH if value is None else f"{value:z.{metric.digits}f}"


def rank(texts: list[str], higher_is_better: bool) -> list[Cell]:
    """Marks follow the printed values, so numbers that read alike are marked alike."""
    order = sorted({float(text) for text in texts if text != DASH}, reverse=higher_is_better)
    marks: dict[float, Mark] = dict(zip(order, ("best", "second"), strict=False))
    return [Cell(text, None if text == DASH else marks.get(float(text))) for text in texts]


def count(number: float) -> str:
    for size, unit, digits in ((1e12, "T", 2), (1e9, "G", 2), (1e6, "M", 2), (1e3, "k", 1)):
        if number >= size:
            return f"{number / size:.{digits}f}{unit}"
    return f"{number:g}"


def duration(seconds: float) -> str:
    return f"{seconds:.1f} s" if seconds >= 1 else f"{1000 * seconds:.0f} ms"


def with_unit(text: str, metric: MetricFacts) -> str:
    return f"{text} {metric.unit}".strip()


def numbered(name: str, number: int, total: int) -> str:
    """The name of one table among several, or of the only one."""
    return f"{name}-{number}" if total > 1 else name
