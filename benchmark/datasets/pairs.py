"""A prepared pair on disk: one file of 8- or 16-bit arrays, which are mapped so that a crop reads only itself."""

import hashlib
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import cv2
import numpy as np

from benchmark.store import Result, Store
from benchmark.store.arrays import StoredArray, save_arrays
from zoomkit.imaging import isp
from zoomkit.imaging.alignment.tele import Tele, parallax
from zoomkit.imaging.landmarks import LANDMARK, landmarks
from zoomkit.imaging.picture import Picture, Sensor, quantise, to_unit
from zoomkit.settings import Domain
from zoomkit.tiling import Box

OK = "ok"
_SMALL_KEPT, _MOST_SMALL_BYTES = 1024, 320_000
CONFIDENT = 0.5  # a pixel is scored from this confidence up


@dataclass(frozen=True)
class Pair:
    input: Picture
    target: Picture | None  # a real dual-lens pair has none
    zoom: float  # the true ratio, before the target was brought to an exact scale
    whole: Picture  # The picture that the target was taken from, by which its scene is known.
    confidence: np.ndarray | None = None  # (H, W) in [0, 1], on the grid of the target's planes
    tele: Tele | None = None
    is_first_view: bool = True  # False for the further training pairs that are simulated from one picture.


class PairRecord(Result):
    status: str  # "ok", or why there is no pair
    has_unknown_depth: bool = False  # Whether that is why.
    zoom: float | None = None
    coverage: float | None = None
    sensor: Sensor | None = None
    size: tuple[int, int] = (0, 0)  # of the input, in image pixels
    signature: str = ""  # Only in format 1, which also has a folder with a file for each array.
    offsets: dict[str, int] = {}  # Of the arrays in its file.
    stored_bytes: int = 0
    judged: bool = False  # whether it has a confidence map
    has_target: bool = True
    overlap: Box | None = None  # of the input, where there is a tele view
    parallax: int = 0  # how far beyond the overlap the tele view may see, in input pixels
    detail: float = 0  # the input's mean step between neighbours, by which two editions of the data are told apart
    settled: bool = True  # False where a file could not be read, which is tried again

    def reason(self, files: Sequence[Path | str]) -> str:
        """The status with its files named. Records hold no names, since one record serves every copy of a file."""
        return re.sub(r"<file (\d)>", lambda match: str(files[int(match[1])]), self.status)


def signature(picture: Picture) -> np.ndarray:
    """A 32x32 thumbnail by which a scene is known under another name, size or encoding.

    It holds ranks, so that a tone curve makes no difference, and a RAW file matches its own JPEG.
    """
    planes = picture.pixels if picture.sensor else picture.pixels.mean(axis=0, keepdims=True)
    small = np.stack([cv2.resize(plane, (256, 256), interpolation=cv2.INTER_AREA) for plane in planes])
    rendered = isp.render(Picture(small, picture.sensor)).mean(axis=0) if picture.sensor else small[0]
    grey = cv2.resize(rendered, (32, 32), interpolation=cv2.INTER_AREA).ravel()
    return quantise(np.searchsorted(np.sort(grey), grey) / grey.size, np.uint8).reshape(32, 32)


def pixels_digest(pixels: np.ndarray) -> str:
    return hashlib.sha256(np.ascontiguousarray(quantise(pixels, np.uint16)).data).hexdigest()


def for_storage(pixels: np.ndarray) -> np.ndarray:
    """16 bits, or 8 where that loses nothing."""
    deep = quantise(pixels, np.uint16)
    return deep if (deep[:, ::16] % 257).any() or (deep % 257).any() else (deep >> 8).astype(np.uint8)


def save_pair(store: Store, key: str, pair: Pair, versions: dict[str, str]) -> None:
    pictures = {
        "input": pair.input.pixels,
        "target": pair.target.pixels if pair.target else None,
        "tele": pair.tele.pixels if pair.tele else None,
        "confidence": None if pair.confidence is None else pair.confidence[None],
    }
    arrays = {name: for_storage(pixels) for name, pixels in pictures.items() if pixels is not None}
    arrays["signature"] = signature(pair.whole)
    arrays["landmarks"] = landmarks(pair.whole).view(np.uint64) if pair.is_first_view else np.empty(0, np.uint64)
    offsets, size = save_arrays(store.arrays("pairs", key), arrays)
    record = PairRecord(
        status=OK,
        versions=versions,
        zoom=pair.zoom,
        coverage=1 if pair.confidence is None else float((pair.confidence >= CONFIDENT).mean()),
        sensor=pair.input.sensor,
        size=pair.input.size,
        offsets=offsets,
        stored_bytes=size,
        judged=pair.confidence is not None,
        has_target=pair.target is not None,
        overlap=pair.tele.box if pair.tele else None,
        parallax=parallax(pair.input.pixels, pair.tele) if pair.tele else 0,
        detail=float(abs(np.diff(pair.input.pixels[1])).mean()),
    )
    store.write("pairs", key, record)


def is_whole(store: Store, key: str, record: PairRecord) -> bool:
    """Whether a usable pair's arrays are all there."""
    if record.offsets:
        return store.has_arrays("pairs", key, record.stored_bytes)
    kept = {"input": True, "target": record.has_target, "confidence": record.judged, "tele": record.overlap}
    return all(_array(store, key, record, name).is_whole() for name, is_there in kept.items() if is_there)


def _array(store: Store, key: str, record: PairRecord, name: str) -> StoredArray:
    if record.offsets:
        return StoredArray(store.arrays("pairs", key), record.offsets.get(name, -1))
    return StoredArray(store.folder("pairs", key) / f"{name}.npy")


def signature_of(store: Store, key: str) -> np.ndarray:
    record = store.get("pairs", key, PairRecord)
    if record.offsets:
        return _array(store, key, record, "signature").load()
    return np.frombuffer(bytes.fromhex(record.signature), np.uint8).reshape(32, 32)


def landmarks_of(store: Store, key: str) -> np.ndarray:
    pair = StoredPair(store, key)
    if pair.record.offsets:
        return _array(store, key, pair.record, "landmarks").load().view(LANDMARK)
    return landmarks((pair.target if pair.record.has_target else pair.input).load())


@lru_cache(128)  # each holds a file open
def _mapped(array: StoredArray, owner: object) -> np.ndarray:
    """Mapping a file takes longer than cropping it. A new owner maps it afresh."""
    return array.mapped()


@lru_cache(_SMALL_KEPT)
def _loaded(picture: "StoredPicture") -> np.ndarray | None:
    """None for a picture that is too large to keep."""
    mapped = picture.array.mapped()
    return mapped.copy() if mapped.nbytes <= _MOST_SMALL_BYTES else None


def forget_pictures() -> None:
    """Frees the small ones that were kept in memory for cropping."""
    _loaded.cache_clear()


@dataclass(frozen=True, eq=False)
class StoredPicture:
    """A picture in the store. Boxes are in image pixels, and even for RAW."""

    array: StoredArray
    sensor: Sensor | None
    keep_if_small: bool = False  # Worth it where a few small pictures are cropped many times.

    def load(self) -> Picture:
        return Picture(to_unit(self.array.load()), self.sensor)

    def crop(self, box: Box, domain: Domain) -> np.ndarray:
        kept = _loaded(self) if self.keep_if_small else None
        return crop_stored(_mapped(self.array, self) if kept is None else kept, self.sensor, box, domain)


def crop_stored(stored: np.ndarray, sensor: Sensor | None, box: Box, domain: Domain) -> np.ndarray:
    """What converting the whole picture, rendering it if `domain` asks, and then cropping would give."""
    if sensor is None:
        return to_unit(stored[box.index])
    planes = box.over(2)
    if domain == "raw":
        return to_unit(stored[planes.index])
    outer = planes.grown(isp.REACH // 2, *stored.shape[1:])
    rendered = isp.render(Picture(to_unit(stored[outer.index]), sensor))
    return rendered[planes.within(outer).times(2).index]


class StoredPair:
    def __init__(self, store: Store, key: str, among: int | None = None) -> None:
        """`among` is the number of pairs that are cropped in turn."""
        keep = among is not None and 2 * among <= _SMALL_KEPT
        self.record = record = store.get("pairs", key, PairRecord)
        self.input = StoredPicture(_array(store, key, record, "input"), record.sensor, keep)
        self.target = StoredPicture(_array(store, key, record, "target"), record.sensor, keep)
        self.tele = StoredPicture(_array(store, key, record, "tele"), None)
        self._confidence = _array(store, key, record, "confidence")

    def tele_view(self) -> Tele | None:
        return Tele(self.tele.load().pixels, self.record.overlap) if self.record.overlap else None

    def region(self, name: str, scale: int) -> np.ndarray | None:
        """The target's pixels that the tele view covers (`inside`), or cannot have seen (`outside`). None for `all`."""
        if name == "all":
            return None
        box, size = self.record.overlap, self.record.size
        assert box is not None
        seen = np.zeros(Box(0, 0, *size).times(scale).shape, bool)
        seen[(box if name == "inside" else box.grown(self.record.parallax, *size)).times(scale).index] = True
        return seen if name == "inside" else ~seen

    def confidence(self, box: Box) -> np.ndarray:
        """(H, W) for a box of the target, in image pixels."""
        if not self.record.judged:
            return np.ones(box.shape, np.float32)
        stored = _mapped(self._confidence, self)[0]
        if self.record.sensor is None:
            return to_unit(stored[box.index])
        return to_unit(stored[box.over(2).index]).repeat(2, axis=0).repeat(2, axis=1)

    def mask(self, scale: int) -> np.ndarray | None:
        """The pixels of the target that count, or None if all do."""
        if not self.record.judged:
            return None
        return self.confidence(Box(0, 0, *self.record.size).times(scale)) >= CONFIDENT
