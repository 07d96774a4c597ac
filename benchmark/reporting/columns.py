"""One column of a table: each row's mean, its marks, and how the rows compare."""

from collections.abc import Sequence
from functools import cached_property
from itertools import combinations
from math import isfinite
from statistics import stdev

from benchmark.config.style import Marks
from benchmark.reporting.table import Cell, printed, rank
from benchmark.results.basis import Basis, Measured, UnlikeBases
from benchmark.results.statistics import Comparison, SceneScores
from benchmark.results.summary import Mean
from benchmark.scoring.catalogue import MetricFacts


class Column:
    """The rows' values of one metric. It refuses, by their `names`, rows that were not measured alike."""

    def __init__(
        self,
        metric: MetricFacts,
        names: Sequence[str],
        rows: Sequence[Sequence[Measured]],
        smallest: float | None = None,
        is_tested: bool = True,
    ) -> None:
        self.metric, self.rows, self.is_tested = metric, rows, is_tested
        self.smallest = metric.smallest_difference if smallest is None else smallest  # The difference that matters.
        self.means = [Mean.of(series) for series in rows]
        self.has_values = any(mean.value is not None for mean in self.means)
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

    def cells(self, marks: Marks, reference: int | None = None) -> list[Cell]:
        """With a `reference` row, every other shows its difference from that."""
        higher, base = self.metric.higher_is_better, None if reference is None else self.means[reference].value
        cells = rank([printed(mean.value, self.metric) for mean in self.means], higher)
        for row, (cell, mean) in enumerate(zip(cells, self.means, strict=True)):
            if mean.value is None:
                continue
            cells[row] = Cell(
                cell.text,
                mark=cell.mark if cell.mark and getattr(marks, cell.mark) else None,
                tied=marks.ties and cell.mark != "best" and self.comparison.may_be_best(row, higher, self.smallest),
                spread=self._spread(row) if marks.spread else "",
                difference="" if base is None or row == reference else f"{mean.value - base:+z.{self.metric.digits}f}",
            )
        return cells

    def _spread(self, row: int) -> str:
        """Returns the deviation of the seeds' means, unless the seed changes nothing."""
        seeds = {series.seed for series in self.rows[row]}
        means = [Mean.of([series for series in self.rows[row] if series.seed == seed]).value or 0 for seed in seeds]
        return f"±{printed(stdev(means), self.metric)}" if len(set(means)) > 1 and all(map(isfinite, means)) else ""
