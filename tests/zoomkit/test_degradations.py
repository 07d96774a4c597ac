"""The steps of the degradations, against BasicSR, OpenCV and closed forms."""

import cv2
import numpy as np
import pytest
import torch
from helpers import photo
from scipy import ndimage, stats

from benchmark.datasets.degrading.degradations import CHALLENGE_KERNELS, load_degradation
from methods.degrading import degrade
from zoomkit.degradations import bsrgan, kernels, real_esrgan
from zoomkit.degradations.jpeg import imitated_jpeg, through_libjpeg
from zoomkit.degradations.operations import filtered, sharpened

IMAGE = torch.tensor(photo()[None, :, 100:170, 200:291].copy())
NOISELESS = {"name": "ntire-raw", "kernels": "gaussian", "profile_noise_prob": 0}
NOISELESS |= {"shot_sigma_range": 0, "read_sigma_range": 0}


def generators(count):
    return np.random.default_rng(0).spawn(count)


def test_every_kernel_family_equals_basicsrs(basicsr):
    from basicsr.data import degradations as theirs

    for rng in generators(20):
        side, (x, y), angle = 2 * int(rng.integers(3, 11)) + 1, rng.uniform(0.2, 3, 2), rng.uniform(-np.pi, np.pi)
        beta, cutoff = rng.uniform(0.5, 4), rng.uniform(np.pi / 5, np.pi)
        pairs = [(kernels.sinc(side, cutoff), theirs.circular_lowpass_kernel(cutoff, side))]
        for is_round in (True, False):
            own, given, shape = (side, x, x if is_round else y, angle), (side, x, y, angle), {"isotropic": is_round}
            pairs += [
                (kernels.gaussian(*own), theirs.bivariate_Gaussian(*given, **shape)),
                (kernels.gaussian(*own, beta), theirs.bivariate_generalized_Gaussian(*given, beta, **shape)),
                (kernels.plateau(*own, beta), theirs.bivariate_plateau(*given, beta, **shape)),
            ]
        for mine, expected in pairs:
            np.testing.assert_allclose(mine, expected, atol=1e-12)


def test_kernels_are_drawn_as_basicsr_draws_them(basicsr):
    from basicsr.data.degradations import random_mixed_kernels

    from zoomkit.seeds import seeded

    recipe = load_degradation({"name": "real-esrgan", "sinc_prob": 0, "kernel_prob": [1] * 6})
    given = recipe.kernel_list, recipe.kernel_prob, 11, recipe.blur_sigma, recipe.blur_sigma, (-np.pi, np.pi)
    with seeded(0):
        theirs = [random_mixed_kernels(*given, recipe.betag_range, recipe.betap_range) for _ in range(1000)]
    mine = [real_esrgan.draw_kernel(recipe, (11, 11), rng) for rng in generators(1000)]
    for tap in ((5, 5), (4, 6), (5, 1)):
        assert stats.ks_2samp(*([round(kernel[tap], 9) for kernel in each] for each in (mine, theirs))).pvalue > 0.01


@pytest.mark.parametrize("size", [(70, 91), (5, 3), (1, 4)])
def test_filtering_is_a_correlation_with_reflected_edges(size):
    image, rng = IMAGE[..., : size[0], : size[1]], np.random.default_rng(0)
    own = [rng.random((side, side)) / side**2 for side in (21, 7)]
    for found, kernel in zip(filtered(image.repeat(2, 1, 1, 1), own), own, strict=True):
        np.testing.assert_allclose(found, ndimage.correlate(image[0], kernel[None], mode="mirror"), atol=1e-5)


def test_sharpening_and_jpeg_equal_basicsrs(basicsr):
    from basicsr.utils import DiffJPEG, USMSharp

    assert (sharpened(IMAGE) - USMSharp()(IMAGE)).abs().max() < 1e-3 < (sharpened(IMAGE) - IMAGE).abs().mean()
    for quality in (30.5, 50.0, 94.2):
        theirs = DiffJPEG(differentiable=False)(IMAGE, quality).detach()
        # A coefficient that lies on a half may round either way.
        assert (imitated_jpeg(IMAGE, quality) - theirs).abs().quantile(0.95) < 1e-5
    assert imitated_jpeg(IMAGE, 100).isfinite().all()
    assert (
        0 < (through_libjpeg(IMAGE, 95) - IMAGE).abs().mean() < (through_libjpeg(IMAGE, 30) - IMAGE).abs().mean() < 0.04
    )


@pytest.mark.parametrize("size", [(23, 40), (101, 122)])
def test_bsrgans_resizes_equal_opencvs(size):
    for mode, flag in (("bilinear", cv2.INTER_LINEAR), ("bicubic", cv2.INTER_CUBIC), ("area", cv2.INTER_AREA)):
        expected = np.stack([cv2.resize(plane, size[::-1], interpolation=flag) for plane in IMAGE[0].numpy()])
        np.testing.assert_allclose(bsrgan.resized(IMAGE, size, mode)[0], expected.clip(0, 1), atol=1e-4)


@pytest.mark.parametrize("name", ["real-esrgan", "stablesr", "bsrgan"])
@pytest.mark.parametrize("scale", [2, 3, 4, 8])
def test_inputs_have_8_bits_and_the_right_size_and_lie_on_their_targets(name, scale):
    ramp = torch.linspace(0.2, 0.8, 24 * scale).expand(6, 3, 19 * scale, -1)
    low = degrade(load_degradation(name), ramp, scale, generators(6))
    assert low.shape == (6, 3, 19, 24)
    assert (low * 255 - (low * 255).round()).abs().max() < 1e-4
    assert abs(low.mean() - 0.5) < 0.03 and low[..., -2].mean() - low[..., 1].mean() > 0.4


def test_ntire_noise_has_the_recipes_variance():
    flat, sharp = torch.full((1, 4, 256, 256), 0.4), {"name": "ntire-raw", "kernels": "gaussian", "blur_prob": 0}
    profile = sharp | {"profile_noise_prob": 1, "log_shot_range": -3, "log_read_line": [1.34, 0.22, 0]}
    by_pixel = 0.4 * (0.05**3 - 0.005**3) / (3 * 0.045) + (0.01**3 - 0.001**3) / (3 * 0.009)
    for written, variance in ((profile, 0.4e-3 + 10**-3.8), (sharp | {"profile_noise_prob": 0}, by_pixel)):
        assert degrade(load_degradation(written), flat, 2, generators(1)).var() == pytest.approx(variance, rel=0.03)


def test_ntire_blurs_by_the_first_11_kernels_half_of_the_time(mirror):
    from benchmark.datasets.degrading.degradations import bundle_of
    from benchmark.store.downloads import fetch

    assert not mirror.add([CHALLENGE_KERNELS])
    recipe = load_degradation(NOISELESS | {"kernels": "challenge"})
    (file,) = fetch(*bundle_of(recipe))
    impulse = torch.zeros(300, 1, 51, 51)
    impulse[..., 25, 25] = 1
    peaks = degrade(recipe, impulse, 1, generators(300)).amax(dim=(1, 2, 3))
    expected = [1, *(kernel.max() for kernel in kernels.read_kernels(file, "")[:11])]
    distances = (peaks[:, None] - torch.tensor(expected)).abs()
    assert distances.amin(dim=1).max() < 1e-5 and distances.amin(dim=0).max() < 1e-5
    assert (peaks > 0.99).float().mean() == pytest.approx(0.5, abs=0.08)
