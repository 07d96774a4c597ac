"""What a row says of its method: where the weights come from, the size, and any flags."""

from benchmark.reporting.table import DASH, Cell, count
from benchmark.results.manifest import Manifest, VariantInfo
from benchmark.results.summary import Group, Summary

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


def flag_notes(manifest: Manifest, summary: Summary, variants: list[VariantInfo], groups: list[Group]) -> list[str]:
    used = {flag for variant in variants for flag in flags(manifest, summary, variant, groups)}
    return [note for flag, note in _FLAGS.items() if flag in used]


def weights(manifest: Manifest, variant: VariantInfo, scales: list[int], training_set: str | None = None) -> str:
    """Where they come from."""
    models = [model for model in variant.models if model.scale in scales and training_set in (None, model.train_data)]
    if not models:
        return DASH
    fitted = ", then each input" if variant.fits_each_image else ""
    if variant.origin:
        return variant.origin + fitted
    if not variant.parts:
        return "fitted to each input" if variant.fits_each_image else "none"
    specs = [manifest.parts[key].record.spec for key in models[0].parts.values() if key in manifest.parts]
    steps = sum(spec["train"]["steps"] for spec in specs if spec["train"])
    data = (
        "each sensor"
        if manifest.transfer and not training_set
        else ", ".join(dict.fromkeys(model.train_data for model in models))
    )
    synthetic = ", synthetic" if any(spec["pairs"] == "bicubic" for spec in specs) else ""
    return f"{data}{synthetic}, {steps:,} steps{fitted}"


def size(manifest: Manifest, variant: VariantInfo, scales: list[int]) -> str:
    """The parameters that inference uses at each scale, and how that compares with the published network."""
    totals = {model.scale: model.parameters for model in variant.models if model.scale in scales and model.parameters}
    return ", ".join(filter(None, (" / ".join(dict.fromkeys(map(count, totals.values()))), variant.size))) or DASH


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
