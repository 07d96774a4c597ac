"""A camera simulator: what a shorter lens would have recorded of a scene."""

import cv2
import numpy as np

from zoomkit.imaging import bayer
from zoomkit.imaging.picture import Picture, Sensor
from zoomkit.imaging.raw import develop
from zoomkit.settings import Settings

_BLUR_LEVELS = 5


class Camera(Settings):
    """A lens and a sensor. Blur is a Gaussian's deviation in sensor pixels; noise is on a scale of 0 to 1."""

    sensor: Sensor
    centre_blur: float
    corner_blur: float
    shot_noise: float  # variance per unit of signal
    read_noise: float  # deviation in the dark


# Plausible values for each class of camera, not measurements of any model.
CAMERAS = {
    "dslr": Camera(
        sensor=Sensor(
            cfa="RGGB",
            black=(512, 512, 512, 512),
            white=16383,
            white_balance=(2.2, 1, 1.5),
            matrix=((1.75, -0.70, -0.05), (-0.20, 1.60, -0.40), (0.02, -0.52, 1.50)),
        ),
        centre_blur=0.25,
        corner_blur=0.45,
        shot_noise=2e-5,
        read_noise=2e-4,
    ),
    "compact": Camera(
        sensor=Sensor(
            cfa="GRBG",
            black=(128, 128, 128, 128),
            white=4095,
            white_balance=(1.8, 1, 1.7),
            matrix=((1.55, -0.42, -0.13), (-0.24, 1.48, -0.24), (-0.02, -0.46, 1.48)),
        ),
        centre_blur=0.45,
        corner_blur=0.75,
        shot_noise=6e-5,
        read_noise=5e-4,
    ),
    "phone": Camera(
        sensor=Sensor(
            cfa="BGGR",
            black=(64, 64, 64, 64),
            white=1023,
            white_balance=(1.6, 1, 2.1),
            matrix=((1.40, -0.22, -0.18), (-0.22, 1.52, -0.30), (-0.04, -0.60, 1.64)),
        ),
        centre_blur=0.7,
        corner_blur=1.1,
        shot_noise=2e-4,
        read_noise=1.2e-3,
    ),
}


def simulate_pair(scene: np.ndarray, camera: Camera, scale: int, rng: np.random.Generator) -> tuple[Picture, Picture]:
    """(input, target) from linear camera RGB (3, H, W). The target is the scene's own RGGB mosaic."""
    sensor = camera.sensor
    height, width = (side // (2 * scale) * 2 * scale for side in scene.shape[1:])
    scene = scene[:, :height, :width]
    light = np.stack([_collect(_blur(plane, camera, scale), scale) for plane in scene]).clip(0)
    # Lay the filters so that the first red one is on the scene's corner, where `develop` starts.
    top, left = bayer.red_corner(sensor.cfa)
    signal = bayer.sample(np.pad(light, ((0, 0), (top, 0), (left, 0))), sensor.cfa)
    if camera.shot_noise:
        signal = rng.poisson(signal / camera.shot_noise) * camera.shot_noise
    signal = signal + rng.normal(0, camera.read_noise, signal.shape)
    for (row, column), black in zip(bayer.CELL, sensor.black, strict=True):
        signal[row::2, column::2] = black + signal[row::2, column::2] * (sensor.white - black)
    counts = signal.round().clip(0, sensor.white)
    return develop(counts, sensor), Picture(bayer.pack(bayer.sample(scene)).clip(0, 1), sensor)


def _blur(plane: np.ndarray, camera: Camera, scale: int) -> np.ndarray:
    """Blur that grows with the squared distance from the centre, blended from a few uniform blurs."""
    rows, columns = (np.arange(side, dtype=np.float32) - (side - 1) / 2 for side in plane.shape)
    level = rows[:, None] ** 2 + columns**2
    level *= (_BLUR_LEVELS - 1) / level.max()
    blurred = np.zeros_like(plane)
    for index, sigma in enumerate(np.linspace(camera.centre_blur, camera.corner_blur, _BLUR_LEVELS)):
        blurred += (1 - abs(level - index)).clip(0) * cv2.GaussianBlur(plane, (0, 0), sigma * scale)
    return blurred


def _collect(plane: np.ndarray, scale: int) -> np.ndarray:
    """Each sensor pixel gathers the light on its whole area."""
    return plane.reshape(plane.shape[0] // scale, scale, -1, scale).mean(axis=(1, 3))
