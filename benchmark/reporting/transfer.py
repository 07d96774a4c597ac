"""Transfer between sensors: the whole matrix, with each method's drop."""

from benchmark.reporting.describe import size
from benchmark.reporting.ranking import Ranking
from benchmark.reporting.table import DASH, Cell, Table, heading, printed
from benchmark.reporting.wording.captions import brief, caption
from benchmark.results.manifest import Series, VariantInfo
from benchmark.results.statistics import SceneScores
from benchmark.results.summary import Group, Mean, Summary
from benchmark.scoring.catalogue import MetricFacts


def matrix_table(ranking: Ranking) -> Table:
    manifest, summary = ranking.manifest, ranking.summary
    metric, rows = manifest.facts_of(manifest.metrics[0]), []
    for variant in ranking.variants:
        facts = [Cell(variant.label), Cell(size(variant, list(manifest.scales)))]
        for training_set in dict.fromkeys(model.train_data for model in variant.models if model.train_data):
            rows.append([*facts, Cell(training_set)])
            for group in ranking.groups:
                rows[-1] += _score_and_drop(summary.series(variant, group, metric.name), metric, training_set)
    meaning = (
        "Each training sensor against each test sensor. The drop is how much worse a transferred model is than the one "
        "trained on the test sensor, on the same scenes. A cell marked seen is no transfer. A dash: there is no such "
        "model, as when a test-only dataset lends its pairs for training, or no score."
    )
    columns = [(group.title, [heading(metric), "Drop"]) for group in ranking.groups]
    shown = ranking.as_drawn(
        [row for row in ranking.rows if row.label in {line[0].text for line in rows}], ranking.groups, [metric.name]
    )
    text, short = caption(shown, meaning), brief(shown, "The drop is against training on the test sensor.")
    return Table(f"{manifest.experiment}-matrix", text, ["Method", "Size", "Trained on"], columns, rows, brief=short)


def scene_drops(summary: Summary, variant: VariantInfo, group: Group, metric: str) -> SceneScores | None:
    """Returns for each scene how much worse the transferred models are than the one trained on the test sensor."""
    series = summary.series(variant, group, metric)
    native = SceneScores.of([own for own in series if own.native])
    moved = SceneScores.of([own for own in series if own.sensor_seen is False])
    if not native or not moved:
        return None
    return native.minus(moved) if summary.manifest.facts_of(metric).higher_is_better else moved.minus(native)


def _score_and_drop(every: list[Series], metric: MetricFacts, training_set: str) -> list[Cell]:
    own = [series for series in every if series.train_data == training_set]
    value, native = Mean.of(own).value, Mean.of([series for series in every if series.native]).value
    if any(series.sensor_seen for series in own):
        drop = "seen"
    elif value is None or native is None or any(series.sensor_seen is None for series in own):
        drop = DASH
    else:
        drop = printed(native - value if metric.higher_is_better else value - native, metric)
    return [Cell(printed(value, metric)), Cell(drop)]
