"""What a table or figure must say of its numbers."""

from collections.abc import Sequence
from statistics import fmean

from benchmark.config.experiment import MAIN
from benchmark.reporting.formats.latex import joined
from benchmark.results.manifest import DatasetInfo, Manifest, VariantInfo
from benchmark.results.summary import Group, Summary

_MOST_NAMED = 10
_PROTOCOLS = {
    "rgb": "sRGB",
    "rgb-matched": "sRGB after colour matching",
    "classic": "Y channel, {border}",
    "realsr": "Y channel, RealSR's script",
    "raw": "linear Bayer RAW",
}


def conditions(manifest: Manifest, seeds: int | None = None, variants: Sequence[VariantInfo] = ()) -> str:
    """`seeds` is for what shows fewer than the experiment has."""
    protocols = dict.fromkeys(f"{data.protocol} (version {data.protocol_version})" for data in manifest.datasets)
    averaged = _averaged({seeds} if seeds else _seed_counts(manifest, variants))
    return f"Profile {manifest.profile}, protocol {' and '.join(protocols)}, {manifest.split} scenes, {averaged}."


def _is_trained_here(variant: VariantInfo) -> bool:
    return bool(variant.parts and not variant.origin) or variant.fits_each_image


def _seed_counts(manifest: Manifest, variants: Sequence[VariantInfo]) -> set[int]:
    """A grid's cell, or a row of another run, may have its own number of seeds."""
    seeds: dict[tuple[str, str], set[int]] = {(v.method, v.variant): set() for v in variants if _is_trained_here(v)}
    for series in manifest.scores:
        seeds.get((series.method, series.variant), set()).add(series.seed)
    return {len(each) for each in seeds.values() if each} or {manifest.seeds}


def _averaged(counts: set[int]) -> str:
    if len(counts) > 1:
        return f"{min(counts)} to {max(counts)} seeds for each row"
    return "one seed" if counts == {1} else f"mean of {max(counts)} seeds"


def caption(
    manifest: Manifest,
    summary: Summary,
    variants: list[VariantInfo],
    groups: list[Group],
    *last: str,
    description: str | None = None,
) -> str:
    opening = (description or manifest.description).strip()
    data = _data_notes(manifest, summary, variants, groups)
    notes = conditions(manifest, variants=variants), *_method_notes(manifest, variants)
    return " ".join(filter(None, [opening, *data, *notes, *last]))


def brief(
    manifest: Manifest, variants: list[VariantInfo], groups: list[Group], *last: str, description: str | None = None
) -> str:
    """Two or three lines in the field's words. The whole caption goes with it, in a comment."""
    datasets = [dataset for dataset in manifest.datasets if any(group.dataset == dataset.name for group in groups)]
    scales = {group.scale for group in groups}
    border = f"{min(scales)}-pixel border" if len(scales) == 1 else "border as wide as the scale"
    measured = (_PROTOCOLS.get(dataset.protocol, dataset.protocol).format(border=border) for dataset in datasets)
    facts = list(dict.fromkeys(measured))
    if any(
        share is not None and share < 1 for each in manifest.scores for share in each.coverages if each.region == "all"
    ):
        facts.append("aligned pixels only")
    if manifest.split != "test":
        facts.append("validation set")
    if any(variant.tables and MAIN not in variant.tables for variant in variants):
        facts += filter(None, (_side_scenes(dataset, manifest.split) for dataset in datasets))
    if any(dataset.split_origin == "unofficial" for dataset in datasets):
        facts.append("our own split")
    is_trained_here = any(map(_is_trained_here, variants))
    if is_trained_here and manifest.profile != "paper":
        facts.append(
            "reduced networks and training" if manifest.profile == "quick" else "a smoke test, which means nothing"
        )
    elif any(variant.departures and not variant.origin for variant in variants):
        facts.append("our reimplementations")
    if is_trained_here and (counts := _seed_counts(manifest, variants)) != {1}:
        facts.append(_averaged(counts))
    opening, sentence = description or manifest.description.strip(), ", ".join(facts)
    if not sentence.startswith("sRGB"):
        sentence = sentence[:1].upper() + sentence[1:]
    return joined([text for text in (opening, f"{sentence}.", *last) if text], " ")


def _side_scenes(dataset: DatasetInfo, split: str) -> str:
    """One row of a side table puts every row on that table's few scenes."""
    kept, every = len(dataset.side_scenes), sum(each == split for each in dataset.scenes.values())
    return f"only {kept} of the {every} scenes" if 0 < kept < every else ""


def _data_notes(manifest: Manifest, summary: Summary, variants: list[VariantInfo], groups: list[Group]) -> list[str]:
    coverages: dict[tuple[str, int], dict[str, float | None]] = {}
    for group in groups:
        images = coverages.setdefault((group.dataset, group.scale), {})
        every = (each for variant in variants for each in summary.series(variant, group, summary.metrics(group)[0]))
        for series in every:
            known = zip(series.images, series.coverages, strict=True)
            images |= {image: share for image, share in known if share is not None or image not in images}
    notes = []
    for dataset in (dataset for dataset in manifest.datasets if any(g.dataset == dataset.name for g in groups)):
        facts = [] if dataset.simulated else [f"real pairs ({dataset.layout})"]
        for scale in (scale for scale in manifest.scales if (dataset.name, scale) in coverages):
            images = coverages[dataset.name, scale]
            shares = [share for share in images.values() if share is not None]
            count, unit = len(shares or images), "images and tiles" if dataset.protocol == "realsr" else "images"
            masked = shares and fmean(shares) < 1 and len(dataset.regions) == 1
            scored = f" with {fmean(shares):.1%} of pixels scored" if masked else ""
            facts.append(f"{count} {unit if count > 1 else 'image'} at ×{scale}{scored}")
        if len({data.protocol for data in manifest.datasets}) > 1:
            facts.append(f"under {dataset.protocol}")
        exact = sorted(
            {name for (data, _), names in summary.infinite.items() if data == dataset.name for name in names}
        )
        if exact:
            named = ", ".join(exact[:_MOST_NAMED]) + (
                f" and {len(exact) - _MOST_NAMED} more" if exact[_MOST_NAMED:] else ""
            )
            facts.append(f"{named} left out of every row for an infinite score")
        if dataset.left_out:
            facts.append(f"{len(dataset.left_out)} unusable files or pairs left out, of all splits and scales")
        notes.append(
            f"Data {dataset.shown_name}: {', '.join([*facts, f'{dataset.split_origin} split', *dataset.notes])}."
        )
    return notes


def _method_notes(manifest: Manifest, variants: list[VariantInfo]) -> list[str]:
    """Each departure is said once: of a method if most of its rows share it, and otherwise of the rows."""
    owners: dict[str, dict[str, None]] = {}
    for variant in variants:
        rows = [other for other in variants if other.method == variant.method]
        for note in variant.departures:
            without = [other.label for other in rows if note not in other.departures]
            if (
                3 * len(without) > len(rows)
                or variant.method_title in without
                or any(o.method_title != variant.method_title for o in rows)
            ):
                owner = variant.label
            else:
                owner = f"{variant.method_title} (but not {', '.join(without)})" if without else variant.method_title
            owners.setdefault(note, {})[owner] = None
    by_owners: dict[str, list[str]] = {}
    for note, names in owners.items():
        by_owners.setdefault(", ".join(names), []).append(note)
    notes = [f"{names}: {', '.join(own)}." for names, own in by_owners.items()]
    notes += [f"{variant.label} uses {variant.origin}." for variant in variants if variant.origin]
    notes += [f"{variant.label} starts from {variant.started_from}." for variant in variants if variant.started_from]
    if any(part.stale for part in manifest.parts.values()):
        notes.append("Some weights were trained by earlier code and reused.")
    if seamed := [variant.label for variant in variants if variant.tiling_error]:
        notes.append(f"{', '.join(seamed)}: the scores depend on the tile size, although tiling is declared exact.")
    return notes
