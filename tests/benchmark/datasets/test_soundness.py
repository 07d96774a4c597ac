"""A target must be worth scoring against."""

import json
from pathlib import Path

import cv2
import numpy as np
import pytest
from helpers import SMOKE, photo, read_scores, save, texture, write_experiment, write_pair
from PIL import Image
from views import Scene, zoomed

from benchmark.datasets.captured import AlreadyAligned, TwoFocalLengths
from zoomkit.errors import UserError


def as_8_bits(linear):
    return (255 * linear.transpose(1, 2, 0) ** (1 / 2.2)).round().astype(np.uint8)


def test_a_shaken_tele_view_is_left_out(tmp_path):
    scene, zoom = Scene(1, (288, 384)), 2
    wide, tele = as_8_bits(scene.view()), as_8_bits(scene.view(zoomed(zoom, scene.size), zoom))
    files = save(tmp_path / "wide.png", wide), save(tmp_path / "tele.png", tele)
    assert TwoFocalLengths().make(files, zoom).confidence.mean() > 0.9
    save(files[1], cv2.blur(tele, (9, 1)))
    with pytest.raises(UserError, match="softer than the input"):
        TwoFocalLengths().make(files, zoom)


def test_shake_at_x4_is_left_out(tmp_path):
    sharp = (255 * photo().transpose(1, 2, 0)).astype(np.uint8)
    low = save(tmp_path / "low.png", np.asarray(Image.fromarray(sharp).resize((128, 128))))
    with pytest.raises(UserError, match="softer than the input"):
        AlreadyAligned().make((low, save(tmp_path / "high.png", cv2.blur(sharp, (1, 9)))), 4)


@pytest.mark.slow
@pytest.mark.parametrize(("name", "count"), [("RealSR_crop128", 98), ("DRealSR_crop128", 31), ("RealSR_NTIRE2019", 3)])
def test_published_pairs_are_all_kept(cli, real, name, count):
    pairs = json.loads(cli("prepare", real / "pairs" / name, "--json", "--jobs", 1).out)["pairs"]
    assert [pair["status"] for pair in pairs] == ["ok"] * count
    result = cli("run", write_experiment("e.yaml", {"method": "bicubic"}), *SMOKE, "--data", real / "pairs" / name)
    assert (result.code, "left out" in result.err) == (0, False)


def test_a_soft_region_is_masked(tmp_path):
    sharp = texture(3, 384, 384)
    files = save(tmp_path / "low.png", np.asarray(Image.fromarray(sharp).reduce(2))), tmp_path / "high.png"
    sharp[:, :96] = cv2.GaussianBlur(sharp, (0, 0), 4)[:, :96]
    save(files[1], sharp)
    trust = AlreadyAligned(judged=True).make(files, 2).confidence
    assert (trust[:, :64] < 0.5).mean() > 0.9
    assert (trust[:, 128:] >= 0.5).mean() > 0.99


@pytest.mark.parametrize("degrade", ["noise", "aliasing", "contrast"])
def test_a_poor_input_is_no_fault_of_the_target(tmp_path, degrade):
    sharp = (255 * photo().transpose(1, 2, 0)).astype(np.uint8)
    low = np.asarray(Image.fromarray(sharp).reduce(4), float)
    low = {
        "noise": low + np.random.default_rng(0).normal(0, 25, low.shape),
        "aliasing": sharp[2::4, 2::4],
        "contrast": 1.5 * low - 60,
    }[degrade]
    files = save(tmp_path / "low.png", low.clip(0, 255).astype(np.uint8)), save(tmp_path / "high.png", sharp)
    assert AlreadyAligned().make(files, 4).input.size == (128, 128)


def test_faulty_pairs_are_named(cli, tmp_path):
    for seed, name in enumerate(("good", "swapped", "flat", "other")):
        write_pair(f"d/LR/{name}.png", f"d/HR/{name}.png", seed, size=(128, 128))
    save("d/HR/swapped.png", texture(1)[..., ::-1])
    save("d/HR/flat.png", np.full((128, 128, 3), 40, np.uint8))
    save("d/HR/other.png", texture(9))
    assert sorted(json.loads(cli("inspect", "d", "--json").out)["problems"]) == [
        "flat: the target is one flat colour",
        "other: the input and the target show different things",
        "swapped: red and blue are swapped in the input or the target",
    ]


def test_one_saturated_14_bit_file_stops_the_run(cli):
    """The other file has no value that shows its depth, and would score 12 dB too high."""
    for seed, name in enumerate("ab"):
        write_pair(f"d/test/LR/{name}.png", f"d/test/HR/{name}.png", seed)
    for path in Path("d").rglob("*.png"):
        pixels = cv2.imread(str(path)).astype(np.uint16) * 64
        pixels[0, 0] = 16383 if path.stem == "a" else 0
        cv2.imwrite(str(path), pixels)
    cli("run", write_experiment("e.yaml", {"method": "bicubic"}), *SMOKE, "--data", "d").refused("14-bit")


def test_12_bits_in_16_bit_files(cli, tmp_path):
    write_pair("d8/LR/a.png", "d8/HR/a.png", 0)
    for kind in ("LR", "HR"):
        Path(f"d12/{kind}").mkdir(parents=True)
        cv2.imwrite(f"d12/{kind}/a.png", (cv2.imread(f"d8/{kind}/a.png") * (4095 / 255)).round().astype(np.uint16))
    write_experiment("e.yaml", {"method": "bicubic"})
    assert "Is it 12-bit data?" in (result := cli("run", "e.yaml", *SMOKE, "--data", "d12")).err
    assert result.code == 2
    Path("d12/dataset.yaml").write_text("bits: 12")
    assert cli("run", "e.yaml", *SMOKE, "--data", "d12", "--data", "d8").code == 0
    deep, plain = (float(row["value"]) for row in read_scores("runs/e") if row["metric"] == "psnr")
    assert deep == pytest.approx(plain, abs=0.01)

    cli("zoom", "d8/LR", "made")
    cli("score", "made", "d12/HR").refused("--bits 12")
    assert json.loads(cli("score", "made", "d12/HR", "--bits", 12, "--json").out)["mean"]["psnr"] == pytest.approx(
        plain, abs=0.01
    )
