"""Pairs simulated from single pictures: the built-in photographs, or a folder of the user's."""

import zlib
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from pydantic import AfterValidator, Field

from benchmark.datasets.cameras import camera_name, known_camera, load_camera
from benchmark.datasets.dataset import PairBuilder, Split, TrainingPairs
from benchmark.datasets.pairs import Pair
from zoomkit.errors import UserError
from zoomkit.imaging import isp
from zoomkit.imaging.files import is_raw, read_picture
from zoomkit.imaging.picture import Picture
from zoomkit.imaging.resize import resize
from zoomkit.imaging.simulation.camera import Camera
from zoomkit.imaging.simulation.capture import simulate_pair
from zoomkit.settings import Listed, Settings
from zoomkit.tiling import Box

_SMALLEST_VIEW = 400  # leaves a 48-pixel patch at x8
Cameras = Listed[Annotated[str, AfterValidator(known_camera)]]


class Simulation(Settings):
    sensors: Cameras = ("compact",)
    training_sensors: Cameras | None = None  # For training and validation, if the tested ones are to stay unseen.
    camera: dict[str, Any] = {}  # Changes to the fields of `sensors`.
    max_side: Annotated[int, Field(ge=64)] | None = None  # larger scenes are cropped
    training_pairs: TrainingPairs = 80  # training scenes are varied until there are this many

    def cameras(self, split: Split) -> dict[str, Camera]:
        """By name."""
        is_apart = self.training_sensors is not None and split != "test"
        references = self.training_sensors if self.training_sensors and is_apart else self.sensors
        cameras = {camera_name(name): load_camera(name, None if is_apart else self.camera) for name in references}
        if len(cameras) < len(references):
            raise UserError(f"two of the cameras {', '.join(references)} have one name: rename a file.")
        return cameras


def camera_for(photograph: Path, camera: Camera) -> Camera:
    """A RAW file has been through a real lens, so it needs none to become a target."""
    return camera.but(target_blur=0) if is_raw(photograph) else camera


def target_lens(cameras: Iterable[Camera]) -> str:
    """The deviation or the range of deviations of these cameras' `target_blur`, or nothing if they have none."""
    blurs = sorted({end for camera in cameras for end in np.ravel(camera.target_blur)} - {0})
    return " to ".join(dict.fromkeys(f"{blur:g}" for blur in blurs[:1] + blurs[-1:]))


def lens_notes(lens: str) -> list[str]:
    return [f"photographs made into targets through a Gaussian lens of {lens} pixels"] if lens else []


class Simulated(PairBuilder):
    """View 0 is the scene as it is. Later views, for training, are turned, and photographs recoloured."""

    kind = "Simulated"
    first_version_key = "7a0dbedc53a83c8f6bce"

    camera: Camera
    max_side: int | None
    view: int

    def make(self, files: tuple[Path, ...], scale: int) -> Pair:
        whole = read_picture(files[0])
        if min(whole.size) < 16 * scale:
            raise UserError(f"{files[0]} is under {16 * scale} pixels a side, too small for x{scale}: remove it.")
        rng = np.random.default_rng([zlib.crc32(np.ascontiguousarray(whole.pixels).data), self.view])
        picture = self._crop(whole, rng)
        if picture.sensor:
            camera = self.camera.but(sensor=picture.sensor)
            scene = isp.camera_rgb(picture)
        else:
            camera = self.camera
            scene = isp.unrender(_vary(picture.pixels, rng) if self.view else picture.pixels, camera.sensor)
        if self.view & 1:
            scene = scene[:, :, ::-1]
        if self.view & 2:
            scene = scene[:, ::-1]
        low, high = simulate_pair(np.ascontiguousarray(scene), camera, scale, rng)
        return Pair(low, high, zoom=scale, whole=whole)

    def _crop(self, picture: Picture, rng: np.random.Generator) -> Picture:
        if self.max_side is None:
            return picture
        side = self.max_side // picture.cell
        spare = np.maximum(np.array(picture.pixels.shape[1:]) - side, 0)
        top, left = rng.integers(spare + 1) if self.view else spare // 2
        return Picture(picture.pixels[Box.at(top, left, side, side).index], picture.sensor)


def _vary(photo: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Another size, colour and brightness, so that a few photographs go further."""
    shrink = rng.uniform(np.clip(_SMALLEST_VIEW / min(photo.shape[1:]), 0.4, 1), 1)
    photo = resize(photo, *(round(side * shrink) for side in photo.shape[1:])).clip(0, 1)
    tint = rng.uniform(0.7, 1, (3, 1, 1)) * rng.uniform(0.9, 1.2)
    return (photo[rng.permutation(3)] ** rng.uniform(0.7, 1.3) * tint).clip(0, 1).astype(np.float32)
