"""Small crops of inputs, targets and predictions, for figures. The target alone decides where."""

from collections.abc import Iterator
from functools import cache

import cv2
import numpy as np

from benchmark.datasets.pairs import StoredPair, StoredPicture
from benchmark.manifest import Sample
from benchmark.running.plan import Case, Plan
from benchmark.running.runner import Outcome
from benchmark.running.scoring import stored_prediction
from benchmark.store import Store, atomic, code_key, key_of
from zoomkit.imaging.images import write_png
from zoomkit.imaging.picture import quantise, to_unit
from zoomkit.tiling import Box

_SAMPLES = 4  # for each dataset and scale
_SIDE = 96  # in target pixels; a multiple of twice every scale


def gather_samples(
    plan: Plan, store: Store, outcome: Outcome, cases: list[tuple[Case, bool | None]]
) -> Iterator[Sample]:
    """Each case comes with whether its training saw its sensor. The crops are kept beside the manifest."""
    groups: dict[tuple[str, int], dict[str, list[tuple[Case, bool | None]]]] = {}
    for case, seen in cases:
        if case.seed == 0 and case.prediction and outcome.failures.keys().isdisjoint((case.pair, case.prediction)):
            groups.setdefault((case.dataset.title, case.source.scale), {}).setdefault(case.pair, []).append(
                (case, seen)
            )
    for by_pair in groups.values():
        ordered = sorted(by_pair.values(), key=lambda own: (own[0][0].source.sensor, own[0][0].source.name))
        for index in np.unique(np.linspace(0, len(ordered) - 1, _SAMPLES).round().astype(int)):
            yield _sample(plan, store, ordered[index])


def _sample(plan: Plan, store: Store, cases: list[tuple[Case, bool | None]]) -> Sample:
    first, folder = cases[0][0], store.out / plan.config.name
    pair, scale = StoredPair(store, first.pair), first.source.scale
    box = cache(lambda: most_detailed(pair, scale))

    def crop(picture: StoredPicture, factor: int) -> str:
        name = f"samples/{key_of(picture.path.parts[-2:], picture.path.stat().st_mtime_ns, code_key(__name__))}.png"
        if not (folder / name).exists():
            with atomic(folder / name) as scratch:
                write_png(scratch, quantise(picture.crop(box().times(factor), "rgb"), np.uint8))
        return name

    predictions: dict[str, str] = {}
    transferred: dict[str, str] = {}
    for case, seen in cases:
        moved = plan.config.experiment.train_on == "sensor" and case.train_data and seen is False
        if case.prediction and case.variant.title not in (kept := transferred if moved else predictions):
            kept[case.variant.title] = crop(stored_prediction(store, case.prediction, pair), scale)
    return Sample(
        dataset=first.dataset.title,
        scale=scale,
        image=first.source.name,
        input=crop(pair.input, 1),
        target=crop(pair.target, scale),
        predictions=predictions,
        transferred=transferred,
    )


def most_detailed(pair: StoredPair, scale: int) -> Box:
    """The box of the input, in image pixels, whose target has the strongest confident gradients."""
    height, width = pair.record.size
    side = min(_SIDE // scale, height, width) // 2 * 2
    whole = Box(0, 0, height, width).times(scale)
    green = to_unit(np.load(pair.target.path, mmap_mode="r")[1])
    green = np.sqrt(green) if pair.record.sensor else green
    energy = np.hypot(cv2.Sobel(green, -1, 1, 0), cv2.Sobel(green, -1, 0, 1))
    energy, trust = (
        cv2.resize(plane, (width, height), interpolation=cv2.INTER_AREA) for plane in (energy, pair.confidence(whole))
    )
    totals = cv2.boxFilter(energy * trust, -1, (side, side), anchor=(0, 0))
    candidates = totals[: height - side + 1 : 2, : width - side + 1 : 2]
    top, left = np.unravel_index(candidates.argmax(), candidates.shape)
    return Box.at(2 * int(top), 2 * int(left), side, side)
