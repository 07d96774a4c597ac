"""A prepared pair on disk: one file of 8- or 16-bit arrays, which are mapped so that a crop reads only itself."""

import hashlib
import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
import numpy as np

from benchmark.store import Result, Store
from benchmark.store.arrays import StoredArray, save_arrays
from benchmark.store.seals import Seal
from zoomkit.imaging import isp
from zoomkit.imaging.picture import Picture, Sensor, quantise, to_unit
from zoomkit.imaging.views import View, view_kind
from zoomkit.settings import Domain, Settings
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
    views: tuple[View, ...] = ()


class ViewRecord(Settings):
    box: Box  # The part of the input that it shows.
    margin: int  # It may see this many of the input's pixels beyond that.


class PairRecord(Result):
    status: str  # "ok", or why there is no pair
    has_unknown_depth: bool = False  # Whether that is why.
    zoom: float | None = None
    coverage: float | None = None
    sensor: Sensor | None = None
    size: tuple[int, int] = (0, 0)  # of the input, in image pixels
    offsets: dict[str, int] = {}  # Where each array starts in its file.
    seal: Seal | None = None  # An unusable pair has no file.
    views: dict[str, ViewRecord] = {}
    detail: float = 0  # The input's mean step between neighbours, which tells two versions of a dataset apart.
    settled: bool = True  # False where a file could not be read, which is tried again

    @property
    def has_target(self) -> bool:
        return "target" in self.offsets

    @property
    def judged(self) -> bool:
        """Whether it has a confidence map."""
        return "confidence" in self.offsets

    @property
    def stored_bytes(self) -> int:
        return self.seal.size if self.seal else 0

    @property
    def outlines(self) -> dict[str, Box]:
        """The boxes of its views, under the names that files and figures give them."""
        return {view_kind(name).box_name: view.box for name, view in self.views.items()}

    def shown_by(self, views: Collection[str]) -> Box:
        """Returns the part of the input that all of these views show. It is empty if the pair lacks one."""
        area = Box(0, 0, *self.size)
        for name in views:
            area = area.clipped(self.views[name].box if name in self.views else Box(0, 0, 0, 0))
        return area

    def unseen(self) -> np.ndarray:
        """Returns a mask of the input's pixels that no view can have seen."""
        unseen = np.ones(self.size, bool)
        for view in self.views.values():
            unseen[view.box.grown(view.margin, *self.size).index] = False
        return unseen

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
        **{view.name: view.pixels for view in pair.views},
        "confidence": None if pair.confidence is None else pair.confidence[None],
    }
    arrays = {name: for_storage(pixels) for name, pixels in pictures.items() if pixels is not None}
    arrays["signature"] = signature(pair.whole)
    offsets = save_arrays(path := store.arrays("pairs", key), arrays)[0]
    record = PairRecord(
        status=OK,
        versions=versions,
        zoom=pair.zoom,
        coverage=1 if pair.confidence is None else float((pair.confidence >= CONFIDENT).mean()),
        sensor=pair.input.sensor,
        size=pair.input.size,
        offsets=offsets,
        seal=Seal.of(path),
        views={view.name: ViewRecord(box=view.box, margin=view.margin(pair.input.pixels)) for view in pair.views},
        detail=float(abs(np.diff(pair.input.pixels[1])).mean()),
    )
    store.write("pairs", key, record)


def is_whole(store: Store, key: str, record: PairRecord) -> bool:
    """Whether the pair's arrays are there and undamaged."""
    return record.seal is not None and record.seal.holds(store.arrays("pairs", key), store)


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
    """Frees the small ones that were kept in memory for cropping, and the files of the others, which Windows locks."""
    _mapped.cache_clear()
    _loaded.cache_clear()


@contextmanager
def temporary_store() -> Iterator[Store]:
    """Its pictures are forgotten before it is deleted, since Windows deletes no file that is mapped."""
    with TemporaryDirectory() as folder:
        try:
            yield Store(Path(folder))
        finally:
            forget_pictures()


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
        self.record, self._path = store.get("pairs", key, PairRecord), store.arrays("pairs", key)
        self.input = StoredPicture(self._array("input"), self.record.sensor, keep)
        self.target = StoredPicture(self._array("target"), self.record.sensor, keep)
        self._views = {name: StoredPicture(self._array(name), None) for name in self.record.views}
        self._confidence = self._array("confidence")

    def _array(self, name: str) -> StoredArray:
        """One that the pair lacks fails when it is read."""
        return StoredArray(self._path, self.record.offsets.get(name, -1))

    def signature(self) -> np.ndarray:
        return self._array("signature").load()

    def views(self) -> list[View]:
        stored = self.record.views.items()
        return [view_kind(name)(self._views[name].load().pixels, view.box) for name, view in stored]

    def view_pixels(self, name: str, box: Box, scale: int) -> np.ndarray:
        """Returns what a view shows of a box of the input, which must lie within its own."""
        return self._views[name].crop(box.within(self.record.views[name].box).times(scale), "rgb")

    def small_input(self, side: int, views: Collection[str], scale: int) -> tuple[Picture, list[View]]:
        """Returns at most `side` pixels a side of the input, with these views of all of them."""
        area = self.record.shown_by(views)
        box = area.middle(side, side) if views else area.clipped(Box(0, 0, side, side))
        picture = Picture(self.input.crop(box, "raw" if self.record.sensor else "rgb"), self.record.sensor)
        return picture, [view_kind(name)(self.view_pixels(name, box, scale), box.within(box)) for name in views]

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
