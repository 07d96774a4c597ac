"""What a row says of its method: where the weights come from, the size, and any flags."""

from benchmark.manifest import Manifest, VariantInfo
from benchmark.reporting.summary import Group, Summary
from benchmark.reporting.table import DASH, Cell, count

FACTS = ["Method", "Weights", "Size"]
TONE_GAP = 0.5
_FLAGS = {
    "†": f"† Gains over {TONE_GAP} dB under rgb-matched, so it is losing on tone rather than detail.",
    "?": "? Its training sensors are not all known, so it may have seen this one.",
    "‡": "‡ Its given weights were trained on this dataset, whose split here is unofficial: it may have seen the test.",
}


def facts_of(manifest: Manifest, summary: Summary, variant: VariantInfo, groups: list[Group]) -> list[Cell]:
    scales = [group.scale for group in groups]
    label = f"{variant.label} {flags(manifest, summary, variant, groups)}".strip()
    return [Cell(label), Cell(weights(manifest, variant, scales)), Cell(size(manifest, variant, scales))]


def flag_notes(rows: list[list[Cell]]) -> list[str]:
    endings = (set(row[0].text.rpartition(" ")[2]) for row in rows)
    used = set[str]().union(*(ending for ending in endings if ending <= _FLAGS.keys()))
    return [note for flag, note in _FLAGS.items() if flag in used]


def weights(manifest: Manifest, variant: VariantInfo, scales: list[int], lesson: str | None = None) -> str:
    """Where they come from."""
    models = [model for model in variant.models if model.scale in scales and lesson in (None, model.train_data)]
    if not models:
        return DASH
    fitted = ", then each input" * variant.fits_each_image
    if variant.origin:
        return variant.origin + fitted
    if not variant.parts:
        return "fitted to each input" if variant.fits_each_image else "none"
    specs = [manifest.parts[key].record.spec for key in models[0].parts.values() if key in manifest.parts]
    steps = sum(spec["train"]["steps"] for spec in specs if spec["train"])
    data = (
        "each sensor"
        if manifest.transfer and not lesson
        else ", ".join(dict.fromkeys(model.train_data for model in models))
    )
    synthetic = ", synthetic" * any(spec["pairs"] == "bicubic" for spec in specs)
    return f"{data}{synthetic}, {steps:,} steps{fitted}"


def size(manifest: Manifest, variant: VariantInfo, scales: list[int]) -> str:
    """The parameters that inference uses at each scale, and how that compares with the published network."""
    totals = {model.scale: model.parameters for model in variant.models if model.scale in scales and model.parameters}
    return ", ".join(filter(None, (" / ".join(dict.fromkeys(map(count, totals.values()))), variant.size))) or DASH


def flags(manifest: Manifest, summary: Summary, variant: VariantInfo, groups: list[Group]) -> str:
    def tone(group: Group) -> bool:
        gains = [
            (s.tone_gain, len(s.values)) for s in summary.series(variant, group, "psnr") if s.tone_gain is not None
        ]
        return sum(gain * images for gain, images in gains) > TONE_GAP * sum(images for _, images in gains)

    tested = {group.dataset for group in groups}
    taught = [name.strip().casefold() for name in variant.trained_on.replace("+", ",").split(",") if name.strip()]
    seen = any(
        name in f"{dataset.layout} {dataset.name}".casefold().split() or name == dataset.name.casefold()
        for dataset in manifest.datasets
        if dataset.name in tested and dataset.split_origin != "official"
        for name in taught
    )
    series = (each for group in groups for each in summary.series(variant, group, summary.metrics(group)[0]))
    unsure = manifest.transfer and any(each.sensor_seen is None and any(each.values) for each in series)
    return "†" * any(map(tone, groups)) + "‡" * seen + "?" * unsure
