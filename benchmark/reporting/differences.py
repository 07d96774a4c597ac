"""Each row's difference from the reference row, with its interval and what that shows."""

from dataclasses import dataclass, replace
from typing import Literal

from benchmark.reporting.columns import Column
from benchmark.reporting.ranking import Ranking
from benchmark.reporting.score_tables import MOST_COLUMNS
from benchmark.reporting.table import DASH, Cell, Table, heading, numbered, with_unit
from benchmark.reporting.wording.captions import conditions
from benchmark.reporting.wording.clauses import counted, listed, named_among
from benchmark.results.statistics import FAR, FEWEST_SCENES, LEVEL, Difference, Interval, Verdict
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
    def of(cls, difference: Difference, column: Column, level: float = LEVEL) -> "Gap":
        return cls(difference, column.metric, level, column.smallest, column.metric.higher_is_better)

    @property
    def interval(self) -> Interval | None:
        return self.difference.interval(self.level)

    @property
    def lead(self) -> float:
        """Returns the mean, with the sign that makes more better."""
        return self.difference.mean if self.higher_is_better else -self.difference.mean

    @property
    def standing(self) -> Standing:
        verdict: Verdict = self.interval.verdict(self.smallest) if self.interval else "undecided"
        if verdict == "above" or verdict == "below":
            return "better" if self.lead > 0 else "worse"
        return verdict

    @property
    def scenes(self) -> int:
        return self.difference.scenes.count

    @property
    def wins(self) -> int:
        return self.difference.above if self.higher_is_better else self.difference.below

    @property
    def is_on_every_scene(self) -> bool:
        """Whether the same row is ahead on them all."""
        return self.scenes in (self.difference.above, self.difference.below)

    @property
    def is_large(self) -> bool:
        return 0 < FAR * self.smallest < abs(self.lead)

    @property
    def all_scenes(self) -> str:
        return {1: "the only scene", 2: "both scenes"}.get(self.scenes, f"all {self.scenes:,} scenes")

    @property
    def wins_text(self) -> str:
        return self.all_scenes if self.wins == self.scenes else f"{self.wins:,} of {counted(self.scenes, 'scene')}"

    def reversed(self) -> "Gap":
        return replace(self, difference=self.difference.reversed())

    @property
    def mean_text(self) -> str:
        return f"{self.difference.mean:+z.{self.metric.digits}f}"

    @property
    def interval_text(self) -> str:
        """It has as many digits as it takes to give the same verdict as the unrounded interval."""
        if (exact := self.interval) is None:
            return DASH
        for digits in range(self.metric.digits, self.metric.digits + _MOST_EXTRA_DIGITS):
            rounded = Interval(round(exact.low, digits), round(exact.high, digits))
            if rounded.verdict(self.smallest) == exact.verdict(self.smallest):
                break
        return f"[{exact.low:z.{digits}f}, {exact.high:z.{digits}f}]"


def gaps_from(column: Column, reference: int) -> dict[int, Gap]:
    """Returns every other row's from this one. They share the level, so that all their intervals hold together."""
    found = {row: column.comparison.between(row, reference) for row in range(len(column.rows))}
    return {row: Gap.of(gap, column, column.comparison.level) for row, gap in found.items() if gap}


def smallest_in_words(columns: list[Column]) -> str:
    sizes = {column.metric: with_unit(f"{column.smallest:g}", column.metric) for column in columns}
    return listed([f"{size} in {metric.heading}" for metric, size in sizes.items()])


def difference_tables(ranking: Ranking) -> list[Table]:
    tables, at_once, reference = [], MOST_COLUMNS // 3, ranking.reference or 0
    paired = {group: [own for own in ranking.columns(group) if not own.metric.of_set] for group in ranking.groups}
    pages = [
        (group, columns[start : start + at_once])
        for group, columns in paired.items()
        for start in range(0, len(columns), at_once)
    ]
    others = [row for row in range(len(ranking.rows)) if row != reference]
    for number, (group, columns) in enumerate(pages, start=1):
        scenes = max(len(column.comparison.scenes) for column in columns)
        if not scenes or not others:
            continue
        shown = ranking.on([group])
        text = (
            f"Differences from {ranking.rows[reference].label} on {group.title}, paired over "
            f"{counted(scenes, 'scene')}. {conditions(shown)} {_meaning(shown, columns, scenes)}"
        )
        name = numbered(f"{ranking.name}-differences", number, len(pages))
        table = Table(name, text, ["Method"], [], [[Cell(ranking.rows[row].label)] for row in others])
        for column in columns:
            lines = [_cells(gap) for gap in map(gaps_from(column, reference).get, others)]
            table = table.with_group(heading(column.metric), ["Difference", "Interval", "Verdict", "Wins"], lines)
        tables.append(table)
    return tables


def _cells(gap: Gap | None) -> list[Cell]:
    if not gap:
        return [Cell(DASH)] * 4
    verdict = gap.standing if gap.interval else DASH
    return [Cell(text) for text in (gap.mean_text, gap.interval_text, verdict, f"{gap.wins} of {gap.scenes}")]


def _meaning(ranking: Ranking, columns: list[Column], scenes: int) -> str:
    notes = ["A row wins the scenes on which it is ahead."]
    if scenes < FEWEST_SCENES:
        return f"{notes[0]} Too few scenes for an interval or a test, which take {FEWEST_SCENES}."
    over = "scenes and between seeds" if max(ranking.seed_counts, default=1) > 1 else "scenes"
    notes.append(f"A column's intervals hold together with 95% confidence, and count the variation between {over}.")
    if single := ranking.with_one_checkpoint:
        notes.append(f"For {named_among(single, ranking.names, 'all rows')}, they speak only of one set of weights.")
    notes.append(f"A difference is negligible if its interval lies within {smallest_in_words(columns)}.")
    if not all(column.comparison.even for column in columns):
        notes.append("Each scene counts once, whereas the means count each image.")
    return " ".join(notes)
