"""Paired comparisons over scenes: t intervals, and tests with Holm's correction over all pairs."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import stdtr, stdtrit

from benchmark.results.manifest import Series

LEVEL = 0.05
FEWEST_SCENES = 5  # with fewer, nothing would show that the differences are near normal
MOST_ROWS = 300


@dataclass(frozen=True)
class Scores:
    """One row's mean on each scene (seeds, scenes), with the scenes in order of name."""

    scenes: tuple[str, ...]
    by_seed: np.ndarray
    mean: float  # over images, as a table prints it
    even: bool = True  # whether all scenes have as many images

    @classmethod
    def of(cls, series: Sequence[Series]) -> "Scores | None":
        """None unless every image has a finite value."""
        if not series or any(None in each.values for each in series):
            return None
        scenes = sorted(set().union(*{each.scenes for each in series}))
        seeds = {seed: index for index, seed in enumerate(sorted({each.seed for each in series}))}
        place = {scene: index for index, scene in enumerate(scenes)}
        sums, counts = np.zeros((2, len(seeds), len(scenes)))
        for each in series:
            at = np.fromiter(map(place.__getitem__, each.scenes), int)
            sums[seeds[each.seed]] += np.bincount(at, np.array(each.values, float), len(scenes))
            counts[seeds[each.seed]] += np.bincount(at, minlength=len(scenes))
        if not counts.all() or not np.isfinite(sums).all():
            return None
        return cls(tuple(scenes), sums / counts, sums.sum() / counts.sum(), not np.ptp(counts))

    def minus(self, other: "Scores") -> "Scores | None":
        alike = self.scenes == other.scenes and self.by_seed.shape == other.by_seed.shape
        return Scores(self.scenes, self.by_seed - other.by_seed, self.mean - other.mean, self.even) if alike else None


@dataclass(frozen=True)
class Difference:
    mean: float
    margin: float | None  # half of the 95% interval; None with too few scenes
    p: float | None  # after Holm's correction
    steady: bool  # whether every seed, and the mean over images, agree with its sign

    @property
    def tested_apart(self) -> bool:
        return self.p is not None and self.p < LEVEL

    @property
    def significant(self) -> bool:
        return self.tested_apart and self.steady


class Comparison:
    """Every pair of the rows that were scored on the same scenes. Seeds are averaged first."""

    def __init__(self, rows: Sequence[Scores | None]) -> None:
        self.scenes = max((row.scenes for row in rows if row), key=len, default=())
        self._rows = {index: row for index, row in enumerate(rows) if row and row.scenes == self.scenes}
        self._place = {index: place for place, index in enumerate(self._rows)}
        self.even = all(row.even for row in self._rows.values())
        self.tested = len(self.scenes) >= FEWEST_SCENES and 1 < len(self._rows) <= MOST_ROWS
        if self.tested:
            self._margins, self._p = paired_tests(np.stack([row.by_seed.mean(axis=0) for row in self._rows.values()]))

    def between(self, row: int, other: int) -> Difference | None:
        if row == other or row not in self._rows or other not in self._rows:
            return None
        ours, theirs = (self._rows[index].by_seed.mean(axis=1) for index in (row, other))
        at = self._place[row], self._place[other]
        margin, p = (float(self._margins[at]), float(self._p[at])) if self.tested else (None, None)
        mean, printed = float(ours.mean() - theirs.mean()), self._rows[row].mean - self._rows[other].mean
        by_seed = ours - theirs if len(ours) == len(theirs) else ()
        return Difference(mean, margin, p, all(each * mean > 0 for each in (printed, *by_seed)))


def paired_tests(scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For (rows, scenes): each pair's interval margin and corrected p, both (rows, rows)."""
    rows, scenes = scores.shape
    errors = np.stack([(scores - row).std(axis=1, ddof=1) for row in scores]) / np.sqrt(scenes)
    means = scores.mean(axis=1)
    gaps, pairs = abs(means - means[:, None]), np.triu_indices(rows, 1)
    t = np.divide(gaps, errors, out=np.where(gaps > 0, np.inf, 0), where=errors > 0)
    p = np.zeros((rows, rows))
    p[pairs] = holm(2 * stdtr(scenes - 1, -t[pairs]))
    return stdtrit(scenes - 1, 1 - LEVEL / 2) * errors, p + p.T + np.eye(rows)


def holm(p: np.ndarray) -> np.ndarray:
    order, corrected = p.argsort(), np.empty_like(p)
    corrected[order] = np.maximum.accumulate(p[order] * np.arange(len(p), 0, -1)).clip(max=1)
    return corrected
