"""Transfer between sensors: the whole matrix, with each method's drop."""

from benchmark.manifest import VariantInfo
from benchmark.reporting.captions import caption
from benchmark.reporting.comparison import Board
from benchmark.reporting.describe import size
from benchmark.reporting.statistics import Scores
from benchmark.reporting.summary import Group, Summary
from benchmark.reporting.table import DASH, Cell, Table, heading, printed
from benchmark.scoring.catalogue import METRICS


def matrix_table(board: Board) -> Table:
    manifest, summary = board.manifest, board.summary
    metric, rows = manifest.metrics[0], []
    for variant in board.variants:
        facts = [Cell(variant.label), Cell(size(manifest, variant, list(manifest.scales)))]
        for lesson in dict.fromkeys(model.train_data for model in variant.models if model.train_data):
            cells = (
                cell for group in board.groups for cell in _score_and_drop(summary, variant, group, metric, lesson)
            )
            rows.append([*facts, Cell(lesson), *cells])
    meaning = (
        "Each training sensor against each test sensor. The drop is how much worse a transferred model is than the one "
        "trained on the test sensor, on the same scenes. A cell marked seen is no transfer. A dash: there is no such "
        "model, as when a test-only dataset lends its pairs for training, or no score."
    )
    columns = [(group.title, [heading(metric), "Drop"]) for group in board.groups]
    text = caption(manifest, summary, board.variants, board.groups, meaning)
    return Table(f"{manifest.experiment}-matrix", text, ["Method", "Size", "Trained on"], columns, rows)


def scene_drops(summary: Summary, variant: VariantInfo, group: Group, metric: str) -> Scores | None:
    """On each scene, how much worse the transferred models are than the one trained on the test sensor."""
    series = summary.series(variant, group, metric)
    native = Scores.of([each for each in series if each.train_data == f"{group.dataset}: {group.sensor}"])
    moved = Scores.of([each for each in series if each.sensor_seen is False])
    if not native or not moved:
        return None
    return native.minus(moved) if METRICS[metric].higher_is_better else moved.minus(native)


def _score_and_drop(summary: Summary, variant: VariantInfo, group: Group, metric: str, lesson: str) -> list[Cell]:
    means = summary.by_training(variant, group, metric)
    seen = {entry.train_data: entry.sensor_seen for entry in summary.series(variant, group, metric)}
    value = means[lesson].value if lesson in means else None
    native = next((means[name].value for name in means if name == f"{group.dataset}: {group.sensor}"), None)
    if seen.get(lesson):
        drop = "seen"
    elif value is None or native is None or seen[lesson] is None:
        drop = DASH
    else:
        drop = printed(native - value if METRICS[metric].higher_is_better else value - native, metric)
    return [Cell(printed(value, metric)), Cell(drop)]
