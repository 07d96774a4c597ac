"""Small crops of inputs, targets and predictions, for figures. The target alone decides where."""

from base64 import b64decode
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np

from benchmark.datasets.pairs import StoredPair, StoredPicture
from benchmark.results.manifest import Manifest, Sample, VariantInfo
from benchmark.results.summary import Summary
from benchmark.results.worst import worst_scenes
from benchmark.running.keys import sample_key
from benchmark.running.lookup import Lookup
from benchmark.running.plan import Case
from benchmark.running.runner import Outcome
from benchmark.stages.keeping import most_detailed
from benchmark.stages.score import stored_prediction
from benchmark.stages.tasks import has_pixels
from benchmark.store import atomic
from benchmark.store.live import SEEN_PAIRS
from benchmark.store.records import CropRecord, ScoreRecord
from zoomkit.imaging.alignment.geometry import shrink
from zoomkit.imaging.images import read_image, write_png
from zoomkit.imaging.isp import render
from zoomkit.imaging.picture import Picture, quantise

_SAMPLES = 4  # for each dataset and scale
_OVERVIEW = 192


def gather_samples(outcome: Outcome, cases: list[tuple[Case, bool | None]], manifest: Manifest) -> Iterator[Sample]:
    """Each case comes with whether its training saw its sensor. The crops are kept beside the manifest."""
    lookup = outcome.lookup
    groups: dict[tuple[str, int], dict[str, list[tuple[Case, bool | None]]]] = defaultdict(lambda: defaultdict(list))
    for case, seen in cases:
        if case.seed == 0 and case.prediction and outcome.failures.keys().isdisjoint((case.pair, case.prediction)):
            groups[case.dataset.title, case.source.scale][case.pair].append((case, seen))
    summary, worst_of = Summary(manifest), defaultdict[str, list[str]](list)
    for group in summary.groups:
        for worst in worst_scenes(summary, manifest.rows(), group) if group.is_leading else ():
            worst_of[lookup.store.get("scores", worst.record, ScoreRecord).pair].append(worst.row)
    for by_pair in groups.values():
        ordered = sorted(by_pair.values(), key=lambda own: (own[0][0].source.sensor, own[0][0].source.name))
        spread = np.linspace(0, len(ordered) - 1, _SAMPLES).round().astype(int)
        for index, own in enumerate(ordered):
            if index in spread:
                yield _sample(lookup, own)
            elif rows := worst_of[own[0][0].pair]:
                in_tables = [(case, seen) for case, seen in own if case.variant.tables]
                yield _sample(lookup, in_tables).but(worst_of=tuple(rows))


def _sample(lookup: Lookup, cases: list[tuple[Case, bool | None]]) -> Sample:
    plan, store = lookup.plan, lookup.store
    first, folder = cases[0][0], store.out / plan.config.name
    pair, scale = StoredPair(store, first.pair), first.source.scale
    box = most_detailed(pair, scale)

    def name_of(*identity: object) -> str:
        return f"samples/{sample_key(first.pair, *identity)}.png"

    def keep(draw: Callable[[], np.ndarray], *identity: object) -> str:
        name = name_of(*identity)
        if not (folder / name).exists():
            with atomic(folder / name) as scratch:
                write_png(scratch, quantise(draw(), np.uint8))
        return name

    def crop(picture: StoredPicture, factor: int, *identity: object) -> str:
        return keep(lambda: picture.crop(box.times(factor), "rgb"), *identity)

    predictions: dict[str, str] = {}
    transferred: dict[str, str] = {}
    findings = {}
    for case, seen in cases:
        moved = plan.config.experiment.train_on == "sensor" and case.training_set.title and seen is False
        kept = transferred if moved else predictions
        if (stored := lookup.prediction(case.prediction)) and case.variant.full_name not in kept:
            key, record = stored.key, stored.record
            shown = folder / name_of(record.sha256)
            if not shown.exists() and not has_pixels(store, key):
                if not (only_crop := store.read("crops", key, CropRecord)):
                    continue  # `clean` has freed it
                with atomic(shown) as scratch:
                    scratch.write_bytes(b64decode(only_crop.png))
            kept[case.variant.full_name] = crop(stored_prediction(store, key), scale, record.sha256)
            found, made = record.findings, store.folder("predictions", key)
            pictures = {
                title: keep(partial(_pixels, made / file), key, record.sha256, file)
                for title, file in found.pictures.items()
            }
            if (pictures or found.curves) and case.variant.tables:
                findings[case.variant.full_name] = found.but(pictures=pictures)
    return Sample(
        dataset=first.dataset.title,
        scale=scale,
        image=first.source.name,
        input=crop(pair.input, 1, "input"),
        target=crop(pair.target, scale, "target") if pair.record.has_target else None,
        confidence=keep(lambda: pair.confidence(box.times(scale))[None], "confidence") if pair.record.judged else None,
        overview=keep(lambda: _overview(pair), "overview"),
        size=pair.record.size,
        box=box,
        outlines=pair.record.outlines,
        findings=findings,
        predictions=predictions,
        transferred=transferred,
    )


def with_training_pairs(lookup: Lookup, variant: VariantInfo) -> VariantInfo:
    """Copies the picture that a row's training left of its first pairs to beside the manifest."""
    store = lookup.store
    for key in variant.parts if variant.tables else ():
        if (seen := store.folder("parts", key) / SEEN_PAIRS).is_file():
            name = f"samples/{sample_key(key)}.png"
            with atomic(store.out / lookup.plan.config.name / name) as scratch:
                scratch.write_bytes(seen.read_bytes())
            return variant.but(training_pairs=name)
    return variant


def _pixels(path: Path) -> np.ndarray:
    return read_image(path).pixels


def _overview(pair: StoredPair) -> np.ndarray:
    picture = pair.input.load()
    small = np.stack([shrink(plane, max(pair.record.size) / _OVERVIEW)[0] for plane in picture.pixels])
    return render(Picture(small, picture.sensor))
