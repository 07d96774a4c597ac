"""One column of a table: each row's mean, how the rows compare, and what their marks mean."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from itertools import combinations
from math import isfinite
from statistics import stdev

from benchmark.config.style import Marks
from benchmark.reporting.copied import NOT_GIVEN, Figure
from benchmark.reporting.table import Cell, printed, rank
from benchmark.reporting.wording.clauses import listed, named_among
from benchmark.results.basis import Basis, Measured, UnlikeBases
from benchmark.results.statistics import FEWEST_SCENES_FOR_TIES, MOST_ROWS, Comparison, SceneScores
from benchmark.results.summary import Mean
from benchmark.scoring.catalogue import MetricFacts

TIED, TONE_GAP = "≈", 0.5
LOSES_ON_TONE, MAY_HAVE_SEEN_TEST, MAY_HAVE_SEEN_SENSOR = "†", "‡", "?"
# The signs beside a row's name, each with its meaning in brief and at length.
_FLAGS = {
    LOSES_ON_TONE: (
        "has a tone or colour shift",
        f"Gains over {TONE_GAP} dB under rgb-matched, so it is losing on tone rather than detail.",
    ),
    MAY_HAVE_SEEN_TEST: (
        "may have seen the test set",
        "Its given weights were trained on this dataset, whose split here is unofficial: it may have seen the test.",
    ),
    MAY_HAVE_SEEN_SENSOR: (
        "may have seen this sensor",
        "Its training sensors are not all known, so it may have seen this one.",
    ),
}


class Column:
    """The rows' values of one metric. It refuses, by their `names`, rows that were not measured alike.

    `copied` has the figure, if any, of each row from a paper. Those have no mean, and enter no test.
    """

    def __init__(
        self,
        metric: MetricFacts,
        names: Sequence[str],
        rows: Sequence[Sequence[Measured]],
        smallest: float | None = None,
        is_tested: bool = True,
        copied: Mapping[int, Figure | None] | None = None,
        ranks_copied: bool = False,
    ) -> None:
        self.metric, self.rows, self.is_tested = metric, rows, is_tested and not metric.of_set
        self.smallest = metric.smallest_difference if smallest is None else smallest  # The difference that matters.
        self.means = [Mean.of(series) for series in rows]
        self.has_values = any(mean.value is not None for mean in self.means)
        self.copied, self.ranks_copied = {row: own for row, own in (copied or {}).items() if own}, ranks_copied
        for row in copied or ():
            self.means[row] = Mean(None, "" if row in self.copied else NOT_GIVEN)
        named: dict[Basis, str] = {}
        for name, series, mean in zip(names, rows, self.means, strict=True):
            if mean.value is not None:
                named.setdefault(Basis.of(series), name)
        for first, second in combinations(named, 2):
            if reason := first.difference(second):
                raise UnlikeBases(named[first], named[second], reason)

    @cached_property
    def comparison(self) -> Comparison:
        return Comparison([SceneScores.of(series) for series in self.rows] if self.is_tested else [])

    def value(self, row: int) -> float | None:
        """Returns the row's mean, or its copied figure."""
        return self.copied[row].value if row in self.copied else self.means[row].value

    def cells(self, marks: Marks, reference: int | None = None) -> list[Cell]:
        """With a `reference` row, every other measured row shows its difference from that."""
        higher, base = self.metric.higher_is_better, None if reference is None else self.means[reference].value
        measured = [printed(mean.value, self.metric) for mean in self.means]
        texts = [
            self.copied[row].printed(self.metric) if row in self.copied else own for row, own in enumerate(measured)
        ]
        places = [cell.mark for cell in rank(texts if self.ranks_copied else measured, higher)]
        best = [row for row, place in enumerate(places) if place == "best" and row not in self.copied]
        # Nothing can be tested against a copied figure, so there are no ties with one.
        tied = set(self.comparison.tied(higher, self.smallest, best)) if marks.ties and best else set()
        cells = []
        for row, (text, place, mean) in enumerate(zip(texts, places, self.means, strict=True)):
            difference = None if base is None or mean.value is None or row == reference else mean.value - base
            cells.append(
                Cell(
                    text,
                    mark=place if place and getattr(marks, place) else None,
                    tied=row in tied,
                    spread=self._spread(row) if marks.spread and mean.value is not None else "",
                    difference="" if difference is None else f"{difference:+z.{self.metric.digits}f}",
                )
            )
        return cells

    def _spread(self, row: int) -> str:
        """Returns the deviation of the seeds' means, unless the seed changes nothing."""
        seeds = {series.seed for series in self.rows[row]}
        means = [Mean.of([series for series in self.rows[row] if series.seed == seed]).value or 0 for seed in seeds]
        return f"±{printed(stdev(means), self.metric)}" if len(set(means)) > 1 and all(map(isfinite, means)) else ""


def flag_notes(names: Iterable[Cell]) -> str:
    signs = {sign for name in names for sign in name.flags}
    return " ".join(f"{sign} {meaning}" for sign, (_, meaning) in _FLAGS.items() if sign in signs)


def meaning_of_marks(columns: Sequence[Column], rows: Sequence[Sequence[Cell]]) -> str:
    """The rows start with their names. `dashes` explains what is missing."""
    notes = [flag_notes(row[0] for row in rows), "The best in a column is bold, and the second underlined."]
    compared = [c.comparison for c in columns if c.is_tested and sum(mean.value is not None for mean in c.means) > 1]
    has_spread = any(cell.spread for row in rows for cell in row)
    if any(cell.tied for row in rows for cell in row):
        over = "over scenes and seeds" if has_spread else "over scenes, for these weights"
        notes.append(f"{TIED} cannot be told from the best ({over}, at 5%), or is too near it to matter.")
    if not all(comparison.even for comparison in compared):
        notes.append("Means count each image once, and tests each scene.")
    if any(len(comparison.scenes) < FEWEST_SCENES_FOR_TIES for comparison in compared):
        notes.append(f"With fewer than {FEWEST_SCENES_FOR_TIES} scenes, ties are not marked.")
    if compared and len(rows) > MOST_ROWS:
        notes.append(f"Over {MOST_ROWS} rows are not tested.")
    if has_spread:
        notes.append("± is the standard deviation between seeds.")
    return " ".join(filter(None, notes))


def dashes(columns: Sequence[tuple[str, Column]], names: Sequence[str], only_empty: bool = False) -> str:
    """Says which rows lack values, and why. Each column comes after the name of its data.

    A column of nothing but dashes may not be shown, and so is named. `only_empty` leaves out the other dashes.
    """
    rows, empty = dict[str, dict[str, None]](), dict[str, dict[str, dict[str, None]]]()
    shown = {column.metric.heading for _, column in columns if column.has_values or column.copied}
    for data, column in columns:
        for name, mean in zip(names, column.means, strict=True):
            if mean.reason and (column.has_values or column.copied):
                rows.setdefault(mean.reason, {})[name] = None
            elif mean.reason and mean.reason != NOT_GIVEN:
                heading = column.metric.heading
                empty.setdefault(mean.reason, {}).setdefault(f" on {data}" if heading in shown else "", {})[heading] = (
                    None
                )
    said = [
        f"A dash for {named_among([name for name in names if name in own], names, 'all rows')}: {reason}."
        for reason, own in rows.items()
        if not only_empty
    ]
    for reason, by_data in empty.items():
        said.append(f"No {listed([' or '.join(headings) + data for data, headings in by_data.items()])}: {reason}.")
    return " ".join(said)


def brief_marks(rows: Sequence[Sequence[Cell]], names: Iterable[Cell]) -> str:
    """Explains only the marks that the table has. A transposed table has its `names` outside its rows."""
    cells = [part for row in rows for cell in row for part in _with_following(cell)]
    signs = {sign for name in names for sign in name.flags}
    meanings = {
        "best in bold": any(cell.mark == "best" for cell in cells),
        "second underlined": any(cell.mark == "second" for cell in cells),
        f"{TIED} gap to the best insignificant or negligible": any(cell.tied for cell in cells),
        "± deviation over seeds": any(cell.spread for cell in cells),
        **{f"{sign} {meaning}": sign in signs for sign, (meaning, _) in _FLAGS.items()},
    }
    text = ", ".join(meaning for meaning, is_used in meanings.items() if is_used)
    return text and f"{text[0].upper()}{text[1:]}."


def _with_following(cell: Cell) -> list[Cell]:
    return [cell, *_with_following(cell.then)] if cell.then else [cell]
