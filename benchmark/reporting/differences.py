"""Each row's difference from the reference row, with its interval and test."""

from benchmark.reporting.captions import conditions
from benchmark.reporting.score_tables import MOST_COLUMNS, Ranking
from benchmark.reporting.table import DASH, Cell, Table, heading, numbered
from benchmark.results.statistics import FEWEST_SCENES, Difference
from benchmark.scoring.catalogue import METRICS


def difference_tables(ranking: Ranking) -> list[Table]:
    tables, at_once = [], MOST_COLUMNS // 3
    pages = [
        (group, ranking.summary.metrics(group)[start : start + at_once])
        for group in ranking.groups
        for start in range(0, len(ranking.summary.metrics(group)), at_once)
    ]
    others = [row for row in range(len(ranking.variants)) if row != ranking.reference]
    for number, (group, metrics) in enumerate(pages if others else (), start=1):
        comparisons = [ranking.columns[group, metric].comparison for metric in metrics]
        scenes = max(len(each.scenes) for each in comparisons)
        rows = [[Cell(ranking.variants[row].label)] for row in others]
        for metric, comparison in zip(metrics, comparisons, strict=True):
            for cells, row in zip(rows, others, strict=True):
                cells += map(Cell, words(comparison.between(row, ranking.reference), metric))
        meaning = (
            "The interval is a 95% t interval for that one difference. p is from a paired t-test, Holm-corrected over "
            "all pairs of rows. Both speak of other scenes like these, for these trained models."
            if scenes >= FEWEST_SCENES
            else f"Too few scenes for an interval or a test, which take {FEWEST_SCENES}."
        )
        text = (
            f"Differences from {ranking.variants[ranking.reference].label} on {group.title}, paired over {scenes} "
            f"scene{'' if scenes == 1 else 's'}. {conditions(ranking.manifest)} {meaning}"
        )
        if not all(comparison.even for comparison in comparisons):
            text += " Each scene counts once, whereas the means count each image."
        name = numbered(f"{ranking.name}-differences", number, len(pages))
        headings = [(heading(metric), ["Difference", "Interval", "p"]) for metric in metrics]
        if scenes:
            tables.append(Table(name, text, ["Method"], headings, rows))
    return tables


def words(difference: Difference | None, metric: str) -> tuple[str, str, str]:
    """The mean, the interval and p."""
    if difference is None:
        return DASH, DASH, DASH
    digits, mean = METRICS[metric].digits, difference.mean
    if difference.margin is None or difference.p is None:
        return f"{mean:+z.{digits}f}", DASH, DASH
    interval = f"[{mean - difference.margin:z.{digits}f}, {mean + difference.margin:z.{digits}f}]"
    return f"{mean:+z.{digits}f}", interval, f"{difference.p:.3f}" if difference.p >= 0.001 else "<0.001"
