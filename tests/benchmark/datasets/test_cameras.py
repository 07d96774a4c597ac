"""Cameras as files: their optics against closed forms, their ranges and noise, and one measured from RAW files."""

from pathlib import Path

import numpy as np
import pytest
import yaml
from helpers import (
    CAMERAS,
    SMOKE,
    photo_folder,
    read_manifest,
    read_scores,
    texture,
    write_dng,
    write_experiment,
    write_pair,
)
from scipy import special

from benchmark.datasets.cameras import load_camera
from benchmark.yaml_files import shipped
from zoomkit.errors import UserError
from zoomkit.imaging import bayer
from zoomkit.imaging.simulation.capture import simulate_pair
from zoomkit.imaging.simulation.optics import through_lens

PERFECT = CAMERAS["dslr"].but(centre_blur=0, corner_blur=0, shot_noise=0, read_noise=0)
OFFSETS = np.arange(129) - 64
RADIUS = np.hypot(OFFSETS[:, None], OFFSETS) / 8  # In input pixels, at x8.


def spread(place=(64, 64), **optics):
    point = np.zeros((3, 129, 129), np.float32)
    point[:, place[0], place[1]] = 1
    return np.array(through_lens(point, PERFECT.but(**optics), 8, np.random.default_rng(0)))


def flat(camera, seed=0, level=0.2):
    return simulate_pair(np.full((3, 400, 400), level, np.float32), camera, 2, np.random.default_rng(seed))


def test_diffraction_is_an_airy_pattern():
    phase = (3.8317 * RADIUS / 1.5).clip(1e-6)
    red, green, blue = spread(diffraction=1.5)
    assert abs(green / green.max() - (2 * special.j1(phase) / phase) ** 2).max() < 2e-3
    assert red.max() < green.max() < blue.max()


def test_defocus_is_a_disc_and_the_filter_four_spots():
    disc = spread(defocus=2)[1]
    assert disc[RADIUS < 1.7].mean() == pytest.approx(1 / (np.pi * 16**2), rel=0.02)
    assert abs(disc[RADIUS > 2.3]).max() < 0.05 * disc.max()
    assert spread(anti_aliasing=1)[1][60::8, 60::8][:2, :2] == pytest.approx(np.full((2, 2), 0.25), abs=1e-4)


def test_astigmatism_blurs_along_one_direction():
    weights = spread(astigmatism=0.6, centre_blur=0.3, corner_blur=0.3)[1].ravel()
    points = np.stack(np.broadcast_arrays(OFFSETS[:, None], OFFSETS)).reshape(2, -1) / 8
    assert np.linalg.eigvalsh((weights * points) @ points.T) == pytest.approx([0.09, 0.09 + 0.36], abs=5e-3)


def test_fringing_moves_red_out_and_blue_in():
    planes = spread((64, 104), fringing=1, centre_blur=0.3, corner_blur=0.3)
    centres = (planes.sum(axis=1) @ OFFSETS) / planes.sum(axis=(1, 2))
    moved = 8 * 40 / (129 / 2**0.5)
    assert centres == pytest.approx([40 + moved, 40, 40 - moved], abs=0.3)


def test_faults_of_the_sensor_are_the_inputs_alone():
    low, high = flat(PERFECT.but(green_imbalance=0.02, row_noise=0.002))
    assert low.pixels[1].mean() / low.pixels[2].mean() == pytest.approx(1.02, abs=0.004)
    assert bayer.unpack(low.pixels)[::2].mean(axis=1).std() == pytest.approx(0.002, rel=0.25)
    assert (np.ptp(low.pixels[0], axis=1).max(), np.ptp(high.pixels)) == (0, 0)


def test_each_pair_draws_from_a_range():
    camera = PERFECT.but(exposure=(-2, 0), white_balance_error=(-0.5, 0.5))
    pairs = [
        simulate_pair(np.full((3, 8, 8), 0.4, np.float32), camera, 2, np.random.default_rng(n)) for n in range(200)
    ]
    stops = np.log2([low.pixels.mean(axis=(1, 2)) / 0.4 for low, _ in pairs])
    assert np.percentile(stops[:, 1], [0, 50, 100]) == pytest.approx([-2, -1, 0], abs=0.15)
    assert abs(stops[:, 0] - stops[:, 1]).max() == pytest.approx(0.5, abs=0.03)
    assert max(abs(low.pixels.mean() - high.pixels.mean()) for low, high in pairs) < 1e-3


def test_calibrated_noise_is_the_published_one(real):
    published = yaml.safe_load((real / "noise/eld.json").read_text())["NikonD850"]["Profile-1"]["g_scale"]
    camera = load_camera("stopped-down", {"calibration": {"gain": 2}, "green_imbalance": 0})
    reads = np.log([camera.draw_noise(np.random.default_rng(seed))[1] * 15983 for seed in range(2000)])
    expected = published["slope"] * np.log(2) + published["bias"], published["sigma"]
    assert (reads.mean(), reads.std()) == pytest.approx(expected, abs=0.02)
    assert flat(camera)[0].pixels[0].var() == pytest.approx(0.2 * 2 / 15983, rel=0.05)


def test_mistakes_in_a_camera():
    assert all(map(load_camera, shipped("cameras")))
    for changes, said in (
        ({"defocus": [2, 1]}, "low, high"),
        ({"defocos": 1}, "did you mean 'defocus'"),
        ({"sensor": {"white": 1}}, "above black"),
    ):
        with pytest.raises(UserError, match=said):
            load_camera("compact", changes)


def test_a_camera_from_raw_files_is_used_and_changed(project, cli):
    rng = np.random.default_rng(0)
    for seed in range(2):
        scene = np.kron(texture(seed, 20, 20).transpose(2, 0, 1) / 255, np.ones((64, 64))) ** 4
        signal = rng.poisson(bayer.sample(scene, "GRBG") / 1e-4) * 1e-4 + rng.normal(0, 1e-3, scene.shape[1:])
        write_dng(f"raws/{seed}.dng", (512 + 15871 * signal).round(), "GRBG", (512,) * 4, gains=(2, 1, 1.4))
    assert cli("camera", "raws", "lab/mine.yaml").code == 0
    camera = load_camera("lab/mine.yaml")
    assert (camera.sensor.cfa, camera.sensor.black[0], camera.sensor.white_balance) == ("GRBG", 512, (2, 1, 1.4))
    assert (np.mean(camera.shot_noise), np.mean(camera.read_noise)) == pytest.approx((1e-4, 1e-3), rel=0.15)
    cli("camera", "raws", "lab/mine.yaml").refused("exists")

    photo_folder(Path("lab/scenes"))
    simulation = {"sensors": "mine.yaml", "training_sensors": "varied"}
    write_experiment("lab/e.yaml", {"method": "bicubic"}, {"method": "zic+"}, data="scenes", simulation=simulation)
    assert cli("run", "lab/e.yaml", *SMOKE).code == 0
    first, parts = read_scores("runs/e")[0]["value"], read_manifest("runs/e")["parts"].keys()
    assert cli("run", "lab/e.yaml", *SMOKE, "--simulation.camera.defocus=4").code == 0
    manifest = read_manifest("runs/e")
    assert (float(read_scores("runs/e")[0]["value"]) < float(first), manifest["parts"].keys()) == (True, parts)
    assert {(each["sensor"], each["sensor_seen"]) for each in manifest["scores"]} == {("mine", False)}
    assert "mine camera model (defocus 4)" in manifest["datasets"][0]["notes"][0]
    assert str(Path.cwd()) not in str(manifest)


def test_a_dngs_noise_profile_is_taken(cli, real):
    assert cli("camera", real / "raw/crops/hero7.dng", "hero.yaml").code == 0
    assert "NoiseProfile" in Path("hero.yaml").read_text()
    assert 1e-5 < load_camera("hero.yaml").shot_noise < 1e-2
    cli("camera", real / "raw/bayer", "many.yaml").refused("several cameras")


def test_a_change_that_cannot_apply_is_refused(cli):
    write_pair("real/LR/a.png", "real/HR/a.png", 0)
    run = "run", write_experiment("e.yaml", {"method": "bicubic"}), *SMOKE
    cli(*run, "--data", "real", "--simulation.camera.defocus=3").refused("simulation.camera")
    cli(*run, "--simulation.sensors=stopped-down", "--simulation.camera.row_noise=0.001").refused("all of shot_noise")
