"""Wide and tele views of one scene, related by a known map. Drawn without the project's own resampling."""

import numpy as np
from helpers import rationals, texture, write_dng
from scipy.ndimage import gaussian_filter, map_coordinates

from zoomkit.imaging import bayer


class Scene:
    """A flat scene, drawn `fine` times more finely than the wide view's pixels."""

    def __init__(self, seed, size=(240, 320), fine=4):
        self.size, self.fine = size, fine
        self.pixels = texture(seed, size[0] * fine // 2, size[1] * fine // 2).transpose(2, 0, 1) / 255

    def view(self, to_wide=lambda x, y: (x, y), zoom=1, size=None):
        """Linear RGB (3, H, W). `to_wide` maps this view's pixels to the wide view's."""
        rows, columns = np.indices(size or self.size)
        x, y = to_wide(columns, rows)
        at = (np.array([y, x]) + 0.5) * self.fine / 2 - 0.5
        soft = (gaussian_filter(plane**2.2, 0.3 * self.fine / zoom) for plane in self.pixels)
        return np.stack([map_coordinates(plane, at, order=3, mode="reflect") for plane in soft]).clip(0, 1)


def zoomed(zoom, size, offset=(0, 0), turn=0.0, tilt=0.0, barrel=0.0):
    """A tele view's map to the wide view: off-centre, turned, tilted and distorted."""
    centre = (np.array(size[::-1]) - 1) / 2

    def to_wide(x, y):
        x, y = x - centre[0], y - centre[1]
        stretch = (1 + barrel * (x * x + y * y) / (centre @ centre)) / (1 + tilt * x / centre[0]) / zoom
        cos, sin = np.cos(turn) * stretch, np.sin(turn) * stretch
        return cos * x - sin * y + centre[0] + offset[0], sin * x + cos * y + centre[1] + offset[1]

    return to_wide


def write_shot(path, scene, focal_length, widest, cfa="RGGB", exif=True, camera="Test"):
    zoom = focal_length / widest
    counts = 512 + bayer.sample(scene.view(zoomed(zoom, scene.size), zoom), cfa) * (16383 - 512)
    tags = [(272, "s", 0, camera), *[(37386, "2I", 1, rationals([focal_length]))] * exif]
    return write_dng(path, counts.round(), cfa, black=(512,) * 4, tags=tags)
