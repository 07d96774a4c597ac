"""Small made-up data for any method, which needs no store and is the same on every call and every machine."""

from typing import Any

import numpy as np
import torch

from methods.facts import Contract, PartSpec
from methods.interface import Batch, Input
from zoomkit.imaging import bayer
from zoomkit.imaging.picture import Picture, Sensor
from zoomkit.imaging.views import View, view_kind
from zoomkit.settings import CELL_SIDE, Domain
from zoomkit.tiling import Box

_WAVES = 12
_SENSOR = Sensor(
    cfa="RGGB",
    black=(64, 64, 64, 64),
    white=1023,
    white_balance=(2, 1, 1.5),
    matrix=((1.6, -0.4, -0.2), (-0.2, 1.5, -0.3), (0, -0.5, 1.5)),
)


def example_batch(spec: PartSpec, batch: int, patch: int) -> Batch:
    """Returns training crops as this part takes them, with inputs of `patch` image pixels a side."""
    scenes, crop = _scenes(batch, patch * spec.scale), Box(0, 0, patch, patch)
    low = np.stack([_captured(_reduced(scene, spec.scale), spec.domain_in) for scene in scenes])
    high = np.stack([_captured(scene, spec.domain_out) for scene in scenes])
    step = CELL_SIDE[spec.domain_out]
    confidence = (3 * scenes[:, :1, ::step, ::step] - 0.6).clip(0, 1)
    fields: dict[str, Any] = {}
    for name, extent in spec.views.items():
        box = crop if extent == "whole" else view_kind(name).middle_of(crop, spec.scale)
        fields |= view_kind(name).as_fields(torch.tensor(scenes[box.times(spec.scale).index]), box)
    sensors = (_SENSOR,) * batch if spec.domain_in == "raw" else ()
    given = Input(torch.tensor(low), spec.domain_in, sensors, **fields)
    return Batch(given, torch.tensor(high), torch.tensor(confidence))


def example_input(contract: Contract, scale: int, data: Domain, side: int) -> tuple[Picture, list[View]]:
    """Returns an input of `side` image pixels a side, with the views that `methods.inference.zoom` needs for it."""
    (scene,), side_of_views = _scenes(1, side * scale), max(side // 2, 32)
    picture = Picture(_captured(_reduced(scene, scale), data), _SENSOR if data == "raw" else None)
    box = Box(0, 0, side, side).middle(side_of_views, side_of_views)
    return picture, [view_kind(name)(scene[box.times(scale).index].copy(), box) for name in contract.views]


def _scenes(count: int, side: int) -> np.ndarray:
    """Returns sRGB (count, 3, side, side). As in photographs, finer waves are fainter, and colours go together."""
    rng = np.random.default_rng(0)
    wavelengths = np.geomspace(200, 5, _WAVES)[:, None] * rng.uniform(0.7, 1.4, (2, count, 1, _WAVES, 1))
    rows, columns = np.sin(2 * np.pi * (np.arange(side) / wavelengths + rng.random(wavelengths.shape)))
    strengths = np.geomspace(0.9, 0.2, _WAVES)[:, None] * rng.uniform(0, 1, (count, 3, _WAVES, 1))
    waves = (strengths * rows).swapaxes(2, 3) @ columns
    return (0.5 + 0.45 * np.tanh(1.5 * waves)).astype(np.float32)


def _reduced(scene: np.ndarray, scale: int) -> np.ndarray:
    side = scene.shape[1] // scale
    return scene.reshape(3, side, scale, side, scale).mean(axis=(2, 4))


def _captured(scene: np.ndarray, domain: Domain) -> np.ndarray:
    if domain == "rgb":
        return scene
    return bayer.pack(bayer.sample(scene**2)) / np.array(_SENSOR.plane_gains, np.float32)[:, None, None]
