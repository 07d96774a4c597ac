"""`score --expect`, with figures from OSEDiff's log and from other libraries."""

import json
from statistics import fmean

import numpy as np
import pytest
from helpers import save, texture
from scipy import ndimage
from skimage import color
from skimage.metrics import peak_signal_noise_ratio, structural_similarity

from benchmark.commands.scoring.expect import explain, read_figures
from benchmark.scoring.conventions import View, Way, similarities
from benchmark.scoring.files.given import GivenPairs
from zoomkit.errors import UserError

TARGETS = [texture(seed, 48, 56) for seed in range(3)]
NOISES = [np.random.default_rng(seed).normal(0, 4 + 6 * seed, (48, 56, 3)) for seed in range(3)]
PREDICTIONS = [
    (np.roll(a, 1, 0) + noise).clip(0, 255).astype(np.uint8) for a, noise in zip(TARGETS, NOISES, strict=True)
]
PAIRS = list(zip(TARGETS, PREDICTIONS, strict=True))


def explained(figures, scale=None):
    return explain(GivenPairs.of(PREDICTIONS, TARGETS, None, scale, None), read_figures(figures), scale)


def luma(rgb, border=0):
    return color.rgb2ycbcr(rgb)[border : len(rgb) - border, border : rgb.shape[1] - border, 0]


def test_the_logged_means_lead_to_pyiqa_and_made_up_ones_nowhere(cli, osediff):
    outputs, targets, logs = osediff
    means = {metric: fmean(own[metric] for own in logs["DRealSR"].values()) for metric in ("psnr", "ssim")}

    def found(figures):
        return json.loads(cli("score", outputs, targets / "DRealSR_crop128/HR", "--expect", figures, "--json").out)

    assert found("psnr={psnr:.2f},ssim={ssim:.4f}".format(**means))["matches"] == [
        "pyiqa",
        "Y from 16 to 235, no border",
    ]
    lower = found(f"psnr={means['psnr'] - 20 * np.log10(255 / 219):.4f}")
    assert len(lower["matches"]) == 1 and "full-range luma" in lower["matches"][0]
    assert lower["conventions"]["pyiqa"]["psnr"]["gap"] == pytest.approx(1.32, abs=0.005)
    assert found(f"psnr={means['psnr'] + 0.61:.2f}")["matches"] == []


def test_scikit_images_defaults_are_found():
    psnr = fmean(peak_signal_noise_ratio(luma(a, 3), luma(b, 3), data_range=255) for a, b in PAIRS)
    ssim = fmean(structural_similarity(luma(a, 3), luma(b, 3), data_range=255) for a, b in PAIRS)
    (match,) = explained(f"PSNR = {psnr:.4f} dB, ssim={ssim:.5f}").matches
    assert match.name == "Y from 16 to 235, 3-pixel border"
    assert match.readings[0].how.startswith("unrounded, averaged by image")
    assert match.readings[1].how == "unrounded, scikit-image's flat 7x7 window"


def test_a_pooled_error_is_found():
    pooled = peak_signal_noise_ratio(np.stack(TARGETS), np.stack(PREDICTIONS))
    (match,) = explained(f"psnr={pooled:.4f}", scale=4).matches
    assert (match.name, match.readings[0].how) == ("RGB, no border", "from the mean of all images' errors")


def plain_ssim(x, y, mode=None):
    def mean(plane):
        blurred = ndimage.gaussian_filter(plane, 1.5, mode=mode or "constant", radius=5)
        return blurred if mode else blurred[5:-5, 5:-5]

    a, b = mean(x), mean(y)
    structure = (2 * (mean(x * y) - a * b) + 58.5225) / (mean(x * x) - a * a + mean(y * y) - b * b + 58.5225)
    return ((2 * a * b + 6.5025) / (a * a + b * b + 6.5025) * structure).mean()


def test_ssims_variants_equal_a_plain_calculation():
    target = np.tile(TARGETS[0], (9, 7, 1))
    prediction = np.roll(target, 1, axis=1)
    found = similarities(target.transpose(2, 0, 1), prediction.transpose(2, 0, 1), [2])
    x, y = luma(target, 2), luma(prediction, 2)
    halved = (plane.reshape(len(plane) // 2, 2, -1, 2).mean(axis=(1, 3)) for plane in (x, y))
    for variant, expected in {
        "Gaussian window": plain_ssim(x, y),
        "edges padded with zeros": plain_ssim(x, y, "constant"),
        "edges repeated, as in MATLAB's own ssim": plain_ssim(x, y, "nearest"),
        "downsampled first, as in its authors' ssim.m": plain_ssim(*halved),
    }.items():
        assert found[Way(View("Y from 16 to 235", 2), "unrounded", variant)] == pytest.approx(expected, abs=3e-6)


def test_the_nearest_is_named_with_its_gap(cli):
    for index, (target, prediction) in enumerate(PAIRS):
        save(f"HR/{index}.png", target)
        save(f"out/{index}.png", prediction)
    psnr = fmean(peak_signal_noise_ratio(*pair) for pair in PAIRS)
    result = cli("score", "out", "HR", "--scale", 4, "--expect", f"psnr={psnr:.4f},ssim=0.9999")
    assert "no known convention" in result.out and "The psnr alone is given by: rgb;" in result.out
    assert "The nearest:\n  RGB, no border" in result.out
    assert f"psnr {psnr:.4f} (+0.0000)" in result.out


def test_a_figure_whose_weights_are_missing_is_neither_found_nor_ruled_out(without_weights):
    psnr = fmean(peak_signal_noise_ratio(*pair) for pair in PAIRS)
    explanation = explained(f"psnr={psnr:.4f},lpips=0.2921")
    assert explanation.matches[0].name == "rgb" and list(explanation.unchecked) == ["lpips"]
    with pytest.raises(UserError, match="no figure can be checked"):
        explained("lpips=0.2921")


@pytest.mark.parametrize("text", ["", "25.15", "psnr=25,15", "psnr=", "psnr=nan", "psnr=1,PSNR=2", "pnsr=25"])
def test_figures_that_cannot_be_read_are_refused(text):
    with pytest.raises(UserError):
        read_figures(text)
