"""The comparison's flags and costs, and transfer between sensors."""

import json
import shutil

import numpy as np
import pytest
import torch
from helpers import SMOKE, photo_folder, read_manifest, read_scores, save, texture, write_experiment
from PIL import Image

from benchmark.stages.parts import build_part
from methods.mirnet.facts import MirNet

pytestmark = pytest.mark.slow

EDSR = {"method": "edsr", "settings": {"pairs": "dataset"}}


def rows_of(markdown):
    return [[cell.strip() for cell in line.split("|")[1:-1]] for line in markdown.splitlines() if line.startswith("|")]


def crops(root, names):
    """In the layout of RealSR's test-only edition."""
    for seed, (name, side) in enumerate(names.items()):
        save(root / f"test_HR/{name}_LR4.png", texture(seed, side, side))
        save(root / f"test_LR/{name}_LR4.png", np.asarray(Image.fromarray(texture(seed, side, side)).reduce(4)))
    return root


def test_the_whole_comparison_plans_with_a_dash_where_a_scale_is_missing(cli, unestimated):
    plan = json.loads(cli("run", "comparison", "--dry-run", "--json").out)
    assert sum("srmd" in task["name"] for task in plan["train"]) == 2  # one for each scale serves both its rows
    assert cli("run", "comparison", *SMOKE, "--methods", "bicubic,esrgan", "--photo_scenes=2").code == 0
    assert {(r["method"], r["scale"]) for r in read_scores("runs/comparison") if not r["value"]} == {("esrgan", "2")}
    esrgan = read_manifest("runs/comparison")["variants"][-1]["costs"]["4"]
    assert esrgan["seconds"] > 0
    assert esrgan["multiply_adds"] > 32 * 32 * esrgan["parameters"] > 0


def test_rows_are_flagged_for_tone_and_for_seen_test_scenes(cli, tmp_path):
    for seed in range(5):
        save(tmp_path / f"RealSR/HR/{seed}.png", texture(seed))
        save(tmp_path / f"RealSR/LR/{seed}.png", np.asarray(Image.fromarray(texture(seed)).reduce(2)))
        save(tmp_path / f"dim/{seed}.png", (texture(seed) * 0.9).astype(np.uint8))
    small = {"width": 8, "groups": 1, "blocks": 1}
    torch.save(
        build_part(MirNet(**small, warm_start=True).parts(2)["network"], {}).network.state_dict(), "model_SR_x2.pth"
    )
    rows = [
        {"method": "bicubic"},
        {"method": "external", "settings": {"predictions": "dim"}},
        {"method": "mirnet", "settings": {**small, "weights": "model_SR_x2.pth"}},
    ]
    write_experiment("e.yaml", *rows, data="RealSR", scales=2, tone_check=True)
    assert cli("run", "e.yaml", *SMOKE).code == 0
    assert [row[0] for row in rows_of((tmp_path / "runs/e/table.md").read_text())[2:]] == [
        "Bicubic",
        "External †",
        "MIRNet ‡",
    ]
    assert {row["protocol"] for row in read_scores("runs/e")} == {"rgb"}


def test_training_data_can_differ_from_test_data(cli, tmp_path):
    photo_folder(tmp_path / "a")
    for seed in range(3):
        save(tmp_path / f"b/{seed}.png", texture(50 + seed))
    assert cli("run", write_experiment("e.yaml", EDSR, data="a", train_data="b"), *SMOKE).code == 0
    assert {(row["dataset"], row["train_data"]) for row in read_scores("runs/e")} == {
        ("a (simulated)", "b (simulated)")
    }


def test_the_drop_is_native_minus_transferred(cli, tmp_path):
    small = "--methods", "bicubic,zic", "--simulation.sensors=dslr,phone", "--photo_scenes=6"
    assert cli("run", "zero-shot", *SMOKE, *small).code == 0
    scores = [row for row in read_scores("runs/zero-shot") if (row["method"], row["metric"]) == ("zic", "psnr")]

    def mean(trained, tested):
        own = [float(r["value"]) for r in scores if r["train_data"].endswith(trained) and r["image"].endswith(tested)]
        assert len(own) == 6
        return sum(own) / 6

    table = rows_of((tmp_path / "runs/zero-shot/table.md").read_text())
    drop = mean("phone", "phone") - mean("dslr", "phone")
    on_dslr = next(row for row in table if row[2].endswith(": dslr"))
    assert on_dslr[3:] == [f"{mean('dslr', 'dslr'):.2f}", "seen", f"{mean('dslr', 'phone'):.2f}", f"{drop:z.2f}"]
    assert f"{mean('phone', 'dslr'):.2f}" in next(row for row in table if row[0] == "ZIC")[1]


def test_a_test_only_dataset_transfers_between_its_sensors(cli, tmp_path):
    data = crops(tmp_path / "crops", {f"{camera}_00{n}": 96 for camera in ("Canon", "Nikon") for n in range(3)})
    write_experiment("e.yaml", EDSR, data="crops", train_on="sensor")
    assert cli("run", "e.yaml", *SMOKE).code == 0
    cells = {(row["train_data"], row["scene"][:5]) for row in read_scores("runs/e")}
    assert cells == {("crops: Canon", "Nikon"), ("crops: Nikon", "Canon")}
    for kind in ("LR", "HR"):
        shutil.copy(data / f"test_{kind}/Canon_000_LR4.png", data / f"test_{kind}/Nikon_009_LR4.png")
    cli("run", "e.yaml", *SMOKE).refused("Canon_000", "Nikon_009", "same scene")


@pytest.mark.parametrize(("side", "seen"), [(96, True), (48, False)])
def test_an_unseen_sensor_follows_from_what_training_read(cli, tmp_path, side, seen):
    """Nikon's training pairs are offered either way, but the smaller ones do not fill a patch."""
    crops(tmp_path / "crops", {"Canon_001": 96, "Canon_002": 96, "Nikon_001": side, "Nikon_002": 96})
    (tmp_path / "s.yaml").write_text("{train: [Canon_001, Nikon_001], validation: [Canon_002], test: [Nikon_002]}")
    assert cli("run", write_experiment("e.yaml", EDSR, data="crops", split_file="s.yaml"), *SMOKE).code == 0
    assert {entry["sensor_seen"] for entry in read_manifest("runs/e")["scores"]} == {seen}


def test_data_that_is_only_scored_lends_no_pairs(cli, tmp_path):
    crops(tmp_path / "crops", {"Canon_001": 96, "Nikon_001": 96})
    for seed in range(3):
        save(tmp_path / f"b/{seed}.png", texture(50 + seed))
    write_experiment("e.yaml", EDSR, data="crops", train_data="b", train_on="sensor")
    assert cli("run", "e.yaml", *SMOKE).code == 0
    assert {row["train_data"] for row in read_scores("runs/e")} == {"b (simulated): compact"}


def test_weights_that_fit_any_scale_must_say_which(cli, tmp_path):
    (tmp_path / "m.pth").touch()
    cli("run", "comparison", "--method", "mirnet", "--weights", "m.pth").refused("do not show their scale")


def test_a_transfer_needs_two_sensors(cli):
    cli("run", "zero-shot", *SMOKE, "--simulation.sensors=dslr").refused("two sensors")
