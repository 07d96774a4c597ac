"""The interval of a share of choices, where every person has judged every scene."""

from math import sqrt

import numpy as np
from scipy.special import stdtrit

from benchmark.results.statistics import FEWEST_SCENES, LEVEL, Interval

FEWEST_PEOPLE = FEWEST_SCENES
# Nearly unanimous choices show almost no variation, though the next person or scene might disagree. So the variances
# also count this fraction of one more person, and of one more scene, whose share is a half.
_UNDECIDED = 0.25


def unanimous_bound(people: int, scenes: int) -> float:
    """Clopper and Pearson's exact lower bound, if the fewer of the two were all that varied and they all agreed."""
    return float((LEVEL / 2) ** (1 / min(people, scenes)))


def share_interval(shares: np.ndarray) -> Interval | None:
    """For the mean of (people, scenes) in [0, 1], with both drawn at random. None if there are too few of either.

    The variance is that of a two-way analysis of variance with crossed random effects. It gives the number of
    independent choices that would be as precise, and with that Wilson's interval, which stays within [0, 1].
    """
    people, scenes = shares.shape
    if people < FEWEST_PEOPLE or scenes < FEWEST_SCENES:
        return None
    mean, by_person, by_scene = float(shares.mean()), shares.mean(axis=1), shares.mean(axis=0)
    surest = unanimous_bound(people, scenes)
    if mean in (0, 1):
        return Interval(surest, 1) if mean else Interval(0, 1 - surest)
    residuals = shares - by_person[:, None] - by_scene + mean
    noise = np.square(residuals).sum() / ((people - 1) * (scenes - 1)) / shares.size
    of_people, of_scenes = by_person.var(ddof=1) / people, by_scene.var(ddof=1) / scenes
    unseen = _UNDECIDED * (mean - 0.5) ** 2 * (1 / (people * (people - 1)) + 1 / (scenes * (scenes - 1)))
    # Each of the two spreads includes the noise, which must count only once.
    variance = noise + max(of_people - noise, 0) + max(of_scenes - noise, 0) + unseen

    fewest = min(people, scenes)
    centre = (fewest * mean + _UNDECIDED / 2) / (fewest + _UNDECIDED)
    choices = min(centre * (1 - centre) / variance, shares.size) if variance else shares.size
    # Satterthwaite's degrees of freedom cover too seldom with five scenes, so these are the fewest that could apply.
    pull = float(stdtrit(fewest - 1, 1 - LEVEL / 2)) ** 2 / choices
    middle, margin = mean + pull / 2, sqrt(pull * mean * (1 - mean) + pull**2 / 4)
    # Choices with some dissent are never stronger evidence than unanimous ones would have been.
    return Interval(min((middle - margin) / (1 + pull), surest), max((middle + margin) / (1 + pull), 1 - surest))
