"""Depth of field and motion, which leave a part of a scene soft through any lens. Scenes are linear (3, H, W)."""

import math

import cv2
import numpy as np

from zoomkit.imaging.simulation.optics import blended

_RADII = 7
_FEATURE = 110  # About this many pixels lie between the hills of a random field.


def smooth_field(cells: tuple[int, int], size: tuple[int, ...], rng: np.random.Generator) -> np.ndarray:
    """Values of about -1 to 1 that roll over a picture of this size, from one random value for each of the cells."""
    return cv2.resize(rng.uniform(-1, 1, cells).astype(np.float32), size[::-1], interpolation=cv2.INTER_CUBIC)


def with_depth_of_field(scene: np.ndarray, radius: float, rng: np.random.Generator) -> np.ndarray:
    """The scene as a rolling surface with things standing before it, of which some part, or none, is in focus."""
    depth = (_field(scene, rng) + _region(scene, rng) + rng.uniform(-0.8, 0.6)).clip(rng.uniform(0, 0.2), 1)
    # The radii are closer near the focus, where a blend of two would be least like the blur between them.
    radii = radius * np.linspace(0, 1, _RADII) ** 2
    return blended((_convolved(scene, _disc(own)) for own in radii), (_RADII - 1) * np.sqrt(depth))


def with_motion(scene: np.ndarray, length: float, rng: np.random.Generator) -> np.ndarray:
    """The scene with a part of it smeared along one straight line."""
    angle = rng.uniform(0, np.pi)
    down, across = _offsets(length / 2)
    along, aside = across * math.cos(angle) + down * math.sin(angle), down * math.cos(angle) - across * math.sin(angle)
    line = (length / 2 + 0.5 - abs(along)).clip(0, 1) * (1 - abs(aside)).clip(0)
    return blended((scene, _convolved(scene, line)), _region(scene, rng))


def _field(scene: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    rows, columns = (side // _FEATURE + 1 for side in scene.shape[1:])
    return smooth_field((rows, columns), scene.shape[1:], rng)


def _region(scene: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """1 inside a few islands and 0 around them. They cover a quarter of a scene on average."""
    return (1 + np.tanh(30 * (_field(scene, rng) - 0.4))) / 2


def _offsets(reach: float) -> np.ndarray:
    """(2, side, side): how far down and across each tap of a kernel lies from its middle."""
    middle = math.ceil(reach) + 1
    return np.indices((2 * middle + 1,) * 2) - middle


def _disc(radius: float) -> np.ndarray:
    return (radius + 1 - np.hypot(*_offsets(radius))).clip(0, 1) ** 2


def _convolved(scene: np.ndarray, kernel: np.ndarray) -> np.ndarray:
    return np.stack([cv2.filter2D(plane, -1, kernel / kernel.sum()) for plane in scene])
