"""The table of an ablation or comparison: a row for each variant, and columns for each dataset and scale."""

from statistics import fmean

from benchmark.manifest import Manifest, VariantInfo
from benchmark.reporting.captions import caption
from benchmark.reporting.summary import Group, Summary
from benchmark.reporting.table import DASH, MARKS, Cell, Table, count, dashes, heading, ranked

TONE_GAP = 0.5
_COSTS = ["Parameters", "Multiply-adds", "Latency", "Peak memory"]
_FLAGS = {
    "†": f"† Gains over {TONE_GAP} dB under rgb-matched, so it is losing on tone rather than detail.",
    "‡": "‡ Its given weights were trained on this dataset, whose split here is unofficial: it may have seen the test.",
}


def comparison_tables(manifest: Manifest) -> list[Table]:
    """With costs, one table for each scale, or it would not fit a page."""
    summary = Summary(manifest)
    scales = sorted({group.scale for group in summary.groups})
    if any(variant.costs for variant in manifest.variants):
        return [_table(manifest, summary, [scale], f"{manifest.experiment}-x{scale}") for scale in scales]
    return [_table(manifest, summary, scales, manifest.experiment)]


def _table(manifest: Manifest, summary: Summary, scales: list[int], name: str) -> Table:
    variants = [variant for variant in manifest.variants if variant.cell is None]
    groups = [group for group in summary.groups if group.scale in scales]
    costs = [variant.costs.get(scales[0]) for variant in variants]
    flags = [_flags(manifest, summary, variant, groups) for variant in variants]
    rows = [
        [
            Cell(f"{variant.label} {flag}".strip()),
            Cell(weights(manifest, variant, scales)),
            Cell(size(manifest, variant, scales)),
        ]
        for variant, flag in zip(variants, flags, strict=True)
    ]
    every = []
    for group in groups:
        for metric in manifest.metrics:
            every += (means := [summary.mean(variant, group, metric) for variant in variants])
            for row, cell in zip(rows, ranked(means, metric), strict=True):
                row.append(cell)
    columns = [(group.title, [heading(metric) for metric in manifest.metrics]) for group in groups]
    last = [MARKS, *(note for flag, note in _FLAGS.items() if flag in "".join(flags)), dashes(every)]
    if measured := [cost for cost in costs if cost]:
        columns.append(("Cost", _COSTS))
        for row, variant, cost in zip(rows, variants, costs, strict=True):
            row[2] = Cell(variant.size or DASH)
            figures = cost and [
                count(cost.parameters),
                count(cost.multiply_adds),
                _time(cost.seconds),
                f"{cost.peak_bytes / 1e6:.0f} MB",
            ]
            row += map(Cell, figures or [DASH] * len(_COSTS))
        where = "; ".join(dict.fromkeys(f"a {c.size[1]}×{c.size[0]} input on {c.device}" for c in measured))
        last.append(f"Costs are for {where}, with per-image training; memory is that of tensors.")
    sections = {
        i: v.section for i, v in enumerate(variants) if v.section and (not i or v.section != variants[i - 1].section)
    }
    return Table(
        name, caption(manifest, variants, scales, *last), ["Method", "Weights", "Size"], columns, rows, sections
    )


def weights(manifest: Manifest, variant: VariantInfo, scales: list[int]) -> str:
    """Where they come from."""
    models = [model for model in variant.models if model.scale in scales]
    if not models:
        return DASH
    if variant.origin:
        return variant.origin
    if not variant.parts:
        return "fitted to each image" if variant.fits_each_image else "none"
    specs = [manifest.parts[key].record.spec for key in models[0].parts.values() if key in manifest.parts]
    steps = sum(spec["train"]["steps"] for spec in specs if spec["train"])
    data = "each sensor" if manifest.transfer else ", ".join(dict.fromkeys(model.train_data for model in models))
    synthetic = ", synthetic" * any(spec["pairs"] == "bicubic" for spec in specs)
    return f"{data}{synthetic}, {steps:,} steps"


def size(manifest: Manifest, variant: VariantInfo, scales: list[int]) -> str:
    """The parameters that inference uses at each scale, and how that compares with the published network."""
    totals = {
        model.scale: sum(
            r.parameters for key in model.parts.values() if (r := manifest.parts[key].record).spec["inference"]
        )
        for model in variant.models
        if model.scale in scales and model.parts and all(key in manifest.parts for key in model.parts.values())
    }
    return ", ".join(filter(None, (" / ".join(dict.fromkeys(map(count, totals.values()))), variant.size))) or DASH


def _flags(manifest: Manifest, summary: Summary, variant: VariantInfo, groups: list[Group]) -> str:
    def tone(group: Group) -> bool:
        entries = summary.entries(variant, group, "psnr")
        gains = [e.matched - e.value for e in entries if e.matched is not None and e.value is not None]
        return bool(gains) and fmean(gains) > TONE_GAP

    tested = {group.dataset for group in groups}
    taught = [name.strip().casefold() for name in variant.trained_on.replace("+", ",").split(",") if name.strip()]
    seen = any(
        name in f"{dataset.layout} {dataset.name}".casefold().split() or name == dataset.name.casefold()
        for dataset in manifest.datasets
        if dataset.name in tested and dataset.split_origin != "official"
        for name in taught
    )
    return "†" * any(map(tone, groups)) + "‡" * seen


def _time(seconds: float) -> str:
    return f"{seconds:.1f} s" if seconds >= 1 else f"{1000 * seconds:.0f} ms"
