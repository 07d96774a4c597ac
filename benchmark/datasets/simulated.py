"""Pairs simulated from single pictures: the built-in photographs, or a folder of the user's."""

import math
import zlib
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated

import numpy as np
from pydantic import Field

from benchmark.datasets.dataset import Dataset, PairBuilder, Source, Split, TrainingPairs
from benchmark.datasets.pairs import Pair
from zoomkit.errors import UserError
from zoomkit.imaging import isp
from zoomkit.imaging.files import read_picture
from zoomkit.imaging.picture import Picture
from zoomkit.imaging.resize import resize
from zoomkit.imaging.simulate import CAMERAS, Camera, simulate_pair
from zoomkit.settings import Listed, Settings, one_of
from zoomkit.tiling import Box

_SMALLEST_VIEW = 400  # leaves a 48-pixel patch at x8


class Simulation(Settings):
    sensors: Listed[Annotated[str, one_of("sensor", CAMERAS)]] = ("compact",)
    max_side: Annotated[int, Field(ge=64)] | None = None  # larger scenes are cropped
    training_pairs: TrainingPairs = 80  # training scenes are varied until there are this many


class Simulated(PairBuilder):
    """View 0 is the scene as it is. Later views, for training, are turned, and photographs recoloured."""

    kind = "Simulated"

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
        return Pair(low, high, zoom=scale, whole=whole, is_first_view=not self.view)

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


def simulated_dataset(
    name: str,
    files: Mapping[str, Path],
    splits: Mapping[str, Split],
    split_origin: str,
    simulation: Simulation,
    scales: Sequence[int],
    wholes: Mapping[str, str] | None = None,
) -> Dataset:
    """`files` are by name, and `wholes` has the scene of each name that is a sub-image."""
    scenes = {own: (wholes or {}).get(own, own) for own in sorted(files)}
    views = math.ceil(simulation.training_pairs / max(sum(splits[scene] == "train" for scene in scenes.values()), 1))
    sources = [
        Source(
            name=own + (f"@{sensor}" if len(simulation.sensors) > 1 else "") + (f"~{view}" if view else ""),
            scene=scene,
            sensor=sensor,
            split=splits[scene],
            scale=scale,
            files=(files[own],),
            builder=Simulated(camera=CAMERAS[sensor], max_side=simulation.max_side, view=view),
        )
        for scale in scales
        for sensor in simulation.sensors
        for own, scene in scenes.items()
        for view in range(views if splits[scene] == "train" else 1)
    ]
    *others, last = simulation.sensors
    cameras = f"{', '.join(others)} and {last} camera models" if others else f"{last} camera model"
    notes = [f"inputs simulated with the {cameras}"]
    if simulation.max_side:
        notes.append(f"scenes cropped to at most {simulation.max_side} pixels a side")
    return Dataset(name, "single pictures", "raw", True, split_origin, sources, notes)
