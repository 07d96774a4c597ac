"""The figures that a model's authors published, beside those that an entry measured with their file."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache

from benchmark.config.models import Checkpoint
from benchmark.leaderboards.entry import Entry, EntryRow, Section
from benchmark.leaderboards.sources import shipped_catalogue
from benchmark.reporting.copied import COPIED, Figure
from benchmark.reporting.table import DASH, Cell, Table
from benchmark.reporting.wording.clauses import listed
from benchmark.scoring.catalogue import METRICS


def published_figures(entry: Entry, section: Section, row: EntryRow) -> dict[str, Figure]:
    """Returns by metric what was published for this very file, used as it is, on this data under this protocol."""
    checkpoint = _checkpoints().get((row.released_sha256, section.scale))
    is_whole_set = section.is_official and section.region == "all" and not section.left_out
    if not checkpoint or not is_whole_set or entry.has_self_ensemble(row):
        return {}
    return {
        metric: Figure(value, None, figures.source)
        for figures in checkpoint.figures
        if (figures.origin, figures.protocol) == ("published", section.protocol)
        for metric, value in figures.scores.get(section.board, {}).items()
        if metric in row.scores
    }


def with_published(table: Table, figures: Sequence[dict[str, Figure]]) -> Table:
    """Adds a column for each metric that has a figure. `figures` has an item for each row of the table."""
    metrics = [METRICS[name].facts for name in METRICS if any(name in own for own in figures)]
    if not metrics:
        return table
    lines = [[Cell(own[m.name].printed(m) if m.name in own else DASH) for m in metrics] for own in figures]
    names: dict[str, list[str]] = {}
    for row, own in zip(table.rows, figures, strict=True):
        for source in dict.fromkeys(figure.source for figure in own.values()):
            names.setdefault(source, []).append(row[0].text)
    short = f"{COPIED} Copied, and not ranked"
    whole = f"{short}: {'; '.join(f'{listed(own)} from {source}' for source, own in names.items())}."
    if any(cell.text == DASH for line in lines for cell in line):
        whole += " A dash there means that our catalogue has no published figure for the row."
    table = table.with_group("Published", [f"{metric.heading} {COPIED}" for metric in metrics], lines)
    return replace(table, caption=f"{table.caption} {whole}", brief=f"{table.brief} {short}.")


@cache
def _checkpoints() -> dict[tuple[str, int], Checkpoint]:
    """One file may serve several scales, so the scale is part of the key."""
    return {
        (values["file"]["sha256"], scale): Checkpoint.model_validate(values)
        for model in shipped_catalogue("models").values()
        for scale, values in model["scales"].items()
    }
