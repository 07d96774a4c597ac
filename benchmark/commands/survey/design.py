"""Which pictures are compared, in which order and on which side."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np

from benchmark.commands.survey.key import Trial

ORDERS = 32
Pair = tuple[int, int]


def comparisons_of(rows: int, against: int | None) -> list[Pair]:
    if against is None:
        return list(combinations(range(rows), 2))
    return [(against, other) for other in range(rows) if other != against]


def shuffled_sheet(comparisons: Sequence[Pair], rng: np.random.Generator) -> tuple[tuple[int, ...], list[Pair]]:
    """Returns the row at each place of one scene's sheet, and the two places of each comparison.

    A row that is compared more often than the others would be known by how often its place is used. In such a study,
    each comparison gets two places of its own.
    """
    used = np.ravel(comparisons)
    if np.ptp(np.bincount(used)):
        rows, indices = used, np.arange(len(used))
    else:
        rows, indices = np.unique(used), used
    shuffle = rng.permutation(len(rows))
    places = np.argsort(shuffle)[indices].reshape(-1, 2)
    return tuple(rows[shuffle].tolist()), [(first, second) for first, second in places.tolist()]


def balanced_orders(
    comparisons: Sequence[Pair], places: Sequence[Sequence[Pair]], rng: np.random.Generator
) -> list[tuple[Trial, ...]]:
    """From the places of each scene's comparisons. Each order has a twin that is reversed, with the sides swapped.

    So over all the orders, every pair is shown equally often each way round, and as often early as late.
    """
    orders = []
    for _ in range(ORDERS // 2):
        order = _order(comparisons, places, rng)
        orders += [order, tuple(Trial(scene, b, a) for scene, a, b in reversed(order))]
    return orders


def _order(
    comparisons: Sequence[Pair], places: Sequence[Sequence[Pair]], rng: np.random.Generator
) -> tuple[Trial, ...]:
    """Each round shows every scene once, and the comparisons rotate through the rounds as in a Latin square."""
    scenes, rounds, coin = len(places), len(comparisons), rng.integers(2)
    # Each comparison is swapped on half of the scenes. If their number is odd, a row gets the spare one against every
    # second rival, so that its sides are balanced over all its rivals too.
    is_swapped = [(rng.permutation(scenes) + first + second + coin) % 2 for first, second in comparisons]
    starts, rotation = rng.permutation(scenes), rng.permutation(rounds)
    trials: list[Trial] = []
    for turn in range(rounds):
        shown = rng.permutation(scenes).tolist()
        if trials and trials[-1].scene == shown[0]:
            shown.reverse()
        for scene in shown:
            comparison = rotation[(starts[scene] + turn) % rounds]
            first, second = places[scene][comparison]
            trials.append(Trial(scene, second, first) if is_swapped[comparison][scene] else Trial(scene, first, second))
    return tuple(trials)
