"""One column of a table: each row's mean, its marks, and how the rows compare."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from math import isfinite
from statistics import stdev

from benchmark.reporting.table import Cell, printed, rank
from benchmark.results.basis import Measured, refuse_unlike
from benchmark.results.statistics import FEWEST_SCENES_FOR_TIES, MOST_ROWS, Comparison, SceneScores
from benchmark.results.summary import Mean
from benchmark.scoring.catalogue import MetricFacts

TIED = "≈"
_FLAGS = {"†": "has a tone or colour shift", "‡": "may have seen the test set", "?": "may have seen this sensor"}


class Column:
    """The rows' values of one metric. It refuses rows that were not measured alike, by their `labels`."""

    def __init__(
        self,
        metric: MetricFacts,
        labels: Sequence[str],
        rows: Sequence[Sequence[Measured]],
        smallest: float | None = None,
    ) -> None:
        self.metric, self.rows = metric, rows
        self.smallest = metric.smallest_difference if smallest is None else smallest  # The difference that matters.
        self.means = [Mean.of(series) for series in rows]
        refuse_unlike((labels[row], rows[row]) for row, mean in enumerate(self.means) if mean.value is not None)

    @cached_property
    def comparison(self) -> Comparison:
        return Comparison([SceneScores.of(series) for series in self.rows])

    def cells(self, tested: bool = True) -> list[Cell]:
        higher = self.metric.higher_is_better
        cells = rank([printed(mean.value, self.metric) for mean in self.means], higher)
        for row in (row for row, mean in enumerate(self.means) if mean.value is not None):
            tied = tested and cells[row].mark != "best" and self.comparison.may_be_best(row, higher, self.smallest)
            cells[row] = replace(cells[row], tied=tied, spread=self._spread(row))
        return cells

    def _spread(self, row: int) -> str:
        """The deviation of the seeds' means, unless the seed changes nothing."""
        seeds = {each.seed for each in self.rows[row]}
        means = [Mean.of([each for each in self.rows[row] if each.seed == seed]).value or 0 for seed in seeds]
        return f"±{printed(stdev(means), self.metric)}" if len(set(means)) > 1 and all(map(isfinite, means)) else ""


def meaning_of_marks(columns: Sequence[Column], cells: Sequence[Sequence[Cell]], tested: bool = True) -> str:
    notes = ["The best in a column is bold, and the second underlined."]
    compared = [c.comparison for c in columns if tested and sum(mean.value is not None for mean in c.means) > 1]
    has_spread = any(cell.spread for row in cells for cell in row)
    if any(each.marks_ties for each in compared):
        over = "over scenes and seeds" if has_spread else "over scenes, for these weights"
        notes.append(f"{TIED} cannot be told from the best ({over}, at 5%), or is too near it to matter.")
    if not all(each.even for each in compared):
        notes.append("Means count each image once, and tests each scene.")
    if any(len(each.scenes) < FEWEST_SCENES_FOR_TIES for each in compared):
        notes.append(f"With fewer than {FEWEST_SCENES_FOR_TIES} scenes, ties are not marked.")
    if compared and len(cells) > MOST_ROWS:
        notes.append(f"Over {MOST_ROWS} rows are not tested.")
    if has_spread:
        notes.append("± is the standard deviation between seeds.")
    return " ".join(filter(None, (*notes, dashes(columns))))


def dashes(columns: Sequence[Column]) -> str:
    """A column of nothing but dashes is not shown."""
    shown, absent = dict[str, None](), dict[str, None]()
    for column in columns:
        reasons = [mean.reason for mean in column.means if mean.reason]
        if any(mean.value is not None for mean in column.means):
            shown |= dict.fromkeys(reasons)
        else:
            absent |= dict.fromkeys(f"No {column.metric.heading}: {reason}." for reason in reasons)
    return " ".join([*([f"A dash: {'; '.join(shown)}."] if shown else []), *absent])


def brief_marks(rows: Sequence[Sequence[Cell]]) -> str:
    """What the marks that a table has mean, for a paper's caption."""
    cells = [each for row in rows for cell in row for each in _with_following(cell)]
    meanings = {
        "best in bold": any(cell.mark == "best" for cell in cells),
        "second underlined": any(cell.mark == "second" for cell in cells),
        f"{TIED} gap to the best insignificant or negligible": any(cell.tied for cell in cells),
        "± deviation over seeds": any(cell.spread for cell in cells),
        **{f"{flag} {meaning}": any(flag in cell.flags for cell in cells) for flag, meaning in _FLAGS.items()},
    }
    text = ", ".join(meaning for meaning, is_used in meanings.items() if is_used)
    return text and f"{text[0].upper()}{text[1:]}."


def _with_following(cell: Cell) -> list[Cell]:
    return [cell, *_with_following(cell.then)] if cell.then else [cell]
