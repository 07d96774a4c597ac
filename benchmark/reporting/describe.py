"""What a row says of its method: where the weights come from, the size, and any flags."""

from dataclasses import dataclass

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
    columns = {"Method": [f"{each.label} {flags(manifest, summary, each, groups)}".strip() for each in variants]}
    trainings = [_training(manifest, variant, scales) for variant in variants]
    only_trained_here = not any(
        variant.origin or variant.started_from or variant.fits_each_image for variant in variants
    )
    if only_trained_here and len(data := {each.data for each in trainings if each}) == 1:
        notes.append(f"Trained on {data.pop()}.")
        columns["Steps"] = [f"{each.steps:,}" if each else DASH for each in trainings]
    else:
        columns["Weights"] = [weights(manifest, variant, scales) for variant in variants]
    counts = [parameters(variant, scales) if with_parameters else "" for variant in variants]
    if (
        len(
            sizes := {
                variant.size for variant, counted in zip(variants, counts, strict=True) if counted or variant.size
            }
        )
        == 1
    ):
        notes += [f"Size: {shared}." for shared in sizes if shared]
        columns["Parameters"] = [counted or DASH for counted in counts]
    else:
        columns["Size"] = [", ".join(filter(None, (c, v.size))) or DASH for c, v in zip(counts, variants, strict=True)]
    for heading, texts in list(columns.items())[1:]:
        if len(set(texts)) == 1:
            del columns[heading]
            if texts[0] not in (DASH, "none"):
                notes.append(f"{heading}: {texts[0]}.")
    return list(columns), [list(map(Cell, row)) for row in zip(*columns.values(), strict=True)], notes


def flag_notes(manifest: Manifest, summary: Summary, variants: list[VariantInfo], groups: list[Group]) -> list[str]:
    used = {flag for variant in variants for flag in flags(manifest, summary, variant, groups)}
    return [note for flag, note in _FLAGS.items() if flag in used]


@dataclass(frozen=True)
class _Training:
    data: str
    steps: int


def _training(
    manifest: Manifest, variant: VariantInfo, scales: list[int], training_set: str | None = None
) -> _Training | None:
    models = [model for model in variant.models if model.scale in scales and training_set in (None, model.train_data)]
    if not models or not variant.parts:
        return None
    specs = [manifest.parts[key].record.spec for key in models[0].parts.values() if key in manifest.parts]
    is_of_every_sensor = manifest.transfer and not training_set
    data = "each sensor" if is_of_every_sensor else ", ".join(dict.fromkeys(model.train_data for model in models))
    synthetic = ", synthetic" if any(spec["pairs"] == "bicubic" for spec in specs) else ""
    return _Training(data + synthetic, sum(spec["train"]["steps"] for spec in specs if spec["train"]))


def weights(manifest: Manifest, variant: VariantInfo, scales: list[int], training_set: str | None = None) -> str:
    """Where they come from."""
    if not any(model.scale in scales and training_set in (None, model.train_data) for model in variant.models):
        return DASH
    fitted = ", then each input" if variant.fits_each_image else ""
    if variant.origin:
        return variant.origin + fitted
    if trained := _training(manifest, variant, scales, training_set):
        start = f"{variant.started_from}, then " if variant.started_from else ""
        return f"{start}{trained.data}, {trained.steps:,} steps{fitted}"
    return "fitted to each input" if variant.fits_each_image else "none"


def parameters(variant: VariantInfo, scales: list[int]) -> str:
    """Those that inference uses at each scale."""
    totals = {model.scale: model.parameters for model in variant.models if model.scale in scales and model.parameters}
    return " / ".join(dict.fromkeys(map(count, totals.values())))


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
