"""Small crops of inputs, targets and predictions, for figures. The target alone decides where."""

import re
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import cv2
import numpy as np

from benchmark.datasets.pairs import StoredPair, StoredPicture
from benchmark.manifest import Manifest, Sample
from benchmark.reporting.comparison import Board
from benchmark.reporting.worst import worst_cases
from benchmark.running.plan import Case, Plan
from benchmark.running.records import PredictionRecord
from benchmark.running.runner import Outcome
from benchmark.running.scoring import stored_prediction
from benchmark.store import Store, atomic, code_key, key_of
from zoomkit.imaging.alignment.geometry import shrink
from zoomkit.imaging.images import read_image, write_png
from zoomkit.imaging.isp import render
from zoomkit.imaging.picture import Picture, quantise, to_unit
from zoomkit.tiling import Box

_SAMPLES = 4  # for each dataset and scale
_OVERVIEW = 192
_SIDE = 144  # in target pixels; a multiple of twice every scale


def gather_samples(
    plan: Plan, store: Store, outcome: Outcome, cases: list[tuple[Case, bool | None]], manifest: Manifest
) -> Iterator[Sample]:
    """Each case comes with whether its training saw its sensor. The crops are kept beside the manifest."""
    groups: dict[tuple[str, int], dict[str, list[tuple[Case, bool | None]]]] = {}
    for case, seen in cases:
        if case.seed == 0 and case.prediction and outcome.failures.keys().isdisjoint((case.pair, case.prediction)):
            groups.setdefault((case.dataset.title, case.source.scale), {}).setdefault(case.pair, []).append(
                (case, seen)
            )
    worst: dict[tuple[str, int, str], list[str]] = {}
    for (group, variant), found in worst_cases(Board(manifest), 1).items():
        for each in found:
            worst.setdefault((group.dataset, group.scale, re.sub(r"#\d+$", "", each.image)), []).append(variant)
    for by_pair in groups.values():
        ordered = sorted(by_pair.values(), key=lambda own: (own[0][0].source.sensor, own[0][0].source.name))
        spread = np.linspace(0, len(ordered) - 1, _SAMPLES).round().astype(int)
        for index, own in enumerate(ordered):
            if index in spread:
                yield _sample(plan, store, own)
            elif worst_of := worst.get((own[0][0].dataset.title, own[0][0].source.scale, own[0][0].source.name)):
                yield _sample(plan, store, [each for each in own if each[0].variant.tables]).but(
                    worst_of=tuple(worst_of)
                )


def _sample(plan: Plan, store: Store, cases: list[tuple[Case, bool | None]]) -> Sample:
    first, folder = cases[0][0], store.out / plan.config.name
    pair, scale = StoredPair(store, first.pair), first.source.scale
    box = most_detailed(pair, scale)

    def name_of(*identity: object) -> str:
        return f"samples/{key_of(first.pair, identity, code_key(__name__))}.png"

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
        moved = plan.config.experiment.train_on == "sensor" and case.train_data and seen is False
        if (key := case.prediction) and case.variant.title not in (kept := transferred if moved else predictions):
            record = store.get("predictions", key, PredictionRecord)
            picture = stored_prediction(store, key, pair)
            if not picture.path.exists() and not (folder / name_of(key, record.sha256)).exists():
                continue  # `clean` has freed it
            kept[case.variant.title] = crop(picture, scale, key, record.sha256)
            found, made = record.findings, store.folder("predictions", key)
            pictures = {
                title: keep(partial(_pixels, made / file), key, record.sha256, file)
                for title, file in found.pictures.items()
            }
            if (pictures or found.curves) and case.variant.tables:
                findings[case.variant.title] = found.but(pictures=pictures)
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
        overlap=pair.record.overlap,
        findings=findings,
        predictions=predictions,
        transferred=transferred,
    )


def _pixels(path: Path) -> np.ndarray:
    return read_image(path).pixels


def _overview(pair: StoredPair) -> np.ndarray:
    picture = pair.input.load()
    small = np.stack([shrink(plane, max(pair.record.size) / _OVERVIEW)[0] for plane in picture.pixels])
    return render(Picture(small, picture.sensor))


def most_detailed(pair: StoredPair, scale: int) -> Box:
    """The box of the input, in image pixels, whose target has the strongest confident gradients.

    With a tele view it lies outside the overlap if it can, where no method was shown the answer.
    """
    height, width = pair.record.size
    side = min(_SIDE // scale, height, width) // 2 * 2
    whole = Box(0, 0, height, width).times(scale)
    green = to_unit(np.load((pair.target if pair.record.has_target else pair.input).path, mmap_mode="r")[1])
    green = np.sqrt(green) if pair.record.sensor else green
    energy = np.hypot(cv2.Sobel(green, -1, 1, 0), cv2.Sobel(green, -1, 0, 1))
    energy, trust = (
        cv2.resize(plane, (width, height), interpolation=cv2.INTER_AREA) for plane in (energy, pair.confidence(whole))
    )
    energy = energy * trust
    if overlap := pair.record.overlap:
        energy[overlap.grown(pair.record.parallax, height, width).index] = -100
    totals = cv2.boxFilter(energy, -1, (side, side), anchor=(0, 0))
    candidates = totals[: height - side + 1 : 2, : width - side + 1 : 2]
    top, left = np.unravel_index(candidates.argmax(), candidates.shape)
    return Box.at(2 * int(top), 2 * int(left), side, side)
