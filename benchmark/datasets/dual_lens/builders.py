"""Pairs that come with a tele view: from stereo pairs, single photographs, or two real lenses."""

import math
import zlib
from pathlib import Path
from typing import Annotated, ClassVar, Literal

import cv2
import numpy as np
from pydantic import Field, PositiveFloat

from benchmark.datasets.captured import whole_blocks
from benchmark.datasets.dataset import PairBuilder, TrainingPairs
from benchmark.datasets.pairs import Pair
from zoomkit.errors import UserError
from zoomkit.imaging import isp
from zoomkit.imaging.alignment.confidence import dense_flow
from zoomkit.imaging.alignment.geometry import Unaligned, Warp, magnify, shift, transform
from zoomkit.imaging.alignment.pair import check_zoom
from zoomkit.imaging.alignment.tele import locate_tele, place_tele
from zoomkit.imaging.degrade import Degradation, degrade
from zoomkit.imaging.files import read_picture
from zoomkit.imaging.picture import Picture
from zoomkit.imaging.resize import resize
from zoomkit.imaging.simulation.camera import Span
from zoomkit.imaging.simulation.optics import through_gaussian
from zoomkit.imaging.simulation.scenes import smooth_field
from zoomkit.settings import Listed, Settings
from zoomkit.tiling import Box


class DualLensSettings(Settings):
    degradations: Listed[Degradation] = ("isotropic",)
    variance: PositiveFloat | None = None  # of the isotropic kernel; by default drawn for each image
    tele_share: Annotated[float, Field(ge=0.2, le=0.9)] = 0.5  # of each side of a stereo pair's second view
    real: Listed[Literal["reduced", "native"]] = ("reduced", "native")
    max_side: Annotated[int, Field(ge=128)] | None = None
    training_pairs: TrainingPairs = 24  # views simulated from photographs are varied until there are this many


class DualLensFromStereo(PairBuilder):
    """The first view is the target and, degraded, the input. The middle of the second is the tele view.

    Given one photograph, the second view is simulated.
    """

    kind = "Stereo"
    first_version_key: ClassVar[str | int] = "bb9ca0e1d92ccfe7ef31"

    degradation: Degradation = "isotropic"
    variance: float | None = None
    tele_share: float = 0.5
    max_side: int | None = None  # larger views are reduced by a whole factor
    view: int = 0  # each has its own kernel and parallax

    def make(self, files: tuple[Path, ...], scale: int) -> Pair:
        views = [_read_rgb(file) for file in files]
        if len({view.shape for view in views}) > 1:
            raise UserError("the two views of a stereo pair differ in size")
        rng = np.random.default_rng([zlib.crc32(np.ascontiguousarray(views[0]).data), self.view])
        factor = math.ceil(max(views[0].shape) / (self.max_side or math.inf)) or 1
        first, *rest = (self._captured(whole_blocks(_reduce(view, factor), scale), rng) for view in views)
        wide = Picture(degrade(first, scale, self.degradation, self.variance, rng))
        second = rest[0] if rest else _second_view(first, rng)
        middle = Box(0, 0, *first.shape[1:]).middle(*(round(side * self.tele_share) for side in first.shape[1:]))
        tele = Picture(np.ascontiguousarray(second[middle.index]))
        try:
            to_tele, zoom = locate_tele(wide, tele)
            placed = place_tele(wide, tele, to_tele, scale, match_colour=False)
        except Unaligned:  # a strong degradation leaves few features, and every degradation must keep every scene
            flow = dense_flow(wide.pixels.mean(axis=0), _reduce(second, scale).mean(axis=0))
            moved = shift(*np.median(flow[middle.over(scale).index[1:]], axis=(0, 1)))
            to_tele, zoom = Warp(shift(-middle.left, -middle.top) @ magnify(scale) @ moved), scale
            placed = place_tele(wide, tele, to_tele, scale, match_colour=False)
        return Pair(wide, Picture(first), zoom, Picture(first), views=(placed,))

    def _captured(self, view: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        return view


class DualLensFromPhotograph(DualLensFromStereo):
    """Both views are simulated from one photograph, which first passes through a lens as it does for a RAW target."""

    kind = "PhotographThroughLens"
    first_version_key = 1

    target_blur: Span

    def _captured(self, view: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        deviation = rng.uniform(*self.target_blur) if isinstance(self.target_blur, tuple) else self.target_blur
        return isp.encode_srgb(through_gaussian(isp.decode_srgb(view), deviation))


class RealDualLens(PairBuilder):
    """A real wide and tele view. They have no target, unless both are reduced and the wide view becomes it."""

    kind = "TwoLenses"
    first_version_key = "bb9ca0e1d92ccfe7ef31"

    reduced: bool
    max_side: int | None = None  # larger views are cropped, which keeps their degradation

    @property
    def has_target(self) -> bool:
        return self.reduced

    def make(self, files: tuple[Path, ...], scale: int) -> Pair:
        wide, tele = (Picture(_read_rgb(file)) for file in files)
        whole, (to_tele, zoom) = tele, locate_tele(wide, tele)
        check_zoom(zoom, scale)
        share = min((self.max_side or math.inf) / max(wide.size), 1)
        centre = transform(np.linalg.inv(to_tele.unbent), np.array(tele.size[::-1]) / 2)[::-1]
        boxes = _around(centre, wide.size, share), _around(np.array(tele.size) / 2, tele.size, share)
        to_tele = to_tele.from_(shift(boxes[0].left, boxes[0].top)).to(shift(-boxes[1].left, -boxes[1].top))
        wide, tele = (Picture(view.pixels[box.index].copy()) for view, box in zip((wide, tele), boxes, strict=True))
        target = None
        if self.reduced:
            target = Picture(whole_blocks(wide.pixels, scale))
            wide, tele = (Picture(_reduce(view.pixels, scale)) for view in (wide, tele))
            to_tele = to_tele.from_(magnify(scale)).to(magnify(1 / scale))
        return Pair(wide, target, zoom, whole, views=(place_tele(wide, tele, to_tele, scale, match_colour=True),))


def _read_rgb(path: Path) -> np.ndarray:
    picture = read_picture(path)
    if picture.sensor and not picture.sensor.colour:
        raise UserError(f"{path} has no colour facts to render it with")
    return isp.render(picture)


def _reduce(image: np.ndarray, factor: int) -> np.ndarray:
    return resize(whole_blocks(image, factor), *(side // factor for side in image.shape[1:])).clip(0, 1)


def _around(centre: np.ndarray, size: tuple[int, int], share: float) -> Box:
    shape = (np.array(size) * share).round().astype(int)
    return Box.at(*np.clip(centre - shape / 2, 0, size - shape).astype(int).tolist(), *shape.tolist())


def _second_view(photo: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The photograph from a little to one side, as if it were a rolling surface with raised islands on it."""
    _, height, width = photo.shape

    surface, islands = (smooth_field((5, 6), (height, width), rng) for _ in range(2))
    disparity = 0.01 * width * (surface + np.tanh(20 * (islands - 0.4)) / 2)
    y, x = np.indices((height, width), np.float32)
    planes = [cv2.remap(plane, x + disparity, y, cv2.INTER_LANCZOS4, borderMode=cv2.BORDER_REFLECT) for plane in photo]
    return np.stack(planes).clip(0, 1)
