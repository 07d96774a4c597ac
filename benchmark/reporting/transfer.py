"""Transfer between sensors: the ZIC paper's Table 3, and the whole matrix with each method's drop."""

from benchmark.manifest import Manifest, VariantInfo
from benchmark.reporting.captions import caption
from benchmark.reporting.describe import size, weights
from benchmark.reporting.summary import Group, Mean, Summary
from benchmark.reporting.table import DASH, MARKS, Cell, Table, dashes, heading, printed, ranked
from benchmark.scoring.catalogue import METRICS


def transfer_tables(manifest: Manifest) -> list[Table]:
    summary = Summary(manifest)
    variants = manifest.rows()
    return [_unseen(manifest, summary, variants), _matrix(manifest, summary, variants)]


def _unseen(manifest: Manifest, summary: Summary, variants: list[VariantInfo]) -> Table:
    scales = list(manifest.scales)
    unsure = {f"{e.method}/{e.variant}" for e in manifest.scores if e.sensor_seen is None and any(e.values)}
    rows = [
        [
            Cell(v.label + " (?)" * (v.name in unsure)),
            Cell(weights(manifest, v, scales)),
            Cell(size(manifest, v, scales)),
        ]
        for v in variants
    ]
    every = []
    for group in summary.groups:
        for metric in summary.metrics(group):
            every += (means := [_unseen_mean(summary, variant, group, metric) for variant in variants])
            for row, cell in zip(rows, ranked(means, metric), strict=True):
                row.append(cell)
    meaning = "A column is the mean over the models whose training read no pair of its sensor."
    meaning += " (?) Its training sensors are not all known, so it may have seen this one." * bool(unsure)
    columns = [(group.title, [heading(metric) for metric in summary.metrics(group)]) for group in summary.groups]
    text = caption(manifest, summary, variants, summary.groups, meaning, MARKS, dashes(every))
    return Table(manifest.experiment, text, ["Method", "Weights", "Size"], columns, rows)


def _unseen_mean(summary: Summary, variant: VariantInfo, group: Group, metric: str) -> Mean:
    entries = summary.series(variant, group, metric)
    unseen = [entry for entry in entries if entry.sensor_seen is False or not any(entry.values)]
    unsure = [entry for entry in entries if entry.sensor_seen is None]
    if entries and not unseen + unsure:
        return Mean(None, "every model was trained on this sensor")
    return Mean.of(unseen or unsure)


def _matrix(manifest: Manifest, summary: Summary, variants: list[VariantInfo]) -> Table:
    metric, sections = manifest.metrics[0], {}
    rows: list[list[Cell]] = []
    for variant in variants:
        lessons = dict.fromkeys(model.train_data for model in variant.models if model.train_data)
        if lessons:
            sections[len(rows)] = f"{variant.label} ({size(manifest, variant, list(manifest.scales))})"
        for lesson in lessons:
            rows.append([Cell(lesson)])
            for group in summary.groups:
                rows[-1] += _score_and_drop(summary, variant, group, metric, lesson)
    text = (
        "Each training sensor against each test sensor. The drop is how much worse a transferred model is than the one "
        "trained on the test sensor, on the same scenes. A cell marked seen is no transfer. A dash: there is no such "
        "model, as when a test-only dataset lends its pairs for training, or no score."
    )
    columns = [(group.title, [heading(metric), "Drop"]) for group in summary.groups]
    return Table(
        f"{manifest.experiment}-matrix",
        caption(manifest, summary, variants, summary.groups, text),
        ["Trained on"],
        columns,
        rows,
        sections,
    )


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
