"""The harness's padding and tiling, with methods that misbehave in known ways."""

import numpy as np
import pytest
import torch
from torch.nn import functional as F

from methods.bicubic.facts import Bicubic
from methods.facts import Contract
from methods.inference import zoom
from methods.interface import Zoomer
from zoomkit.errors import WrongRange
from zoomkit.imaging.picture import Picture

PICTURE = Picture(np.random.default_rng(0).random((3, 200, 187), np.float32))
DOUBLED = PICTURE.pixels.repeat(2, axis=1).repeat(2, axis=2)


def run(predict, tile=256, picture=PICTURE, **contract):
    zoomer = Zoomer(Bicubic(), 2, {})
    zoomer.predict = lambda tile, state: predict(tile.pixels)
    zoomed = zoom(zoomer, Contract("rgb", "rgb", **{"halo": 3} | contract), picture, tile)
    return zoomed.picture.pixels, zoomed.tile


def double(pixels):
    return F.interpolate(pixels, scale_factor=2)


@pytest.mark.parametrize("tiling", ["exact", "blended"])
def test_sizes_are_padded_to_the_multiple_and_back(tiling):
    def fussy(pixels):
        assert pixels.shape[2] % 16 == pixels.shape[3] % 16 == 0
        return double(pixels)

    assert abs(run(fussy, tile=50, multiple=16, tiling=tiling)[0] - DOUBLED).max() < 1e-6


@pytest.mark.parametrize(("tile", "halo"), [(64, 0), (50, 20), (24, 60), (96, 12)])
def test_blended_tiles_add_up_however_far_they_overlap(tile, halo):
    assert abs(run(double, tile=tile, halo=halo, tiling="blended")[0] - DOUBLED).max() < 1e-6


def test_tiles_shrink_when_memory_runs_out():
    def hungry(pixels):
        if max(pixels.shape[2:]) > 64:
            raise torch.OutOfMemoryError
        return double(pixels)

    output, tile = run(hungry)
    assert tile == 32
    assert (output == DOUBLED).all()


def test_a_method_that_writes_to_its_input_harms_nothing():
    assert abs(run(lambda pixels: double(pixels.mul_(255)) / 255, tile=40)[0] - DOUBLED).max() < 1e-6


def test_bad_output_is_never_scored():
    with pytest.raises(ArithmeticError):
        run(lambda pixels: double(pixels) * torch.nan)
    with pytest.raises(ValueError, match="shape"):
        run(lambda pixels: pixels)


def ramp(darkest, brightest):
    return Picture(np.tile(np.linspace(darkest, brightest, 64, dtype=np.float32), (3, 64, 1)))


@pytest.mark.parametrize(("darkest", "brightest", "offset"), [(0.88, 1, 0), (0.88, 1, -0.05), (0, 0.001, 0.05)])
def test_a_poor_output_of_a_white_or_black_picture_is_not_taken_for_another_scale(darkest, brightest, offset):
    def poor(pixels):
        output = double(pixels) + offset
        output[..., 0, 1] += output[..., 0, 0] + 0.3  # It rings, and keeps the mean.
        output[..., 0, 0] = -0.3
        return output

    assert run(poor, picture=ramp(darkest, brightest))[0].min() == 0


@pytest.mark.parametrize("darkest", [0, 0.35])
def test_an_output_from_minus_one_to_one_is_refused(darkest):
    with pytest.raises(WrongRange, match="-1 to 1"):
        run(lambda pixels: 2 * double(pixels) - 1, picture=ramp(darkest, 1))


def test_what_rings_at_the_edge_of_a_blended_tile_is_left_out():
    def ringing(pixels):
        output = double(pixels)
        output[..., :4, :] = output[..., -4:, :] = output[..., :4] = output[..., -4:] = 1
        return output

    assert abs(run(ringing, tile=40, halo=6, tiling="blended")[0] - DOUBLED)[:, 4:-4, 4:-4].max() < 1e-6
