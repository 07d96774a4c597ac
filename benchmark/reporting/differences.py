"""Each row's difference from the reference row, with its interval and test."""

from benchmark.reporting.captions import conditions
from benchmark.reporting.comparison import MOST_COLUMNS, Board
from benchmark.reporting.statistics import FEWEST_SCENES, Difference
from benchmark.reporting.table import DASH, Cell, Table, heading
from benchmark.scoring.catalogue import METRICS


def difference_tables(board: Board) -> list[Table]:
    tables, at_once = [], MOST_COLUMNS // 3
    pages = [
        (group, board.summary.metrics(group)[start : start + at_once])
        for group in board.groups
        for start in range(0, len(board.summary.metrics(group)), at_once)
    ]
    others = [row for row in range(len(board.variants)) if row != board.reference]
    for number, (group, metrics) in enumerate(pages if others else (), start=1):
        comparisons = [board.columns[group, metric].comparison for metric in metrics]
        scenes = max(len(each.scenes) for each in comparisons)
        rows = [[Cell(board.variants[row].label)] for row in others]
        for metric, comparison in zip(metrics, comparisons, strict=True):
            for cells, row in zip(rows, others, strict=True):
                cells += map(Cell, words(comparison.between(row, board.reference), metric))
        meaning = (
            "The interval is a 95% t interval for that one difference. p is from a paired t-test, Holm-corrected over "
            "all pairs of rows. Both speak of other scenes like these, for these trained models."
            if scenes >= FEWEST_SCENES
            else f"Too few scenes for an interval or a test, which take {FEWEST_SCENES}."
        )
        text = (
            f"Differences from {board.variants[board.reference].label} on {group.title}, paired over {scenes} "
            f"scene{'s' * (scenes != 1)}. {conditions(board.manifest)} {meaning}"
        )
        text += " Each scene counts once, whereas the means count each image." * (not all(c.even for c in comparisons))
        name = f"{board.name}-differences" + f"-{number}" * (len(pages) > 1)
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
