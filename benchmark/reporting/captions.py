"""What a table or figure must say of its numbers."""

from statistics import fmean

from benchmark.manifest import Manifest, VariantInfo


def conditions(manifest: Manifest) -> str:
    seeds = "one seed" if manifest.seeds == 1 else f"mean of {manifest.seeds} seeds"
    protocols = dict.fromkeys(f"{data.protocol} (version {data.protocol_version})" for data in manifest.datasets)
    return f"Profile {manifest.profile}, protocol {' and '.join(protocols)}, {manifest.split} scenes, {seeds}."


def caption(manifest: Manifest, variants: list[VariantInfo], scales: list[int], *last: str) -> str:
    data = _data_notes(manifest, scales)
    sentences = [manifest.description.strip(), *data, conditions(manifest), *_method_notes(manifest, variants), *last]
    return " ".join(filter(None, sentences))


def _data_notes(manifest: Manifest, scales: list[int]) -> list[str]:
    coverages: dict[tuple[str, int], dict[str, float | None]] = {}
    for entry in manifest.scores:
        images = coverages.setdefault((entry.dataset, entry.scale), {})
        if entry.coverage is not None or entry.image not in images:
            images[entry.image] = entry.coverage
    notes = []
    for dataset in manifest.datasets:
        facts = [] if dataset.simulated else [f"real pairs ({dataset.layout})"]
        for scale in (scale for scale in scales if (dataset.name, scale) in coverages):
            every = coverages[dataset.name, scale]
            shares = [share for share in every.values() if share is not None]
            count, unit = len(shares or every), "images and tiles" if dataset.protocol == "realsr" else "images"
            masked = f" with {fmean(shares):.1%} of pixels scored" if shares and fmean(shares) < 1 else ""
            facts.append(f"{count} {unit if count > 1 else 'image'} at ×{scale}{masked}")
        if len({data.protocol for data in manifest.datasets}) > 1:
            facts.append(f"under {dataset.protocol}")
        if dataset.left_out:
            facts.append(f"{len(dataset.left_out)} unusable files or pairs left out")
        notes.append(f"Data {dataset.name}: {', '.join([*facts, f'{dataset.split_origin} split', *dataset.notes])}.")
    return notes


def _method_notes(manifest: Manifest, variants: list[VariantInfo]) -> list[str]:
    """Each departure is said once: of a method if all its rows share it, and otherwise of the rows."""
    owners: dict[str, dict[str, None]] = {}
    for variant in variants:
        for note in variant.departures:
            shared = all(note in other.departures for other in variants if other.method == variant.method)
            owners.setdefault(note, {})[variant.title if shared else variant.label] = None
    by_owners: dict[str, list[str]] = {}
    for note, names in owners.items():
        by_owners.setdefault(", ".join(names), []).append(note)
    notes = [f"{names}: {', '.join(own)}." for names, own in by_owners.items()]
    stale = any(part.stale for part in manifest.parts.values())
    return notes + ["Some weights were trained by earlier code and reused."] * stale
