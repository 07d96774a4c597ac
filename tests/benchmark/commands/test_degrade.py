"""`degrade`, the fixed sets that equal its pictures, and the way from `train_raws` to a submission."""

from pathlib import Path

import numpy as np
import pytest
import torch
from helpers import SMOKE, photo_folder, read_manifest, read_scores, save, texture, write_experiment

from benchmark.datasets.degrading.degradations import load_degradation
from benchmark.datasets.discover import discover
from benchmark.datasets.simulated import Simulation
from benchmark.datasets.single_lens import SingleLens
from methods.raw_geometry import following
from zic import generators, inference, plus
from zoomkit.imaging import bayer
from zoomkit.imaging.files import read_picture
from zoomkit.imaging.resize import reduce_bayer

NOISELESS = "--kernels=gaussian", "--profile_noise_prob=0", "--shot_sigma_range=0", "--read_sigma_range=0"


def write_raw(path, planes, white):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    np.savez(path, raw=np.rint(planes.transpose(1, 2, 0) * white).astype(np.uint16), max_val=white)


def planes_of(seed):
    return bayer.pack(bayer.sample(texture(seed).transpose(2, 0, 1))) / 255


def ramp(side=64):
    y, x = np.indices((side, side))
    return np.stack([0.1 + 0.05 * plane + (x + 2 * y) / 320 for plane in range(4)])


def test_the_files_are_a_runs_inputs_whatever_they_are_called(cli, tmp_path):
    photo_folder(tmp_path / "hr", 3)
    save(tmp_path / "hr/inner é/copy.BMP", texture(0))
    (tmp_path / "hr/._scene0.png").write_bytes(b"litter")
    command = "degrade", "hr", "lr", "--degradation", "stablesr", "--scale", 3, "--seed", 7
    assert cli(*command).code == 0
    track = SingleLens(Simulation(), load_degradation("stablesr"), 7)
    (dataset,) = track.datasets(discover(tmp_path / "hr"), [3])
    assert dataset.title == "hr (stablesr)" and len(dataset.sources) == 4
    for source in dataset.sources:
        pair = source.builder.make(source.files, 3)
        assert np.allclose(read_picture(Path(f"lr/{source.name}.png")).pixels, pair.input.pixels, atol=1e-6)
        assert np.array_equal(pair.target.pixels, read_picture(source.files[0]).pixels[:, :126, :126])
    first = Path("lr/scene0.png").read_bytes()
    assert first == Path("lr/inner é/copy.png").read_bytes()
    cli(*command).refused("--overwrite")
    cli("degrade", "hr", "hr", "--degradation=bsrgan", "--overwrite").refused("mix")
    (tmp_path / "hr/a.png").write_bytes(b"damaged")
    cli(*command[:-1], 8, "--overwrite").refused("a.png")
    assert Path("lr/scene0.png").read_bytes() != first


@pytest.mark.parametrize("scale", [2, 4])
def test_a_ramp_comes_back_unshifted_in_a_submission(cli, scale):
    write_raw("hr/12.npz", ramp(), 16383)
    write_raw("hr/7.npz", ramp(), 4095)
    made = cli("degrade", "hr", "in", "--degradation=ntire-raw", f"--scale={scale}", "--blur_prob=1", *NOISELESS)
    assert made.code == 0 and "stand in" in made.err
    assert cli("zoom", "in", "out", *([] if scale == 2 else ["--scale=4"])).code == 0
    assert cli("zoom", "in", "bayer", f"--scale={scale}", "--raw_geometry=bayer").code == 0
    for name, white in (("12.npz", 16383), ("7.npz", 4095)):
        with np.load(f"out/{name}") as file:
            assert (file["max_val"], file["raw"].dtype, file["raw"].shape) == (white, np.uint16, (64, 64, 4))
        right, wrong = (
            (read_picture(Path(each, name)).pixels - ramp())[:, 20:-20, 20:-20] for each in ("out", "bayer")
        )
        # A step of the ramp is 1/320, so these are in samples.
        assert abs(right.mean(axis=(1, 2))).max() * 320 < 0.02 and abs(wrong.mean(axis=(1, 2))).min() * 320 > 0.2
    cli("zoom", "in/7.npz", "7.png").refused(".npz")


def test_the_fixed_layers_of_zic_and_zic_plus_follow_the_geometry():
    high = torch.tensor(ramp()).float()[None]
    low, inner = torch.nn.functional.avg_pool2d(high, 2), (..., slice(8, -8), slice(8, -8))
    images, both = generators.ImageGenerator("raw", 2, 1, 4, 1, True), plus.ZicPlus(2, 1, 4, 1)
    for network in (images, both):
        assert (following("planes", network).bicubic(low) - high)[inner].abs().max() < 1e-5
    seen = plus.through_lenses(high[:, :, None], torch.eye(9)[None, 8:], 2, both.geometry)[:, :, 0]
    assert (seen - low)[inner].abs().max() < 1e-5
    kernels = inference._fixed_kernels("raw", "planes", 2)
    assert torch.allclose(kernels, kernels.flip(1)) and len(kernels) == 4


def test_the_geometry_of_packed_pairs_is_measured(cli):
    for seed in range(3):
        for name in ("planes", "bayer"):
            write_raw(f"{name}/hr/{seed}.npz", planes_of(seed), 4095)
        write_raw(f"bayer/lr/{seed}.npz", reduce_bayer(planes_of(seed), 2).clip(0, 1), 4095)
    assert cli("degrade", "planes/hr", "planes/lr", "--degradation=ntire-raw", "--kernels=gaussian").code == 0
    for name in ("planes", "bayer"):
        assert SingleLens(Simulation()).datasets(discover(Path(name)), [2])[0].raw_geometry == name


@pytest.mark.slow
def test_from_train_raws_to_a_submission(cli):
    for seed in range(4):
        write_raw(f"ntire/train_raws/{seed}.npz", planes_of(seed), 4095)
    write_raw("ntire/val_in/31.npz", planes_of(9)[:, :21, :30], 16383)
    write_experiment("e.yaml", {"method": "bicubic"}, {"method": "zic"}, {"method": "zic+"}, data="ntire", scales=2)
    cli("run", "e.yaml", *SMOKE, "--degradation=ntire-raw").refused("kernels_12.mat")
    ran = cli("run", "e.yaml", *SMOKE, "--degradation=ntire-raw", "--degradation.kernels=gaussian")
    assert ran.code == 0, ran.err
    assert all(row["value"] for row in read_scores("runs/e"))
    assert "Gaussians stand in" in Path("runs/e/table.md").read_text()
    assert {row["settings"]["raw_geometry"] for row in read_manifest("runs/e")["variants"]} == {"planes"}
    assert cli("zoom", "ntire/val_in", "out", "--method=zic", "--weights=runs/e").code == 0
    with np.load("out/31.npz") as file:
        assert (file["max_val"], file["raw"].shape) == (16383, (42, 60, 4))
    cli("zoom", "ntire/val_in", "shifted", "--method=zic+").refused("Bayer geometry")


@pytest.mark.slow
def test_captions_and_the_report_say_what_each_row_trained_on(cli, tmp_path):
    photo_folder(tmp_path / "hr", 4)
    rows = [{"method": "edsr", "variant": "clean", "settings": {"pairs": "bicubic"}}, {"method": "edsr"}]
    write_experiment("e.yaml", *rows, data="hr", degradation="bsrgan", train={"patch": 16})
    assert (ran := cli("run", "e.yaml", *SMOKE)).code == 0, ran.err
    clean, degraded = read_manifest("runs/e")["variants"]
    assert "trained on pairs degraded by bsrgan" in set(degraded["departures"]) - set(clean["departures"])
    assert "trained on bicubic pairs" in set(clean["departures"]) - set(degraded["departures"])
    assert "inputs degraded by bsrgan from seed 0" in Path("runs/e/table.md").read_text()
    assert Path("runs/e/report.html").read_text().count('<img class="pairs"') == 1
    write_experiment("e.yaml", {"method": "bicubic"}, data="real", degradation="bsrgan")
    assert cli("degrade", "hr", "real/lr", "--degradation=bsrgan").code == 0
    Path("hr").rename("real/hr")
    cli("run", "e.yaml", *SMOKE).refused("would do nothing")
