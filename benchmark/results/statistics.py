"""Paired comparisons that count the variation between scenes and between seeds.

Every verdict is read off an interval, so the two cannot disagree.
"""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import islice
from math import hypot, sqrt
from typing import Literal

import numpy as np
from scipy.special import bdtr, stdtrit

from benchmark.results.basis import Measured

LEVEL = 0.05
FEWEST_SCENES = 5  # with fewer, nothing would show that the differences are near normal
FEWEST_SCENES_FOR_TIES = 10  # With fewer, nearly every row would have the mark.
MOST_ROWS = 300
FAR = 10  # So many times the smallest difference that matters is far, which is 0.5 dB.
_POWER = 0.84  # Standard errors to spare, with which four runs in five would decide.
_MOST_SCENES, _MOST_SEEDS = 10_000, 100
Verdict = Literal["above", "below", "negligible", "undecided"]


@dataclass(frozen=True)
class SceneScores:
    """One row's mean on each scene (seeds, scenes), with the scenes in order of name."""

    scenes: tuple[str, ...]
    by_seed: np.ndarray
    mean: float  # over images, as a table prints it
    even: bool = True  # whether all scenes have as many images

    @classmethod
    def of(cls, series: Sequence[Measured]) -> "SceneScores | None":
        """None unless every image has a finite value."""
        if not series or any(None in own.values for own in series):
            return None
        scenes = sorted(set().union(*{own.scenes for own in series}))
        seeds = {seed: index for index, seed in enumerate(sorted({own.seed for own in series}))}
        place = {scene: index for index, scene in enumerate(scenes)}
        sums, counts = np.zeros((2, len(seeds), len(scenes)))
        for own in series:
            at = np.fromiter(map(place.__getitem__, own.scenes), int)
            sums[seeds[own.seed]] += np.bincount(at, np.array(own.values, float), len(scenes))
            counts[seeds[own.seed]] += np.bincount(at, minlength=len(scenes))
        if not counts.all() or not np.isfinite(sums).all():
            return None
        return cls(tuple(scenes), sums / counts, sums.sum() / counts.sum(), not np.ptp(counts))

    def minus(self, other: "SceneScores") -> "SceneScores | None":
        if self.scenes != other.scenes or self.by_seed.shape != other.by_seed.shape:
            return None
        return SceneScores(self.scenes, self.by_seed - other.by_seed, self.mean - other.mean, self.even)


@dataclass(frozen=True)
class Spread:
    """One source of error in a mean difference."""

    error: float  # Its standard error.
    count: int  # Of the scenes or seeds that it was estimated from.

    def with_count(self, count: int) -> "Spread":
        return Spread(self.error * sqrt(self.count / count), count)


@dataclass(frozen=True)
class Interval:
    low: float
    high: float

    def verdict(self, smallest: float) -> Verdict:
        """Lying wholly within the smallest difference that matters is an equivalence test, and comes first."""
        if (-smallest < self.low and self.high < smallest) or self.low == self.high == 0:
            return "negligible"
        return "above" if self.low > 0 else "below" if self.high < 0 else "undecided"


@dataclass(frozen=True)
class Difference:
    """One row's mean minus another's."""

    mean: float
    scenes: Spread
    seeds: tuple[Spread, ...]
    of_methods: bool  # Whether both have several seeds. If not, it speaks only of these weights.
    above: int  # The number of scenes on which it is positive.
    below: int

    @classmethod
    def of(cls, first: np.ndarray, second: np.ndarray) -> "Difference":
        """From two rows' scores (seeds, scenes). Equal numbers of seeds are paired, since rows can share weights."""
        by_scene = first.mean(axis=0) - second.mean(axis=0)
        scenes = Spread(float(by_scene.std(ddof=1)) / sqrt(len(by_scene)) if len(by_scene) > 1 else 0, len(by_scene))
        varied = [first - second] if len(first) == len(second) else [first, second]
        seeds = tuple(_between_seeds(scores) for scores in varied if len(scores) > 1)
        above, below = int(np.count_nonzero(by_scene > 0)), int(np.count_nonzero(by_scene < 0))
        return cls(float(by_scene.mean()), scenes, seeds, min(len(first), len(second)) > 1, above, below)

    def reversed(self) -> "Difference":
        return replace(self, mean=-self.mean, above=self.below, below=self.above)

    @property
    def is_lopsided(self) -> bool:
        """Whether one row wins more scenes than a coin would, by the sign test. It chooses words, and no verdict."""
        return bool(2 * bdtr(min(self.above, self.below), self.above + self.below, 0.5) < LEVEL)

    @property
    def limiting_seeds(self) -> int | None:
        """The number of seeds, if they widen its interval more than the scenes do."""
        if self.scenes.count < FEWEST_SCENES:
            return None
        widest = max((self.scenes, *self.seeds), key=lambda part: _t_quantile(part.count - 1, LEVEL) * part.error)
        return None if widest is self.scenes else widest.count

    def interval(self, level: float = LEVEL) -> Interval | None:
        """It misses the truth with a chance of at most `level`. None with too few scenes."""
        if self.scenes.count < FEWEST_SCENES:
            return None
        return Interval(self.mean - (margin := self._margin(level)), self.mean + margin)

    def _margin(self, level: float) -> float:
        """Banerjee's: each source of error has its own t quantile, which stays safe with as few as two seeds."""
        return hypot(*(_t_quantile(part.count - 1, level) * part.error for part in (self.scenes, *self.seeds)))

    def enough(self, level: float, smallest: float) -> list[tuple[int | None, int | None]]:
        """Ways to decide it, if the mean and the spreads are as measured: more scenes, more seeds, or else both."""
        scenes, seeds = self.scenes.count, min((spread.count for spread in self.seeds), default=1)
        more_scenes = _counts(max(scenes + 1, FEWEST_SCENES), _MOST_SCENES)
        more_seeds = _counts(seeds + 1, _MOST_SEEDS) if self.seeds else []

        def decides(way: tuple[int | None, int | None]) -> bool:
            spreads = tuple(spread.with_count(max(way[1] or 0, spread.count)) for spread in self.seeds)
            larger = replace(self, scenes=self.scenes.with_count(way[0] or scenes), seeds=spreads)
            reach = larger._margin(level) + _POWER * hypot(*(spread.error for spread in (larger.scenes, *spreads)))
            return Interval(self.mean - reach, self.mean + reach).verdict(smallest) != "undecided"

        alone: list[list[tuple[int | None, int | None]]] = [
            [(n, None) for n in more_scenes],
            [(None, k) for k in more_seeds],
        ]
        found = [way for ways in alone if (way := next(filter(decides, ways), None))]
        both = sorted(((n, k) for n in more_scenes for k in more_seeds), key=lambda way: way[0] * way[1])
        return found or list(islice(filter(decides, both), 1))


def _counts(first: int, last: int) -> list[int]:
    """Round numbers, since an estimate from so few values deserves no more digits."""
    steps = (round(step * 10**power) for power in range(5) for step in (1, 1.2, 1.5, 2, 2.5, 3, 4, 5, 6, 7, 8))
    return sorted({count for count in steps if first <= count <= last})


@cache
def _t_quantile(freedom: int, level: float) -> float:
    return float(stdtrit(freedom, 1 - level / 2))


def _between_seeds(scores: np.ndarray) -> Spread:
    """What varies with both seed and scene is counted here and between scenes too, which errs on the safe side."""
    return Spread(float(scores.mean(axis=1).std(ddof=1)) / sqrt(len(scores)), len(scores))


class Comparison:
    """The rows that were scored on the same scenes."""

    def __init__(self, rows: Sequence[SceneScores | None]) -> None:
        self.scenes = max((row.scenes for row in rows if row), key=len, default=())
        self._rows = {index: row for index, row in enumerate(rows) if row and row.scenes == self.scenes}
        self._means = {index: float(row.by_seed.mean()) for index, row in self._rows.items()}
        self.count = len(self._rows)
        # The comparisons with any one row share the level, by Bonferroni's rule, and so hold together.
        self.level = LEVEL / max(self.count - 1, 1)
        self.even = all(row.even for row in self._rows.values())
        self.marks_ties = len(self.scenes) >= FEWEST_SCENES_FOR_TIES and 1 < self.count <= MOST_ROWS

    def between(self, row: int, other: int) -> Difference | None:
        if row == other or row not in self._rows or other not in self._rows:
            return None
        return Difference.of(self._rows[row].by_seed, self._rows[other].by_seed)

    def tied(self, higher_is_better: bool, smallest: float, best: Collection[int] = ()) -> Iterator[int]:
        """Yields the rows below the `best` that may be as good, down to the first that is surely behind another.

        A row further down could pass its own test only by being noisier, and its mark would then skip a better row.
        So any one test can take the mark from the truly best row. Those against the leader have the usual level, and
        those between other rows, of which there are far more, have a stricter one.
        """
        sign = 1 if higher_is_better else -1
        ordered = sorted(self._rows, key=lambda row: -sign * self._rows[row].mean) if self.marks_ties else []
        levels = {row: self.level / self.count if place else self.level for place, row in enumerate(ordered)}
        for row in ordered:
            if row in best:
                continue
            ahead = (other for other in ordered if sign * self._means[other] > sign * self._means[row])
            if any(self._is_surely_behind(row, other, sign, smallest, levels[other]) for other in ahead):
                return
            yield row

    def _is_surely_behind(self, row: int, other: int, sign: int, smallest: float, level: float) -> bool:
        """A row whose every seed is far behind all the other's, on every scene, is no tie however they vary."""
        own, theirs = sign * self._rows[row].by_seed, sign * self._rows[other].by_seed
        if (theirs.min(axis=0) - own.max(axis=0)).min() > FAR * smallest:
            return True
        # A gap that is negligible at the usual level must not come to matter because its interval was widened.
        intervals = map(Difference.of(theirs, own).interval, (level, self.level))
        return all(interval and interval.verdict(smallest) == "above" for interval in intervals)
