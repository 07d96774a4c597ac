"""A second simulator, which shares no code with the product's, to judge zic+ by.

It works through files alone: it writes a DNG of each scene, and compares what `zoom` makes of that with the scene.
"""

from pathlib import Path

import numpy as np
import tifffile
from PIL import Image
from scipy import ndimage

_FROM_XYZ = np.array([[3.2406, -1.5372, -0.4986], [-0.9689, 1.8758, 0.0415], [0.0557, -0.2040, 1.0570]])
_SENSITIVITY = np.array([0.45, 1, 0.65])
_FILTERS = np.array([[2, 1], [1, 0]])  # BGGR
_BLACK, _WHITE, _ELECTRONS = 256, 16383, 25000


def light_of(file, most_side=512):
    """The middle of a picture as linear light (H, W, 3), as sharp as a good lens would show it."""
    shown = np.asarray(Image.open(file).convert("RGB")) / 255
    height, width = (min(side, most_side) // 8 * 8 for side in shown.shape[:2])
    shown = shown[(len(shown) - height) // 2 :, (shown.shape[1] - width) // 2 :][:height, :width]
    return blurred(np.where(shown > 0.04045, ((shown + 0.055) / 1.055) ** 2.4, shown / 12.92), 0.5)


def blurred(light, deviation):
    return ndimage.gaussian_filter(light, (deviation, deviation, 0), mode="mirror")


def photograph(light, file, scale, lens, rng):
    """Writes the DNG that a camera would, with a Gaussian lens of `lens` of its own pixels."""
    height, width = (side // scale for side in light.shape[:2])
    gathered = blurred(light, lens * scale).reshape(height, scale, width, scale, 3).mean(axis=(1, 3)) * _SENSITIVITY
    filtered = np.take_along_axis(gathered, np.tile(_FILTERS, (height // 2, width // 2))[..., None], 2)[..., 0]
    signal = rng.normal(rng.poisson(filtered * _ELECTRONS), 6) / _ELECTRONS
    counts = (_BLACK + signal * (_WHITE - _BLACK)).round().clip(0, _WHITE).astype(np.uint16)

    def fractions(values):
        return [part for value in values.ravel() for part in (round(value * 10_000), 10_000)]

    tags = [
        (33421, "H", 2, (2, 2)),
        (33422, "B", 4, _FILTERS.ravel().tolist()),
        (50706, "B", 4, (1, 4, 0, 0)),
        (50714, "H", 1, _BLACK),
        (50717, "H", 1, _WHITE),
        (50721, "2i", 9, fractions(_SENSITIVITY[:, None] * _FROM_XYZ)),
        (50728, "2I", 3, fractions(_SENSITIVITY)),
    ]
    tifffile.imwrite(file, counts, photometric=32803, subfiletype=0, extratags=tags, metadata=None)


def gains_over_bicubic(zoom, scenes, scale, lens, *options):
    """zic+'s gain in dB over bicubic after the ISP, for each of the named scenes. It writes in the working folder."""
    Path("shots").mkdir()
    for number, (name, light) in enumerate(scenes.items()):
        photograph(light, f"shots/{name}.dng", scale, lens, np.random.default_rng(number))
    zoom("shots", "bicubic", "--method=bicubic", "--domain=rgb", f"--scale={scale}", "--format=png")
    zoom("shots", "zic", "--method=zic+", f"--scale={scale}", "--format=png", *options)
    return {name: gain(name, light) for name, light in scenes.items()}


def gain(name, light, columns=slice(None)):
    shown = 255 * np.where(light > 0.0031308, 1.055 * light ** (1 / 2.4) - 0.055, 12.92 * light)
    bicubic, zic = (
        np.square(np.asarray(Image.open(f"{folder}/{name}.png")) - shown.round())[:, columns].mean()
        for folder in ("bicubic", "zic")
    )
    return 10 * np.log10(bicubic / zic)
