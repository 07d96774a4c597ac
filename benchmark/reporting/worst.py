"""Where each method does worst: against the other rows, or the hardest image would be every method's worst."""

from dataclasses import dataclass
from statistics import median

from benchmark.reporting.comparison import Board
from benchmark.reporting.summary import Group
from benchmark.scoring.catalogue import METRICS


@dataclass(frozen=True)
class Case:
    image: str
    value: float
    gap: float  # from the median of all rows on this image


def worst_cases(board: Board, count: int) -> dict[tuple[Group, str], list[Case]]:
    """By group and variant name, on the first metric and seed, and outside the overlap where there is one."""
    found = {}
    for group in (group for group in board.groups if group.region in (None, "outside")):
        metric = board.summary.metrics(group)[0]
        values = [
            {i: v for each in series[::-1] for i, v in zip(each.images, each.values, strict=True) if v is not None}
            for series in board.columns[group, metric].rows
        ]
        usual = {image: median(row[image] for row in values if image in row) for image in set().union(*values)}
        sign = 1 if METRICS[metric].higher_is_better else -1
        for variant, row in zip(board.variants, values, strict=True):
            cases = [
                Case(image, value, value - usual[image] if value != usual[image] else 0) for image, value in row.items()
            ]
            found[group, variant.name] = sorted(cases, key=lambda case: (sign * case.gap, sign * case.value))[:count]
    return found
