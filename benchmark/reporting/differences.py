"""Each row's difference from the reference row, with its interval and what that shows."""

from dataclasses import dataclass
from typing import Literal

from benchmark.reporting.captions import conditions
from benchmark.reporting.columns import Column
from benchmark.reporting.score_tables import MOST_COLUMNS, Ranking
from benchmark.reporting.table import DASH, Cell, Table, heading, numbered, with_unit
from benchmark.results.statistics import FEWEST_SCENES, LEVEL, Difference, Interval, Verdict
from benchmark.scoring.catalogue import MetricFacts

Standing = Literal["better", "worse", "negligible", "undecided"]
_MOST_EXTRA_DIGITS = 12


@dataclass(frozen=True)
class Gap:
    """A difference in one metric, judged at one level."""

    difference: Difference
    metric: MetricFacts
    level: float
    smallest: float
    higher_is_better: bool

    @classmethod
    def of(
        cls, difference: Difference, metric: MetricFacts, level: float = LEVEL, smallest: float | None = None
    ) -> "Gap":
        return cls(
            difference,
            metric,
            level,
            metric.smallest_difference if smallest is None else smallest,
            metric.higher_is_better,
        )

    @property
    def interval(self) -> Interval | None:
        return self.difference.interval(self.level)

    @property
    def lead(self) -> float:
        """The mean, with the sign that makes more better."""
        return self.difference.mean if self.higher_is_better else -self.difference.mean

    @property
    def standing(self) -> Standing:
        verdict: Verdict = self.interval.verdict(self.smallest) if self.interval else "undecided"
        if verdict == "above" or verdict == "below":
            return "better" if self.lead > 0 else "worse"
        return verdict

    @property
    def mean_text(self) -> str:
        return f"{self.difference.mean:+z.{self.metric.digits}f}"

    @property
    def interval_text(self) -> str:
        """With as many digits as it takes to give the same verdict as the unrounded interval."""
        if (exact := self.interval) is None:
            return DASH
        for digits in range(self.metric.digits, self.metric.digits + _MOST_EXTRA_DIGITS):
            if Interval(round(exact.low, digits), round(exact.high, digits)).verdict(self.smallest) == exact.verdict(
                self.smallest
            ):
                break
        return f"[{exact.low:z.{digits}f}, {exact.high:z.{digits}f}]"


def gaps_from(reference: int, column: Column) -> dict[int, Gap]:
    """By row. They share the level, so that all their intervals hold together."""
    differences = ((row, column.comparison.between(row, reference)) for row in range(len(column.rows)))
    level = LEVEL / max(column.comparison.count - 1, 1)
    return {row: Gap.of(each, column.metric, level, column.smallest) for row, each in differences if each}


def smallest_in_words(columns: list[Column]) -> str:
    sizes = {
        each.metric: f"{with_unit(f'{each.smallest:g}', each.metric)} in {each.metric.heading}" for each in columns
    }
    return ", ".join(sizes.values())


def difference_tables(ranking: Ranking) -> list[Table]:
    tables, at_once = [], MOST_COLUMNS // 3
    pages = [
        (group, ranking.summary.metrics(group)[start : start + at_once])
        for group in ranking.groups
        for start in range(0, len(ranking.summary.metrics(group)), at_once)
    ]
    others = [row for row in range(len(ranking.variants)) if row != ranking.reference]
    for number, (group, metrics) in enumerate(pages, start=1):
        columns = [ranking.columns[group, metric] for metric in metrics]
        scenes = max(len(column.comparison.scenes) for column in columns)
        if not scenes or not others:
            continue
        rows = [[Cell(ranking.variants[row].label)] for row in others]
        for gaps in (gaps_from(ranking.reference, column) for column in columns):
            for cells, gap in zip(rows, map(gaps.get, others), strict=True):
                texts = (
                    (gap.mean_text, gap.interval_text, gap.standing if gap.interval else DASH) if gap else [DASH] * 3
                )
                cells += map(Cell, texts)
        text = (
            f"Differences from {ranking.variants[ranking.reference].label} on {group.title}, paired over {scenes} "
            f"scene{'' if scenes == 1 else 's'}. {conditions(ranking.manifest)} {_meaning(ranking, columns, scenes)}"
        )
        headings = [(heading(column.metric), ["Difference", "Interval", "Verdict"]) for column in columns]
        tables.append(
            Table(numbered(f"{ranking.name}-differences", number, len(pages)), text, ["Method"], headings, rows)
        )
    return tables


def _meaning(ranking: Ranking, columns: list[Column], scenes: int) -> str:
    if scenes < FEWEST_SCENES:
        return f"Too few scenes for an interval or a test, which take {FEWEST_SCENES}."
    notes = ["A column's intervals hold together with 95% confidence."]
    if ranking.manifest.seeds > 1:
        notes.append("They count the variation between scenes and between seeds.")
    else:
        notes.append("With one seed they speak only of these weights, and not of the methods.")
    notes.append(f"A difference is negligible if its interval lies within {smallest_in_words(columns)}.")
    if not all(column.comparison.even for column in columns):
        notes.append("Each scene counts once, whereas the means count each image.")
    return " ".join(notes)
