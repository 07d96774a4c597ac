"""The protocol `pyiqa`, against the scores that OSEDiff's authors logged for their own outputs."""

import json
import subprocess
import sys

import numpy as np
import pytest
from helpers import save, texture

import zoombench

TOLERANCES = {"psnr": 1e-4, "ssim": 1e-5, "niqe": 1e-3, "dists": 1e-4}


def assert_as_logged(osediff, metrics):
    outputs, targets, logs = osediff
    for name, logged in logs.items():
        scores = zoombench.score(outputs, targets / f"{name}_crop128/HR", protocol="pyiqa", metrics=metrics)
        assert len(scores) == 6 * len(metrics)
        for image, metric, value, _ in scores.itertuples(index=False):
            assert value == pytest.approx(logged[image][metric], abs=TOLERANCES[metric]), (image, metric)


def test_psnr_ssim_and_niqe_are_the_authors(osediff, basicsr):
    assert_as_logged(osediff, ["psnr", "ssim", "niqe"])


@pytest.mark.slow
def test_dists_is_the_authors(osediff, vgg16):
    outputs, targets, logs = osediff
    image = "Canon_001_LR4"
    files = outputs / f"RealSR/{image}.png", targets / f"RealSR_crop128/HR/{image}.png"
    (value,) = zoombench.score(*files, protocol="pyiqa", metrics="dists")["value"]
    assert value == pytest.approx(logs["RealSR"][image]["dists"], abs=TOLERANCES["dists"])


def test_equal_pictures_score_80_decibels_and_a_negative_no_less_than_0():
    image = texture(0, 32, 32)
    assert list(zoombench.score(image, image, protocol="pyiqa")["value"]) == pytest.approx([80, 1])
    noise = np.random.default_rng(0).integers(256, size=(32, 32), dtype=np.uint8)
    plain, clamped = (zoombench.score(255 - noise, noise, protocol=p, metrics="ssim") for p in ("realsr", "pyiqa"))
    assert plain["value"][0] < -0.9 and clamped["value"][0] == 0


def test_a_metric_without_its_weights_is_a_dash_with_the_reason(cli, without_weights):
    save("a/x.png", texture(0, 32, 32))
    arguments = "score", "a", "a", "--protocol", "pyiqa", "--metrics"
    result = cli(*arguments, "psnr,lpips,fid")
    assert "LPIPS-VGG –" in result.out and "No FID: the inception-2015 weights were not available." in result.out
    assert "report lpips-alex" in result.err
    printed = json.loads(cli(*arguments, "psnr,lpips,fid", "--json").out)
    assert printed["mean"] == {"psnr": 80, "lpips": None, "fid": None} and list(printed["missing"]) == ["lpips", "fid"]
    cli(*arguments, "fid").refused("could not be downloaded")


@pytest.mark.slow
def test_niqe_imports_neither_torch_nor_basicsr(basicsr, tmp_path):
    save(tmp_path / "a.png", texture(0, 200, 200))
    program = (
        f"import sys, zoombench; print(zoombench.score({str(tmp_path)!r}).metric[0], "
        "sys.modules.keys() & {'torch', 'basicsr'})"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True).split() == ["niqe", "set()"]
