"""What a shorter lens would have recorded of a scene."""

import numpy as np

from zoomkit.imaging import bayer
from zoomkit.imaging.picture import Picture
from zoomkit.imaging.raw import develop
from zoomkit.imaging.simulation.camera import Camera
from zoomkit.imaging.simulation.optics import through_gaussian, through_lens
from zoomkit.imaging.simulation.scenes import with_depth_of_field, with_motion


def simulate_pair(scene: np.ndarray, camera: Camera, scale: int, rng: np.random.Generator) -> tuple[Picture, Picture]:
    """(input, target) from linear camera RGB (3, H, W). The target is an RGGB mosaic of the scene's size.

    Depth of field, motion, haze, exposure and the light's colour belong to the scene, so both views have them.
    The target then passes through its own lens, and every other fault is the input's.
    """
    sensor = camera.sensor
    height, width = (side // (2 * scale) * 2 * scale for side in scene.shape[1:])
    scene = scene[:, :height, :width]
    if radius := camera.draw("scene_defocus", rng):
        scene = with_depth_of_field(scene, radius, rng)
    if length := camera.draw("scene_motion", rng):
        scene = with_motion(scene, length, rng)
    if haze := camera.draw("haze", rng):
        scene = (1 - haze) * scene + haze * scene.mean(axis=(1, 2), keepdims=True)
    if camera.exposure or camera.white_balance_error:
        stops = np.array([camera.draw("white_balance_error", rng), 0, camera.draw("white_balance_error", rng)])
        scene = scene * (2 ** (stops + camera.draw("exposure", rng))).astype(np.float32)[:, None, None]
    light = np.stack([_collect(plane, scale) for plane in through_lens(scene, camera, scale, rng)]).clip(0)
    imbalance = camera.draw("green_imbalance", rng)
    light[1, ::2] *= 1 + imbalance / 2
    light[1, 1::2] *= 1 - imbalance / 2
    # Lay the filters so that the first red one is on the scene's corner, where `develop` starts.
    top, left = bayer.red_corner(sensor.cfa)
    signal = bayer.sample(np.pad(light, ((0, 0), (top, 0), (left, 0))), sensor.cfa)
    shot_noise, read_noise, row_noise = camera.draw_noise(rng)
    if shot_noise:
        signal = rng.poisson(signal / shot_noise) * shot_noise
    signal = signal + rng.normal(0, read_noise, signal.shape)
    if row_noise:
        signal += rng.normal(0, row_noise, (len(signal), 1))
    for (row, column), black in zip(bayer.CELL, sensor.black, strict=True):
        signal[row::2, column::2] = black + signal[row::2, column::2] * (sensor.white - black)
    counts = signal.round().clip(0, sensor.white)
    target = through_gaussian(scene, camera.draw("target_blur", rng))
    return develop(counts, sensor), Picture(bayer.pack(bayer.sample(target)).clip(0, 1), sensor)


def _collect(plane: np.ndarray, scale: int) -> np.ndarray:
    """Each sensor pixel gathers the light on its whole area."""
    return plane.reshape(plane.shape[0] // scale, scale, -1, scale).mean(axis=(1, 3))
