"""What a row says of its method: where the weights come from, the size, and any flags."""

from dataclasses import dataclass

from benchmark.reporting.formats.bibliography import cite_keys
from benchmark.reporting.table import DASH, Cell, count
from benchmark.results.manifest import Manifest, VariantInfo
from benchmark.results.summary import Group, Summary

TONE_GAP = 0.5
_FLAGS = {
    "†": f"† Gains over {TONE_GAP} dB under rgb-matched, so it is losing on tone rather than detail.",
    "?": "? Its training sensors are not all known, so it may have seen this one.",
    "‡": "‡ Its given weights were trained on this dataset, whose split here is unofficial: it may have seen the test.",
}


def describe_rows(
    manifest: Manifest, summary: Summary, variants: list[VariantInfo], groups: list[Group], with_parameters: bool = True
) -> tuple[list[str], list[list[Cell]], list[str]]:
    """The headings and cells that describe the rows, and sentences for what would be the same in every row."""
    scales, notes = [group.scale for group in groups], list[str]()
    sources = [trained_on(manifest, variant, scales) for variant in variants]
    columns = {"Trained on": sources, "Steps": [steps(manifest, variant, scales) for variant in variants]}
    if len(shared := set(sources) - {DASH}) == 1:
        notes.append(f"Trained on {shared.pop()}.")
        del columns["Trained on"]
    counts = [parameters(variant, scales) if with_parameters else "" for variant in variants]
    columns["Parameters"] = [counted or DASH for counted in counts]
    sizes = {
        size: [each.label for each in variants if each.size == size] for size in (v.size for v in variants) if size
    }
    for size, labels in sizes.items():
        notes.append(f"Size: {size} ({', '.join(labels)})." if len(sizes) > 1 else f"Size: {size}.")
    for heading, texts in list(columns.items()):
        if len(shared := set(texts) - {DASH}) < 2:
            del columns[heading]
            notes += [f"{heading}: {text}." for text in shared]
    names = [
        Cell(
            variant.label,
            flags=flags(manifest, summary, variant, groups),
            cite=key,
            link=f"#{anchor(manifest, variant)}",
        )
        for variant, key in zip(variants, cite_keys(variants), strict=True)
    ]
    rows = [[name, *map(Cell, row)] for name, *row in zip(names, *columns.values(), strict=True)]
    return ["Method", *columns], rows, notes


def anchor(manifest: Manifest, variant: VariantInfo) -> str:
    """Where the report says all about a row."""
    return f"row-{[each.name for each in manifest.variants].index(variant.name) + 1}"


def trained_on(manifest: Manifest, variant: VariantInfo, scales: list[int]) -> str:
    """In a few words, and without files' names."""
    trained = training_of(manifest, variant, scales)
    sources = [variant.trained_on or "not stated"] if variant.origin or variant.started_from else []
    if trained and not variant.origin:
        sources.append(trained.data)
    if variant.fits_each_image:
        sources.append("each input")
    return ", then ".join(sources) or DASH


def steps(manifest: Manifest, variant: VariantInfo, scales: list[int]) -> str:
    trained = training_of(manifest, variant, scales)
    return f"{trained.steps:,}" if trained and trained.steps else DASH


def flag_notes(manifest: Manifest, summary: Summary, variants: list[VariantInfo], groups: list[Group]) -> list[str]:
    used = {flag for variant in variants for flag in flags(manifest, summary, variant, groups)}
    return [note for flag, note in _FLAGS.items() if flag in used]


@dataclass(frozen=True)
class Trained:
    data: str
    steps: int


def training_of(
    manifest: Manifest, variant: VariantInfo, scales: list[int], training_set: str | None = None
) -> Trained | None:
    models = [model for model in variant.models if model.scale in scales and training_set in (None, model.train_data)]
    if not models or not variant.parts:
        return None
    specs = [manifest.parts[key].record.spec for key in models[0].parts.values() if key in manifest.parts]
    is_of_every_sensor = manifest.transfer and not training_set
    data = "each sensor" if is_of_every_sensor else ", ".join(dict.fromkeys(model.train_data for model in models))
    for dataset in manifest.datasets:
        data = data.replace(dataset.name, dataset.shown_name)
    synthetic = ", synthetic" if any(spec.pairs == "bicubic" for spec in specs) else ""
    return Trained(data + synthetic, sum(spec.train.steps for spec in specs if spec.train))


def weights(manifest: Manifest, variant: VariantInfo, scales: list[int], training_set: str | None = None) -> str:
    """Where they come from."""
    if not any(model.scale in scales and training_set in (None, model.train_data) for model in variant.models):
        return DASH
    fitted = ", then each input" if variant.fits_each_image else ""
    if variant.origin:
        return variant.origin + fitted
    if trained := training_of(manifest, variant, scales, training_set):
        start = f"{variant.started_from}, then " if variant.started_from else ""
        return f"{start}{trained.data}, {trained.steps:,} steps{fitted}"
    return "fitted to each input" if variant.fits_each_image else "none"


def parameters(variant: VariantInfo, scales: list[int]) -> str:
    """Those that inference uses at each scale. Only a measurement finds those of a network fitted to each input."""
    totals = {model.scale: model.parameters for model in variant.models}
    totals |= {scale: cost.parameters for scale, cost in variant.costs.items()}
    return " / ".join(dict.fromkeys(count(total) for scale, total in totals.items() if scale in scales and total))


def size(manifest: Manifest, variant: VariantInfo, scales: list[int]) -> str:
    """The parameters, and how that compares with the published network."""
    return ", ".join(filter(None, (parameters(variant, scales), variant.size))) or DASH


def flags(manifest: Manifest, summary: Summary, variant: VariantInfo, groups: list[Group]) -> str:
    raised = {
        "†": any(_loses_on_tone(summary, variant, group) for group in groups),
        "‡": may_have_seen_test(manifest, variant, groups),
        "?": manifest.transfer and any(_sensors_unknown(summary, variant, group) for group in groups),
    }
    return "".join(flag for flag, is_raised in raised.items() if is_raised)


def may_have_seen_test(manifest: Manifest, variant: VariantInfo, groups: list[Group]) -> bool:
    """Whether its given weights were trained on a tested dataset whose split here is not the official one."""
    tested = {group.dataset for group in groups}
    trained_on = [name.strip().casefold() for name in variant.trained_on.replace("+", ",").split(",") if name.strip()]
    return any(
        name in f"{dataset.layout} {dataset.name}".casefold().split() or name == dataset.name.casefold()
        for dataset in manifest.datasets
        if dataset.name in tested and dataset.split_origin != "official"
        for name in trained_on
    )


def _loses_on_tone(summary: Summary, variant: VariantInfo, group: Group) -> bool:
    gains = [(s.tone_gain, len(s.values)) for s in summary.series(variant, group, "psnr") if s.tone_gain is not None]
    return sum(gain * images for gain, images in gains) > TONE_GAP * sum(images for _, images in gains)


def _sensors_unknown(summary: Summary, variant: VariantInfo, group: Group) -> bool:
    series = summary.series(variant, group, summary.metrics(group)[0])
    return any(each.sensor_seen is None and any(each.values) for each in series)
