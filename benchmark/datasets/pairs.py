"""A prepared pair on disk: 16-bit arrays that are mapped, not loaded, so that a crop reads only itself."""

import hashlib
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import cv2
import numpy as np

from benchmark.store import Result, Store, atomic
from zoomkit.imaging import isp
from zoomkit.imaging.alignment.tele import Tele, parallax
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
    signature: str
    confidence: np.ndarray | None = None  # (H, W) in [0, 1], on the grid of the target's planes
    tele: Tele | None = None


class PairRecord(Result):
    status: str  # "ok", or why there is no pair
    zoom: float | None = None
    coverage: float | None = None
    sensor: Sensor | None = None
    size: tuple[int, int] = (0, 0)  # of the input, in image pixels
    signature: str = ""
    judged: bool = False  # whether it has a confidence map
    has_target: bool = True
    overlap: Box | None = None  # of the input, where there is a tele view
    parallax: int = 0  # how far beyond the overlap the tele view may see, in input pixels
    detail: float = 0  # the input's mean step between neighbours, by which two editions of the data are told apart
    settled: bool = True  # False where a file could not be read, which is tried again

    @property
    def files(self) -> list[str]:
        kept = {"input": True, "target": self.has_target, "confidence": self.judged, "tele": self.overlap}
        return [f"{name}.npy" for name, there in kept.items() if there]

    def reason(self, files: Sequence[Path | str]) -> str:
        """The status with its files named. Records hold no names, since one record serves every copy of a file."""
        return re.sub(r"<file (\d)>", lambda match: str(files[int(match[1])]), self.status)


def signature(picture: Picture) -> str:
    """A 32x32 thumbnail by which a scene is known under another name or encoding.

    It holds ranks, so that a tone curve makes no difference, and a RAW file matches its own JPEG.
    """
    small = np.stack([cv2.resize(plane, (256, 256), interpolation=cv2.INTER_AREA) for plane in picture.pixels])
    rendered = isp.render(Picture(small, picture.sensor)).mean(axis=0)
    grey = cv2.resize(rendered, (32, 32), interpolation=cv2.INTER_AREA).ravel()
    return quantise(np.searchsorted(np.sort(grey), grey) / grey.size, np.uint8).tobytes().hex()


def pixels_digest(pixels: np.ndarray) -> str:
    """The SHA-256 that `save_pixels` would return."""
    return hashlib.sha256(np.ascontiguousarray(quantise(pixels, np.uint16)).data).hexdigest()


def save_pixels(path: Path, pixels: np.ndarray) -> str:
    """Returns their SHA-256."""
    stored = np.ascontiguousarray(quantise(pixels, np.uint16))
    with atomic(path) as scratch, scratch.open("wb") as file:
        # np.save would report a full disk without its error number.
        np.lib.format.write_array_header_1_0(file, np.lib.format.header_data_from_array_1_0(stored))
        file.write(stored.data)
    return hashlib.sha256(stored.data).hexdigest()


def save_pair(store: Store, key: str, pair: Pair, versions: dict[str, str]) -> None:
    folder = store.folder("pairs", key)
    save_pixels(folder / "input.npy", pair.input.pixels)
    if pair.target:
        save_pixels(folder / "target.npy", pair.target.pixels)
    if pair.tele:
        save_pixels(folder / "tele.npy", pair.tele.pixels)
    if pair.confidence is not None:
        save_pixels(folder / "confidence.npy", pair.confidence[None])
    record = PairRecord(
        status=OK,
        versions=versions,
        zoom=pair.zoom,
        coverage=1 if pair.confidence is None else float((pair.confidence >= CONFIDENT).mean()),
        sensor=pair.input.sensor,
        size=pair.input.size,
        signature=pair.signature,
        judged=pair.confidence is not None,
        has_target=pair.target is not None,
        overlap=pair.tele.box if pair.tele else None,
        parallax=parallax(pair.input.pixels, pair.tele) if pair.tele else 0,
        detail=float(abs(np.diff(pair.input.pixels[1])).mean()),
    )
    store.write("pairs", key, record)


@lru_cache(128)  # each holds a file open
def _mapped(path: Path, owner: object) -> np.ndarray:
    """Mapping a file takes longer than cropping it. A new owner maps it afresh."""
    return np.asarray(np.load(path, mmap_mode="r"))


@lru_cache(_SMALL_KEPT)
def _loaded(picture: "StoredPicture") -> np.ndarray | None:
    """None for a picture that is too large to keep."""
    return np.load(picture.path) if picture.path.stat().st_size <= _MOST_SMALL_BYTES else None


def forget_pictures() -> None:
    """Frees the small ones that were kept in memory for cropping."""
    _loaded.cache_clear()


@dataclass(frozen=True, eq=False)
class StoredPicture:
    """A picture in the store. Boxes are in image pixels, and even for RAW."""

    path: Path
    sensor: Sensor | None
    keep_if_small: bool = False  # Worth it where a few small pictures are cropped many times.

    def load(self) -> Picture:
        return Picture(to_unit(np.load(self.path)), self.sensor)

    def crop(self, box: Box, domain: Domain) -> np.ndarray:
        """What loading the whole picture, rendering it if `domain` asks, and then cropping would give."""
        kept = _loaded(self) if self.keep_if_small else None
        stored = _mapped(self.path, self) if kept is None else kept
        if self.sensor is None:
            return to_unit(stored[box.index])
        planes = box.over(2)
        if domain == "raw":
            return to_unit(stored[planes.index])
        outer = planes.grown(isp.REACH // 2, *stored.shape[1:])
        rendered = isp.render(Picture(to_unit(stored[outer.index]), self.sensor))
        return rendered[planes.within(outer).times(2).index]


class StoredPair:
    def __init__(self, store: Store, key: str, among: int | None = None) -> None:
        """`among` is the number of pairs that are cropped in turn."""
        keep = among is not None and 2 * among <= _SMALL_KEPT
        folder = store.folder("pairs", key)
        self.record = store.get("pairs", key, PairRecord)
        self.input = StoredPicture(folder / "input.npy", self.record.sensor, keep)
        self.target = StoredPicture(folder / "target.npy", self.record.sensor, keep)
        self.tele = StoredPicture(folder / "tele.npy", None)
        self._confidence = folder / "confidence.npy"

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
