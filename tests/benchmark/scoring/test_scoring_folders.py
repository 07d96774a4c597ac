"""`zoom` and `score`, against published figures and worked cases."""

import json

import numpy as np
import piq
import pytest
import torch
from helpers import SMOKE, photo, photo_folder, read_scores, save, stamps, texture, write_dng, write_experiment
from PIL import Image

from zoomkit.imaging import bayer
from zoomkit.imaging.files import read_picture
from zoomkit.imaging.picture import quantise
from zoomkit.imaging.resize import resize


def flat(value, side=16):
    return np.full((side, side, 3), value, np.uint8)


def scored(cli, *arguments):
    result = cli("score", *arguments, "--json")
    assert result.code == 0, result.err
    return json.loads(result.out)


@pytest.fixture
def score(cli, tmp_path):
    def call(pairs, *options):
        for index, (prediction, target) in enumerate(pairs):
            save(tmp_path / f"ours/{index}.png", prediction)
            save(tmp_path / f"theirs/{index}.png", target)
        return scored(cli, "ours", "theirs", *options)

    return call


@pytest.mark.parametrize(
    ("inputs", "targets", "scale", "psnr", "ssim"),
    [
        ("classic/Set5/LR_bicubic/X2", "classic/Set5/HR", 2, 33.68, 0.9304),
        ("classic/Set5/LR_bicubic/X3", "classic/Set5/HR", 3, 30.40, 0.8690),
        ("classic/Set5/LR_bicubic/X4", "classic/Set5/HR", 4, 28.43, 0.8113),
        ("pairs/RealSR_crop128/test_LR", "pairs/RealSR_crop128/test_HR", 4, 27.06, 0.7561),
    ],
)
def test_bicubic_scores_as_in_the_literature(cli, real, inputs, targets, scale, psnr, ssim):
    assert cli("zoom", real / inputs, "out", "--method", "bicubic", "--scale", scale).code == 0
    mean = scored(cli, "out", real / targets, "--protocol", "classic", "--scale", scale)["mean"]
    assert mean == {"psnr": pytest.approx(psnr, abs=0.01), "ssim": pytest.approx(ssim, abs=0.0005)}


def test_run_agrees_with_the_literature_too(cli, real):
    write_experiment("e.yaml", {"method": "bicubic"}, protocol="classic", scales=[2, 3, 4])
    means = json.loads(cli("run", "e.yaml", *SMOKE, "--data", real / "classic/Set5", "--json").out)
    assert [mean["psnr"] for mean in means] == pytest.approx([33.68, 30.40, 28.43], abs=0.01)


@pytest.mark.parametrize("scale", [2, 3, 4])
def test_the_resizer_reproduces_set5s_inputs(real, scale):
    for name in ("baby", "bird", "butterfly", "head", "woman"):
        high, low = (
            quantise(read_picture(real / "classic/Set5" / file).pixels, np.uint8)
            for file in (f"HR/{name}.png", f"LR_bicubic/X{scale}/{name}x{scale}.png")
        )
        _, height, width = low.shape
        assert (resize(high[:, : height * scale, : width * scale], height, width) == low).all()


@pytest.mark.parametrize(("protocol", "expected"), [("rgb", 28.131), ("classic", 29.453), ("realsr", 30.069)])
def test_which_psnr(score, protocol, expected):
    result = score([(flat(100), flat(110))], "--protocol", protocol, "--scale", 2)
    assert result["mean"]["psnr"] == pytest.approx(expected, abs=1e-3)
    assert result["protocol"]["name"] == protocol


def test_the_border(score, cli):
    framed = np.pad(flat(101, 8), ((4, 4), (4, 4), (0, 0)), constant_values=110)
    assert score([(framed, flat(100))])["mean"]["psnr"] == pytest.approx(29.366, abs=1e-3)
    shaved = score([], "--protocol", "classic", "--scale", 4, "--metrics", "psnr")["mean"]["psnr"]
    assert shaved == pytest.approx(48.131 + 20 * np.log10(255 / 219), abs=1e-3)  # Y spans 219 levels
    cli("score", "ours", "theirs", "--protocol", "classic", "--scale", 4).refused("0.png", "window")
    cli("score", "ours", "theirs", "--protocol", "classic").refused("--scale")


def test_errors_are_not_pooled(cli, tmp_path):
    for folder, values in (("ours", (100, 10)), ("theirs", (0, 0))):
        (tmp_path / folder).mkdir()
        for index, value in enumerate(values):
            np.savez(tmp_path / folder / f"{index}.npz", raw=np.full((16, 16, 4), value), max_val=1000)
    result = scored(cli, "ours", "theirs")
    assert (result["protocol"]["name"], result["mean"]["psnr"]) == ("raw", pytest.approx(30, abs=1e-3))


@pytest.mark.parametrize("white", [1, 255])
def test_masks(score, cli, tmp_path, white):
    mask = np.zeros((32, 32), np.uint8)
    mask_file = tmp_path / "masks/0.png"
    mask[:16] = white
    save(mask_file, mask)
    prediction = flat(151, 32)
    prediction[16:] = 0
    result = score([(prediction, flat(100, 32))], "--masks", "masks")
    assert (result["mean"]["psnr"], result["coverage"]["0"]) == (pytest.approx(20 * np.log10(5)), 0.5)
    cli("score", "ours", "theirs", "--masks", "masks", "--metrics", "gmsd").refused("under a mask")
    save(mask_file, 0 * mask)
    cli("score", "ours", "theirs", "--masks", "masks").refused("empty")


def test_realsrs_script_averages_tiles(score):
    pairs = [(flat(100, 1300), flat(110, 1300)), (flat(100, 600), flat(101, 600))]
    by_tile = score(pairs, "--protocol", "realsr", "--metrics", "psnr")
    large, small = (image["psnr"] for image in by_tile["images"].values())
    assert by_tile["mean"]["psnr"] == pytest.approx((4 * large + small) / 5)
    assert score([], "--metrics", "psnr")["mean"]["psnr"] == pytest.approx((28.131 + 48.131) / 2, abs=1e-3)


def test_matching_forgives_tone_but_not_a_shift(score):
    target = texture(0)
    toned = (255 * (target / 255) ** 1.2 * [0.9, 1, 0.8]).astype(np.uint8)
    pairs = [(toned, target), (np.roll(target, 2, axis=1), target), (target, target)]
    plain, matched = (
        [float(i["psnr"]) for i in score(pairs, "--protocol", p)["images"].values()] for p in ("rgb", "rgb-matched")
    )
    assert plain[0] < 25 < 48 < matched[0]
    assert matched[1] < plain[1] + 1 < 25
    assert plain[2] == matched[2] == np.inf


def test_piqs_metrics(score):
    target = quantise(photo()[:, :200, :200], np.uint8)
    prediction = resize(resize(target, 50, 50), 200, 200)
    mean = score(
        [(prediction.transpose(1, 2, 0), target.transpose(1, 2, 0))], "--metrics", "ms-ssim,FSIM, gmsd,haarpsi"
    )["mean"]
    pair = [torch.tensor(image)[None].float() for image in (prediction, target)]
    functions = piq.multi_scale_ssim, piq.fsim, piq.gmsd, piq.haarpsi
    assert list(mean.values()) == pytest.approx([f(*pair, data_range=255).item() for f in functions], abs=1e-5)


def test_every_target_needs_its_own_prediction(cli, tmp_path):
    for name in ("theirs/Cafe\u0301.PNG", "theirs/b_HR.png", "ours/café_x4.tif"):
        save(tmp_path / name, flat(9))
    (tmp_path / "theirs/._b.png").touch()
    cli("score", "ours", "theirs").refused("no prediction for b_HR.png")
    save(tmp_path / "ours/b_LR4.png", flat(9))
    assert len(scored(cli, "ours", "theirs")["images"]) == 2
    save(tmp_path / "ours/b_LR2.png", flat(9))
    cli("score", "ours", "theirs").refused("could both be")


def test_what_cannot_be_read_rightly_is_refused(score, cli, tmp_path):
    score([(flat(1), flat(2))])
    save(tmp_path / "masks/0.png", np.dstack([flat(255), np.eye(16, dtype=np.uint8) * 255]))
    cli("score", "ours", "theirs", "--masks", "masks").refused("transparent")
    save(tmp_path / "theirs/1.ppm", flat(2))
    cli("score", "ours", "theirs").refused("1.ppm")


def test_sizes(cli, tmp_path):
    save(tmp_path / "theirs/a.png", texture(0, 67, 101))
    save(tmp_path / "ours/a.png", texture(0, 67, 101)[:64, :100])
    assert scored(cli, "ours", "theirs", "--scale", 4)["mean"]["psnr"] == "Infinity"
    cli("score", "ours", "theirs").refused("100x64", "101x67", "--scale")
    cli("score", "ours", "theirs", "--scale", 2).refused("100x64")


@pytest.mark.parametrize("cfa", ["RGGB", "BGGR"])
def test_a_zoomed_raw_file_keeps_its_frame(cli, tmp_path, cfa):
    spot = np.zeros((3, 41, 50))
    spot[:, 10:20, 30:40] = 8000
    write_dng(tmp_path / "a.dng", bayer.sample(spot, cfa), cfa)
    assert cli("zoom", "a.dng", "a.png", "--scale", 3).code == 0
    image = np.asarray(Image.open(tmp_path / "a.png"))[..., 1]
    assert image.shape == (123, 150)
    assert np.argwhere(image > 130).mean(axis=0) == pytest.approx([44.5, 104.5], abs=0.5)
    cli("zoom", "a.dng", "a.png").refused("--overwrite")
    cli("zoom", "a.png", "a.png", "--overwrite").refused("the input itself")
    cli("zoom", "a.dng", "b.jpg").refused(".png")


def test_zooming_with_a_runs_weights_and_scoring_again(cli, tmp_path):
    train = {"steps": 60, "lr": 0.01}  # Enough for its kernels to sum to about 1.
    write_experiment("e.yaml", {"method": "zic"}, data=str(photo_folder(tmp_path / "mine")), train=train)
    values = []
    for protocol in ("rgb", "rgb-matched", "classic", "realsr", "raw"):
        assert cli("run", "e.yaml", *SMOKE, f"--protocol={protocol}").code == 0
        values.append((read_scores("runs/e")[0]["value"], stamps("runs", "predictions")))
    assert len({value for value, _ in values}) == 5
    assert all(predictions == values[0][1] for _, predictions in values)

    write_dng(tmp_path / "a.dng", texture(0, 32, 32)[..., 0].astype(int) * 40)
    cli("zoom", "a.dng", "a.png", "--method", "zic").refused("--weights")
    with_weights = "--method", "zic", "--weights", "runs/e"
    cli("zoom", "a.dng", "a.png", *with_weights, "--scale", 2).refused("x2")
    cli("zoom", "mine/scene0.png", "a.png", *with_weights).refused("needs RAW")
    assert cli("zoom", "a.dng", "a.png", *with_weights).code == cli("zoom", "a.dng", "b.png").code == 0
    zic, bicubic = (read_picture(tmp_path / name).pixels for name in ("a.png", "b.png"))
    assert 0 < abs(zic - bicubic).mean() < 0.05


@pytest.mark.parametrize("form", ["{}_SwinIR", "{}x4_my_net_500000", "SR-{}", "{}_x4_SR", "{}_PSNR{}"])
def test_results_named_by_other_tools(cli, form):
    for seed, name in enumerate(("img_1", "img_10", "img_1_2")):
        save(f"HR/{name}.png", texture(seed, 32, 32))
        save(f"made/{form.format(name, 30 + seed)}.png", texture(seed, 32, 32))
    assert json.loads(cli("score", "made", "HR", "--json").out)["mean"]["ssim"] == pytest.approx(1)


@pytest.mark.parametrize(("ours", "other"), [("{}_SR", "{}_bicubic"), ("sr_{}", "bicubic_{}")])
def test_another_methods_results_do_not_stand_in(cli, ours, other):
    for name in ("baby", "bird", "head"):
        for path in (f"HR/{name}", f"out/{other.format(name)}", *[f"out/{ours.format(name)}"] * (name != "head")):
            save(f"{path}.png", flat(9))
    cli("score", "out", "HR").refused("could both be")


def test_a_targets_own_name_wins_over_any_others(cli):
    for name in ("baby", "bird"):
        for path, level in ((f"HR/{name}", 100), (f"out/{name}", 101), (f"out/{name}_a", 0), (f"out/{name}_b", 0)):
            save(f"{path}.png", flat(level))
    assert scored(cli, "out", "HR", "--metrics", "psnr")["mean"]["psnr"] == pytest.approx(48.13, abs=0.01)


def test_the_scale_chooses_among_div2ks_names(cli):
    for name in ("0801", "0802"):
        for path, level in ((f"HR/{name}", 100), (f"out/{name}x2", 0), (f"out/{name}x4", 101)):
            save(f"{path}.png", flat(level))
    assert scored(cli, "out", "HR", "--scale", 4, "--metrics", "psnr")["mean"]["psnr"] == pytest.approx(48.13, abs=0.01)
