"""Pictures that have no target, in `score` and in a run."""

import json
from pathlib import Path

import numpy as np
import pytest
from helpers import read_manifest, read_scores, save, texture

import zoombench
from benchmark.datasets.captures import LoneInput, LoneTarget, Photograph
from benchmark.datasets.discover import discover
from benchmark.datasets.listing import FileIndex
from benchmark.datasets.named.entries import Needed, find_named
from benchmark.datasets.named.reading import read_named
from zoomkit.errors import UserError


def test_a_dataset_file_says_what_a_lone_folder_is(cli):
    for seed, name in enumerate(("a.png", "old/a.jpg", "old/b_HR.png")):
        save(f"pictures/{name}", texture(seed, 32, 32))
    assert discover("pictures").holds_only(Photograph) and "inputs: ." in discover("pictures").advice
    Path("set.yaml").write_text("{root: pictures, targets: .}")
    assert discover("set.yaml").holds_only(LoneTarget)
    Path("set.yaml").write_text("{root: pictures, inputs: .}")
    assert discover("set.yaml").holds_only(LoneInput)
    assert discover("set.yaml").splits == dict.fromkeys(("a", "old/a", "old/b_HR"), "test")
    Path("set.yaml").write_text("{root: pictures, inputs: ., split: train}")
    with pytest.raises(UserError, match="only be tested on"):
        discover("set.yaml")


def test_the_remedy_for_inputs_alone_works(cli):
    save("mine/LR/a.png", texture(0, 32, 32))
    with pytest.raises(UserError, match="YAML file that says") as refusal:
        discover("mine")
    Path("set.yaml").write_text(str(refusal.value).partition("that says ")[2].removesuffix("."))
    assert discover("set.yaml").splits == {"a": "test"}


def test_a_published_set_may_have_only_inputs(empty_mirror, tmp_path):
    files = [empty_mirror.publish(name, save(tmp_path / name, texture(0)).read_bytes()) for name in ("a.png", "b.png")]
    found = read_named(find_named("RealSRSet").but(files=tuple(files)), Needed([4]), FileIndex())[1]
    assert [(pair.name, pair.split, type(pair.capture)) for pair in found.candidates] == [
        ("a", "test", LoneInput),
        ("b", "test", LoneInput),
    ]
    assert len(find_named("RealSRSet").bundle(Needed([4])).files) == 20


def test_a_run_and_score_agree(project, basicsr):
    for seed in range(2):
        save(f"old/{seed}.png", texture(seed, 49, 75))
    Path("set.yaml").write_text("{root: old, inputs: .}")
    assert project.cli("zoom", "old", "rival/set", "--method", "bicubic").code == 0
    project.experiment({"method": "bicubic"}, {"method": "external", "settings": {"predictions": "rival"}})
    project.run("--data", "set.yaml")
    alone = json.loads(project.cli("score", "rival/set", "--json").out)["images"]
    rows = read_scores("runs/e")
    assert len(rows) == 4 and {row["metric"] for row in rows} == {"niqe"}
    for row in rows:
        tolerance = 1e-9 if row["method"] == "external" else 0.1  # A run rounds to 8 bits by way of 16.
        assert float(row["value"]) == pytest.approx(alone[row["image"]]["niqe"], abs=tolerance)
    assert "pictures as given (inputs without targets)" in Path("runs/e/table.md").read_text()
    assert {(sample["target"], len(sample["predictions"])) for sample in read_manifest("runs/e")["samples"]} == {
        (None, 2)
    }

    Path("style.yaml").write_text("metrics: [psnr, niqe]")
    assert project.cli("tables", "e", "--style", "style.yaml").code == 0

    Path("level.py").write_text("def level(prediction, higher_is_better=True):\n    return prediction.mean()\n")
    project.run("--data", "set.yaml", "--metrics=psnr,level.py:level")
    assert {row["metric"] for row in read_scores("runs/e")} == {"level.py:level"}


def test_a_metric_that_needs_targets_is_refused_without_them():
    with pytest.raises(UserError, match="ssim needs targets"):
        zoombench.score(texture(0), metrics="niqe,ssim")


def test_no_rows_colours_are_matched_to_another_rows(project):
    save("old/a.png", texture(0, 16, 16))
    for name, level in (("dark", 40), ("light", 200)):
        save(f"{name}/a.png", np.full((32, 32, 3), level, np.uint8))
    Path("set.yaml").write_text("{root: old, inputs: .}")
    Path("level.py").write_text("def level(prediction, higher_is_better=True):\n    return prediction.mean()\n")
    rows = ({"method": "external", "variant": name, "settings": {"predictions": name}} for name in ("dark", "light"))
    project.experiment(*rows)
    project.run("--data", "set.yaml", "--scales=2", "--metrics=level.py:level", "--protocol=rgb-matched")
    levels = {row["variant"]: float(row["value"]) for row in read_scores("runs/e")}
    assert levels["light"] == pytest.approx(5 * levels["dark"])
