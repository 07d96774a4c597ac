"""Resampling and the simulator, against scenes whose values are known everywhere."""

import numpy as np
import pytest
import torch
from helpers import CAMERAS
from PIL import Image

from zoomkit.imaging import bayer
from zoomkit.imaging.resize import reduce_bayer, resize
from zoomkit.imaging.simulation.capture import simulate_pair
from zoomkit.nets.rendering import bilinear_demosaic
from zoomkit.nets.resample import Bicubic
from zoomkit.tiling import tiles

SCALES = [2, 3, 4, 8]


def ramp(side, seed):
    """One tilted plane for each colour, sampled at the centres of side x side pixels."""
    slopes = np.random.default_rng(seed).uniform(0.1, 0.4, (2, 3, 1, 1))
    centres = (np.arange(side) + 0.5) / side
    return (0.1 + slopes[0] * centres[:, None] + slopes[1] * centres).astype(np.float32)


def planes(rgb):
    return bayer.pack(bayer.sample(rgb))


@pytest.mark.parametrize("scale", SCALES)
def test_bayer_resampling_keeps_every_plane_in_place(scale):
    low, high = planes(ramp(24, scale)), planes(ramp(24 * scale, scale))
    enlarged = Bicubic("raw", scale)(torch.from_numpy(low)[None])[0].numpy()
    inner = slice(2 * scale, -2 * scale)
    assert abs(enlarged - high)[:, inner, inner].max() < 1e-6
    assert abs(reduce_bayer(high, scale) - low)[:, 3:-3, 3:-3].max() < 1e-6
    assert abs(resize(low, *high.shape[1:]) - high)[:, inner, inner].max() > 1e-3  # as ordinary images


@pytest.mark.parametrize("scale", SCALES)
def test_rgb_enlargement_agrees_with_pillow_and_resize(scale):
    image = np.random.default_rng(scale).random((3, 11, 14), np.float32)
    ours = Bicubic("rgb", scale)(torch.from_numpy(image)[None])[0].numpy()
    theirs = np.asarray(Image.fromarray(image[0]).resize((14 * scale, 11 * scale), Image.Resampling.BICUBIC))
    assert abs(ours[0] - theirs)[2 * scale : -2 * scale, 2 * scale : -2 * scale].max() < 1e-5
    assert abs(ours - resize(image, 11 * scale, 14 * scale)).max() < 1e-5


def test_reduction_is_matlabs():
    row = np.zeros((1, 1, 32))
    row[..., 12] = 1
    assert resize(row, 1, 8)[0, 0, 1:5] == pytest.approx([-0.010986, 0.097412, 0.181885, -0.018311], abs=1e-6)


def test_packing_and_transposing():
    mosaic = np.random.default_rng(0).random((6, 10))
    assert (bayer.unpack(bayer.pack(mosaic)) == mosaic).all()
    assert (bayer.transpose(bayer.pack(mosaic)) == bayer.pack(mosaic.T)).all()


def test_bilinear_demosaic_restores_a_ramp():
    rgb = ramp(16, 0)
    restored = bilinear_demosaic(torch.from_numpy(planes(rgb))[None])[0].numpy()
    assert abs(restored - rgb)[:, 1:-1, 1:-1].max() < 1e-6


@pytest.mark.parametrize("name", CAMERAS)
@pytest.mark.parametrize("scale", SCALES)
def test_simulated_pairs_are_aligned(name, scale):
    camera = CAMERAS[name].but(shot_noise=0, read_noise=0)
    low, high = simulate_pair(ramp(32 * scale, 0), camera, scale, np.random.default_rng(0))
    assert abs(high.pixels - planes(ramp(32 * scale, 0)))[:, 2:-2, 2:-2].max() < 1e-6
    assert abs(low.pixels - planes(ramp(32, 0)))[:, 3:-3, 3:-3].max() < 0.6 / (camera.sensor.white - 512) + 1e-5


@pytest.mark.parametrize("name", CAMERAS)
@pytest.mark.parametrize("level", [0.02, 0.5])
def test_noise_has_the_stated_variance(name, level):
    camera = CAMERAS[name]
    low, _ = simulate_pair(np.full((3, 400, 400), level, np.float32), camera, 2, np.random.default_rng(0))
    assert low.pixels.mean() == pytest.approx(level, rel=0.01)
    assert low.pixels.var() == pytest.approx(camera.shot_noise * level + camera.read_noise**2, rel=0.05)


def test_corners_are_softer_than_the_centre():
    stripes = np.tile(0.5 + 0.3 * np.sin(np.arange(512) * np.pi / 8, dtype=np.float32), (3, 512, 1))
    low, _ = simulate_pair(stripes, CAMERAS["compact"], 4, np.random.default_rng(0))
    assert low.pixels[0, 2:10, 2:10].std() < 0.8 * low.pixels[0, 28:36, 28:36].std()


@pytest.mark.parametrize("seed", range(20))
def test_tiles_cover_an_image_once(seed):
    height, width, size, halo = np.random.default_rng(seed).integers(1, 40, 4)
    covered = np.zeros((height, width))
    for core, outer in tiles(height, width, size, halo):
        covered[outer.index][core.within(outer).index] += 1
    assert (covered == 1).all()
