"""The one table model that every format renders. Its strings are plain text."""

from dataclasses import dataclass
from statistics import fmean
from typing import Literal

from benchmark.manifest import Manifest, VariantInfo
from benchmark.reporting.summary import Summary
from benchmark.scoring.catalogue import METRICS

DASH = "–"
Mark = Literal["best", "second"]


@dataclass(frozen=True)
class Cell:
    text: str
    mark: Mark | None = None


@dataclass(frozen=True)
class Table:
    name: str
    caption: str
    facts: list[str]  # headings of the columns that describe a row
    groups: list[tuple[str, list[str]]]  # each with the headings of its columns
    rows: list[list[Cell]]

    @property
    def flat_headings(self) -> list[str]:
        return self.facts + [f"{group} {heading}" for group, headings in self.groups for heading in headings]


def build_table(manifest: Manifest) -> Table:
    summary = Summary(manifest)
    variants = [variant for variant in manifest.variants if variant.cell is None]
    rows = [[Cell(variant.label), Cell(_weights(variant)), Cell(_size(manifest, variant))] for variant in variants]
    reasons: dict[str, None] = {}
    for group in summary.groups:
        for name in manifest.metrics:
            means, metric = [summary.mean(variant, group, name) for variant in variants], METRICS[name]
            reasons |= dict.fromkeys(mean.reason for mean in means if mean.reason)
            texts = [DASH if mean.value is None else f"{mean.value:.{metric.digits}f}" for mean in means]
            for row, cell in zip(rows, rank(texts, metric.higher_is_better), strict=True):
                row.append(cell)
    headings = [
        f"{METRICS[name].heading} {'↑' if METRICS[name].higher_is_better else '↓'}" for name in manifest.metrics
    ]
    sentences = [
        manifest.description.strip(),
        *_data_notes(manifest, summary),
        conditions(manifest),
        *_method_notes(manifest, variants),
        "The best in a column is bold, and the second underlined.",
        f"A dash: {'; '.join(reasons)}." if reasons else "",
    ]
    return Table(
        manifest.experiment,
        " ".join(filter(None, sentences)),
        ["Method", "Weights", "Parameters"],
        [(group.title, headings) for group in summary.groups],
        rows,
    )


def rank(texts: list[str], higher_is_better: bool) -> list[Cell]:
    """Marks follow the printed values, so numbers that read alike are marked alike."""
    order = sorted({float(text) for text in texts if text != DASH}, reverse=higher_is_better)
    marks: dict[float, Mark] = dict(zip(order, ("best", "second"), strict=False))
    return [Cell(text, None if text == DASH else marks.get(float(text))) for text in texts]


def conditions(manifest: Manifest) -> str:
    """What a table or figure must say of itself, besides its data."""
    seeds = "one seed" if manifest.seeds == 1 else f"mean of {manifest.seeds} seeds"
    protocols = dict.fromkeys(f"{data.protocol} (version {data.protocol_version})" for data in manifest.datasets)
    return f"Profile {manifest.profile}, protocol {' and '.join(protocols)}, {manifest.split} scenes, {seeds}."


def _data_notes(manifest: Manifest, summary: Summary) -> list[str]:
    notes = []
    for dataset in manifest.datasets:
        facts = [] if dataset.simulated else [f"real pairs ({dataset.layout})"]
        for group in (group for group in summary.groups if group.dataset == dataset.name):
            images = summary.images[group]
            coverage = fmean([share for share in images.values() if share is not None] or [1])
            masked = f" with {coverage:.1%} of pixels scored" if coverage < 1 else ""
            unit = "images and tiles" if dataset.protocol == "realsr" else "images"
            facts.append(f"{len(images)} {unit if len(images) > 1 else 'image'} at ×{group.scale}{masked}")
        if len({data.protocol for data in manifest.datasets}) > 1:
            facts.append(f"under {dataset.protocol}")
        if dataset.left_out:
            facts.append(f"{len(dataset.left_out)} unusable files or pairs left out")
        facts += [f"{dataset.split_origin} split", *dataset.notes]
        notes.append(f"Data {dataset.name}: {', '.join(facts)}.")
    return notes


def _method_notes(manifest: Manifest, variants: list[VariantInfo]) -> list[str]:
    """A departure that all of a method's rows share is said once, and any other by its row."""
    notes = []
    for method in dict.fromkeys(variant.method for variant in variants):
        own = [variant for variant in variants if variant.method == method]
        shared = [note for note in own[0].departures if all(note in variant.departures for variant in own)]
        if shared:
            notes.append(f"{own[0].title}: {', '.join(shared)}.")
        for variant in own:
            if others := [note for note in variant.departures if note not in shared]:
                notes.append(f"{variant.label}: {', '.join(others)}.")
    if any(part.stale for part in manifest.parts.values()):
        notes.append("Some weights were trained by earlier code and reused.")
    return notes


def _weights(variant: VariantInfo) -> str:
    if not variant.parts:
        return "none" if variant.models else DASH
    data = dict.fromkeys(model.train_data for model in variant.models if model.train_data)
    return f"trained on {', '.join(data)}" if data else "given"


def _size(manifest: Manifest, variant: VariantInfo) -> str:
    """One figure for each scale."""
    totals = {
        model.scale: sum(manifest.parts[key].record.parameters for key in model.parts.values())
        for model in variant.models
        if all(key in manifest.parts for key in model.parts.values())
    }
    return " / ".join(dict.fromkeys(map(_count, totals.values()))) or DASH


def _count(number: int) -> str:
    return f"{number / 1e6:.2f}M" if number >= 1e6 else f"{number / 1e3:.1f}k" if number >= 1e3 else str(number)
