"""What is kept of a prediction: its pixels, or past the budget for those only its scores and a crop."""

from base64 import b64encode

import cv2
import numpy as np

from benchmark.datasets.pairs import StoredPair, crop_stored, for_storage
from benchmark.stages.score import score_pictures
from benchmark.stages.tasks import ScoreAtOnce
from benchmark.store import Store
from benchmark.store.arrays import save_arrays
from benchmark.store.records import CropRecord, PredictionRecord
from benchmark.store.seals import Seal
from zoomkit.imaging.images import encode_png
from zoomkit.imaging.picture import Picture, quantise, to_unit
from zoomkit.tiling import Box

_SIDE = 144  # in target pixels; a multiple of twice every scale


def keep(store: Store, key: str, record: PredictionRecord, pixels: np.ndarray, at_once: ScoreAtOnce | None) -> None:
    stored = for_storage(pixels)
    if at_once is None:
        save_arrays(path := store.arrays("predictions", key), {"pixels": stored})
        store.write("predictions", key, record.but(seal=Seal.of(path)))
        return
    for task in at_once.of(key, record):
        score_pictures(task, store, lambda _: (Picture(to_unit(stored), record.sensor), record))
    box = most_detailed(StoredPair(store, task.pair), task.scale).times(task.scale)
    png = encode_png(quantise(crop_stored(stored, record.sensor, box, "rgb"), np.uint8))
    store.write("crops", key, CropRecord(png=b64encode(png).decode()))
    store.write("predictions", key, record.but(is_only_cropped=True))


def most_detailed(pair: StoredPair, scale: int, target_side: int = _SIDE) -> Box:
    """The box of the input, in image pixels, whose target has the strongest confident gradients.

    If it can, it lies where no view showed a method the answer.
    """
    height, width = pair.record.size
    side = min(target_side // scale, height, width) // 2 * 2
    whole = Box(0, 0, height, width).times(scale)
    green = to_unit((pair.target if pair.record.has_target else pair.input).array.mapped()[1])
    green = np.sqrt(green) if pair.record.sensor else green
    energy = np.hypot(cv2.Sobel(green, -1, 1, 0), cv2.Sobel(green, -1, 0, 1))
    energy, trust = (
        cv2.resize(plane, (width, height), interpolation=cv2.INTER_AREA) for plane in (energy, pair.confidence(whole))
    )
    energy = energy * trust
    energy[~pair.record.unseen()] = -100
    totals = cv2.boxFilter(energy, -1, (side, side), anchor=(0, 0))
    candidates = totals[: height - side + 1 : 2, : width - side + 1 : 2]
    top, left = np.unravel_index(candidates.argmax(), candidates.shape)
    return Box.at(2 * int(top), 2 * int(left), side, side)
