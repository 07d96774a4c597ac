"""A user's metric: one function in a file, or behind an entry point."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import yaml
from helpers import ROOT, read_manifest, read_scores, write_experiment
from user_method import MINE, edit

import zoombench

pytestmark = pytest.mark.slow

METRIC = """
from norms import size

def error(prediction, target, higher_is_better=False, heading="Error", digits=6):
    return size(prediction - target)
"""
NORMS = "def size(x):\n    return abs(x).mean()\n"
OWN, NAME, BICUBIC = "own/measures.py:error", "measures.py:error", {"method": "bicubic"}
GREY, DARK = (np.full((12, 16, 3), value, np.uint8) for value in (153, 51))


@pytest.fixture(autouse=True)
def own(cli):
    Path("own").mkdir()
    Path("own/measures.py").write_text(METRIC)
    Path("own/norms.py").write_text(NORMS)


def values(folder="runs/e", metric=NAME):
    return np.array([float(row["value"] or "nan") for row in read_scores(folder) if row["metric"] == metric])


def scored(text, *others, **options):
    Path("m.py").write_text(text)
    return list(zoombench.score(GREY, DARK, metrics=["m.py:f", *others], **options)["value"])


def test_the_function_gets_its_own_floats_and_sees_edits(cli):
    text = """
def f(target, prediction, higher_is_better=True):
    assert prediction.shape == (12, 16, 3) and prediction.dtype == "float32"
    prediction -= target
    return prediction.mean()
"""
    assert scored(text, "psnr") == pytest.approx([0.4, 7.9588], abs=1e-4)
    assert scored(text.replace("-=", "+=")) == pytest.approx([0.8])


def test_only_a_function_that_takes_a_mask_is_scored_under_one():
    mask = np.zeros((12, 16), bool)
    mask[:3] = True
    masked = "def f(prediction, mask, higher_is_better=True): return mask.mean()"
    assert scored(masked, masks=mask) + scored(masked) == [0.25, 1]
    with pytest.raises(zoombench.UserError, match="not defined under a mask"):
        scored("def f(prediction, higher_is_better=True): return 1", masks=mask)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("def f(prediction, target): return 1", "does not say its direction"),
        ("def f(prediction, higher_is_better='no'): return 1", "higher_is_better"),
        ("def f(sr, hr, higher_is_better=True): return 1", "must take `prediction`"),
        ("def f(prediction, higher_is_better=True): return prediction", "return one number"),
        ("def f(prediction, higher_is_better=True): return 1e999", "no finite number"),
        ("def f(prediction, higher_is_better=True):\n    return 1 / 0", "ZeroDivisionError.* in line 2"),
        ("def f(prediction, higher_is_better=True, heading='PSNR'): return 1", "both have the heading"),
        ("def f(prediction, higher_is_better=True, reads='no.txt'): return 1", "not a file"),
        ("f = 3", "not a function"),
        ("g = 3", "cannot be imported"),
    ],
)
def test_mistakes_are_named(text, words):
    with pytest.raises(zoombench.UserError, match=words):
        scored(text, "psnr")


def test_an_entry_point_is_listed_and_scores(cli, tmp_path, monkeypatch):
    (info := tmp_path / "own/mine-1.0.dist-info").mkdir()
    (info / "METADATA").write_text("Name: mine\nVersion: 1.0\n")
    (info / "entry_points.txt").write_text("[zoombench.metrics]\nmae = measures:error\nbroken = absent:f\n")
    monkeypatch.syspath_prepend(tmp_path / "own")
    listed = {each["name"]: each for each in json.loads(cli("list", "metrics", "--json").out)}
    assert (listed["mae"]["higher_is_better"], listed["mae"]["defined_under_mask"]) == (False, False)
    assert "cannot be imported" in listed["broken"]["description"]
    assert list(zoombench.score(GREY, DARK, metrics="MAE")["value"]) == pytest.approx([0.4])


@pytest.mark.parametrize("budget", [10, 0])
def test_an_edit_scores_again_and_trains_nothing(project, budget):
    project.experiment(MINE, predictions_gb=budget)
    project.run(f"--metrics={OWN},psnr")
    first = values()
    assert first.size and (first > 0).all()
    edit("own/norms.py", "abs(x)", "abs(2 * x)")
    project.run(f"--metrics={OWN},psnr")
    assert values() == pytest.approx(2 * first)
    compared = json.loads(project.cli("compare", "runs/e@1", "runs/e@2", "--json").out)
    assert compared["code"] == [f"the metric {NAME}"]
    assert {each["metric"]: each["difference"] for each in compared["scores"]} == {NAME: None, "psnr": 0}
    assert project.trainings == 1


def test_a_metric_in_the_methods_own_file_and_a_file_that_it_reads(project):
    function = "\ndef level(prediction, higher_is_better=True, reads=['offset.txt', 'k.txt']):\n"
    with Path("mine.py").open("a") as file:
        file.write(function + "    with open('k.txt') as file:\n        return 1 * float(file.read())\n")
    Path("k.txt").write_text("3")
    for change, expected in ((None, 3), (("mine.py", "1 * float", "2 * float"), 6), (("k.txt", "3", "4"), 8)):
        if change:
            edit(*change)
        project.run("--metrics=mine.py:level")
        assert set(values(metric="mine.py:level")) == {expected}
    assert project.trainings == 1


def test_a_file_need_be_listed_only_if_the_replay_does_not_read_it(study):
    text = "def f(prediction, higher_is_better=True):\n    return float(open('k.txt').read()) if {} else 0\n"
    Path("m.py").write_text(text.format("True"))
    for value in (3, 4):
        Path("k.txt").write_text(str(value))
        assert study.scores(rows=[BICUBIC], metrics=["m.py:f"]) == [value]
    Path("m.py").write_text(text.format("len(prediction) == 48"))
    assert "reads k.txt only for some pictures" in study.failure(rows=[BICUBIC], metrics=["m.py:f"])


def test_a_kept_run_needs_neither_the_file_nor_torch(project, tmp_path):
    edit("own/measures.py", '"Error"', r'"=<b>50%_$x^$ & \\input{x}"')
    claim = {"text": "Ours errs less.", "better": "mine", "than": "bicubic", "metric": "measures.py:error"}
    keys = {"data": "../photos of mine", "simulation": {"training_pairs": 1}, "train": {"steps": 2}, "claims": [claim]}
    write_experiment("own/e.yaml", BICUBIC, {"method": "../mine.py"}, metrics=f"{NAME}, psnr", **keys)
    assert project.cli("run", "own/e.yaml", "--profile", "smoke", "--wandb", "disabled").code == 0
    shutil.rmtree("own")
    script = (
        f"import sys; sys.path.insert(0, {str(ROOT)!r}); import zoombench\n"
        "print([table.to_csv() for table in zoombench.load('runs/e').tables.values()])\n"
        "assert 'torch' not in sys.modules"
    )
    tables = subprocess.check_output([sys.executable, "-X", "utf8", "-c", script], encoding="utf-8")
    assert "{x} ↓" in tables and "against Bicubic" in tables
    for command in (("tables",), ("report",), ("compare", "runs/e", "runs/e")):
        assert project.cli(*command).code == 0
    texts = {path.name: path.read_text() for path in Path("runs/e").glob("*.*") if path.suffix not in (".pdf", ".png")}
    assert not any(str(tmp_path) in text for text in texts.values())
    assert r"50\%\_\$x" in texts["table.tex"] and r"\input{x}" not in texts["table.tex"]
    assert "<b>50" not in texts["report.html"]


def test_one_row_without_a_value_takes_none_from_the_others(project):
    project.experiment(BICUBIC, MINE)
    project.run(f"--metrics={OWN}")
    edit("own/norms.py", "mean()", f"mean() if abs(x).mean() < {values().mean()} else float('nan')")
    project.run(f"--metrics={OWN}")
    assert np.isnan(values()).any() and np.isfinite(values()).any()
    assert "gave no finite number" in Path("runs/e/table.md").read_text()


def test_it_chooses_the_best_weights_by_its_direction(project):
    project.experiment(MINE, train={"steps": 3, "validate_every": 1, "keep": "best"})
    kept = []
    for _ in range(2):
        project.run(f"--metrics={OWN}", "--split=validation")
        curves = zoombench.load("runs/e").curves
        kept.append((values().mean(), curves[curves["name"] == f"validation/{NAME}"]["value"]))
        edit("own/measures.py", "higher_is_better=", "higher_is_better=not ")
    (least, curve), (most, _) = kept
    assert least < most
    assert (least, most) == pytest.approx((curve.min(), curve.max()), rel=1e-3)


def test_a_sweep_chooses_by_it(project):
    fixed = {"method": "mine.py", "data": "photos of mine", "profile": "smoke", "train.steps": 2, "metrics": OWN}
    parameters = {key: {"value": value} for key, value in fixed.items()} | {"width": {"values": [2, 4]}}
    sweep = {"method": "grid", "parameters": parameters, "metric": {"name": f"validation/{NAME}", "goal": "maximize"}}
    Path("s.yaml").write_text(yaml.safe_dump(sweep))
    project.cli("sweep", "s.yaml", "--wandb", "disabled").refused("worst setting")
    edit("s.yaml", "maximize", "minimize")
    assert project.cli("sweep", "s.yaml", "--wandb", "disabled").code == 0
    trials = [json.loads(path.read_text()) for path in Path("runs/sweep-s").glob("trials/*/trial.json")]
    least, most = sorted(trials, key=lambda trial: trial["means"][NAME])
    best = yaml.safe_load(Path("runs/sweep-s/sweep-s-best.yaml").read_text())
    assert best["rows"][1]["settings"]["width"] == least["values"]["width"] != most["values"]["width"]
    assert best["metrics"] == [f"../../{OWN}"]


@pytest.mark.parametrize("budget", [10, 0])
def test_workers_give_the_same_scores(project, budget):
    project.experiment(BICUBIC, predictions_gb=budget)
    project.run(f"--metrics={OWN}", "--jobs", "2")
    project.run(f"--metrics={OWN}", "--out", "alone")
    assert values().size and list(values()) == list(values("alone/e"))
    assert read_manifest("runs/e")["metric_facts"] == read_manifest("alone/e")["metric_facts"]
