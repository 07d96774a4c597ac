"""What a table or figure must say of its numbers."""

from collections.abc import Collection, Iterator
from itertools import product
from statistics import fmean

from benchmark.reporting.formats.latex import joined
from benchmark.reporting.ranking import Ranking
from benchmark.results.manifest import DatasetInfo, Manifest, Series, VariantInfo
from zoomkit.errors import first_few

_MOST_NAMED = 10
_PROTOCOLS = {
    "rgb": "sRGB",
    "rgb-matched": "sRGB after colour matching",
    "classic": "Y channel, {border}",
    "realsr": "Y channel, RealSR's script",
    "pyiqa": "Y channel, no border, pyiqa's variants",
    "ntire": "RGB, 4-pixel border",
    "kedusr": "unrounded RGB clipped to its range, no border, KeDuSR's regions",
    "dusrflow": "8-bit RGB, no border, KeDuSR's regions",
    "raw": "linear Bayer RAW",
}


def conditions(manifest: Manifest, seeds: Collection[int] = ()) -> str:
    """`seeds` has the numbers of seeds of what is shown, if those are not the experiment's."""
    protocols = dict.fromkeys(f"{data.protocol} (version {data.protocol_version})" for data in manifest.datasets)
    averaged = _averaged(seeds or [manifest.seeds])
    return f"Profile {manifest.profile}, protocol {' and '.join(protocols)}, {manifest.split} scenes, {averaged}."


def _averaged(counts: Collection[int]) -> str:
    if min(counts) < max(counts):
        return f"{min(counts)} to {max(counts)} seeds for each row"
    return "one seed" if max(counts) == 1 else f"mean of {max(counts)} seeds"


def _datasets(ranking: Ranking) -> list[DatasetInfo]:
    shown = {group.dataset for group in ranking.groups}
    return [dataset for dataset in ranking.manifest.datasets if dataset.name in shown]


def caption(ranking: Ranking, *last: str, description: str | None = None, seeds: Collection[int] = ()) -> str:
    manifest = ranking.manifest
    data = [_data_note(ranking, dataset) for dataset in _datasets(ranking)]
    notes = conditions(manifest, seeds or ranking.seed_counts), *_method_notes(manifest, ranking.variants)
    return " ".join(
        filter(
            None,
            [
                (description or manifest.description).strip(),
                *data,
                *_set_notes(ranking),
                *_ensemble_notes(ranking),
                *notes,
                *last,
            ],
        )
    )


def brief(ranking: Ranking, *last: str, description: str | None = None, seeds: Collection[int] = ()) -> str:
    """Returns two or three lines in the field's words. The whole caption goes with it, in a comment."""
    manifest, datasets, scales = ranking.manifest, _datasets(ranking), {group.scale for group in ranking.groups}
    border = f"{min(scales)}-pixel border" if len(scales) == 1 else "border as wide as the scale"
    measured = (_PROTOCOLS.get(dataset.protocol, dataset.protocol).format(border=border) for dataset in datasets)
    facts = list(dict.fromkeys(measured))
    shares = (share for series in manifest.scores if series.region == "all" for share in series.coverages)
    if any(share is not None and share < 1 for share in shares):
        facts.append("aligned pixels only")
    if manifest.split != "test":
        facts.append("validation set")
    if any(variant.is_only_in_side_tables for variant in ranking.variants):
        facts += filter(None, (_side_scenes(ranking, dataset) for dataset in datasets))
    if any(dataset.split_origin == "unofficial" for dataset in datasets):
        facts.append("our own split")
    is_trained_here = any(variant.is_trained_here for variant in ranking.variants)
    if is_trained_here and manifest.profile != "paper":
        is_quick = manifest.profile == "quick"
        facts.append("reduced networks and training" if is_quick else "a smoke test, which means nothing")
    elif any(variant.departures and not variant.origin for variant in ranking.variants):
        facts.append("our reimplementations")
    if max(counts := seeds or ranking.seed_counts, default=1) > 1:
        facts.append(_averaged(counts))
    opening, sentence = description or manifest.description.strip(), ", ".join(facts)
    if not sentence.startswith("sRGB"):
        sentence = sentence[:1].upper() + sentence[1:]
    return joined(
        [text for text in (opening, f"{sentence}.", *_set_notes(ranking), *_ensemble_notes(ranking), *last) if text],
        " ",
    )


def _set_notes(ranking: Ranking) -> Iterator[str]:
    """A score of a whole set depends on the set's size, so it is never given without that."""
    sizes: dict[str, dict[str, int]] = {}
    for group, column in ranking.every_column:
        if size := next((mean.set_size for mean in column.means if mean.set_size), None):
            sizes.setdefault(ranking.manifest.facts_of(column.metric.name).heading, {})[group.data] = size
    for heading, own in sizes.items():
        unit = "images and tiles" if any(data.protocol == "realsr" for data in _datasets(ranking)) else "images"
        counts = ", ".join(
            f"{size:,} {unit}" + (f" of {data}" if ranking.groups[1:] else "") for data, size in own.items()
        )
        yield f"{heading} is one score for the whole set ({counts}), and has no paired test."


def _ensemble_notes(ranking: Ranking) -> list[str]:
    """The rows are named, since another row's name may end in a plus sign too."""
    labels = [row.label for row in ranking.rows if row.variant.settings.get("self_ensemble")]
    return [joined([joined(labels, ", "), ": self-ensemble of eight flips and turns."], "")] if labels else []


def _first_series(ranking: Ranking, dataset: DatasetInfo) -> Iterator[Series]:
    """Yields what the rows have of the dataset's first metric."""
    for group, variant in product(ranking.groups, ranking.variants):
        if group.dataset == dataset.name:
            yield from ranking.summary.series(variant, group, dataset.metrics[0])


def _side_scenes(ranking: Ranking, dataset: DatasetInfo) -> str:
    """One row of a side table puts every row on that table's few scenes."""
    kept = len({scene for series in _first_series(ranking, dataset) for scene in series.scenes})
    every = list(dataset.scenes.values()).count(ranking.manifest.split)
    return f"only {kept} of the {every} scenes" if 0 < kept < every else ""


def _data_note(ranking: Ranking, dataset: DatasetInfo) -> str:
    manifest, summary = ranking.manifest, ranking.summary
    coverages = {group.scale: dict[str, float | None]() for group in ranking.groups if group.dataset == dataset.name}
    for series in _first_series(ranking, dataset):
        images, known = coverages[series.scale], zip(series.images, series.coverages, strict=True)
        images |= {image: share for image, share in known if share is not None or image not in images}
    facts = [] if dataset.simulated else [f"real {'pairs' if dataset.has_targets else 'pictures'} ({dataset.layout})"]
    for scale in sorted(coverages, key=manifest.scales.index):
        shares = [share for share in coverages[scale].values() if share is not None]
        count, unit = len(shares or coverages[scale]), "images and tiles" if dataset.protocol == "realsr" else "images"
        masked = shares and fmean(shares) < 1 and len(dataset.regions) == 1
        scored = f" with {fmean(shares):.1%} of pixels scored" if masked else ""
        facts.append(f"{count} {unit if count > 1 else 'image'} at ×{scale}{scored}")
    if len({data.protocol for data in manifest.datasets}) > 1:
        facts.append(f"under {dataset.protocol}")
    if exact := {name for (data, _), names in summary.infinite.items() if data == dataset.name for name in names}:
        facts.append(f"{first_few(sorted(exact), _MOST_NAMED)} left out of every row for an infinite score")
    if dataset.left_out:
        facts.append(f"{len(dataset.left_out)} unusable files or pairs left out, of all splits and scales")
    return f"Data {dataset.shown_name}: {', '.join([*facts, f'{dataset.split_origin} split', *dataset.notes])}."


def _method_notes(manifest: Manifest, variants: list[VariantInfo]) -> list[str]:
    """Each departure is said once, after all that share it."""
    owners: dict[str, dict[str, None]] = {}
    for variant in variants:
        siblings = [other for other in variants if other.method == variant.method]
        for note in variant.departures:
            owners.setdefault(note, {})[_owner_of(note, variant, siblings)] = None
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


def _owner_of(note: str, variant: VariantInfo, siblings: list[VariantInfo]) -> str:
    """Names the whole method if most of its rows share the departure, and otherwise this row."""
    title, exceptions = variant.method_title, [row.label for row in siblings if note not in row.departures]
    is_shared = len(exceptions) <= len(siblings) / 3
    is_title_clear = title not in exceptions and all(row.method_title == title for row in siblings)
    if not (is_shared and is_title_clear):
        return variant.label
    return f"{title} (but not {', '.join(exceptions)})" if exceptions else title
