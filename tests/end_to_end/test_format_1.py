"""A small project whose `runs/` and leaderboard entry were written by the release of format 1, commit 80306a6."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from helpers import ROOT, read_manifest, stamps
from PIL import Image

import zoombench
from benchmark.datasets.pairs import StoredPair
from benchmark.running.saved_plans import saved_plans
from benchmark.store import Store
from methods.inference import zoom
from zoomkit.imaging.isp import render_8_bits

RUN = "run", "study.yaml", "--wandb", "disabled"
# These recipes have changed since.
RUN += ("--settings.zic={kernel_softmax: true, kernel_steps: 0.2, demosaiced_skip: false, detail_gate: false}",)
RUN += ("--settings.zoom-learn-zoom={isp_skip: false, warm_start: true, margin: 4}",)
BARE = "--simulation.camera.target_blur=0"  # Its targets passed through no lens.


@pytest.fixture(autouse=True)
def folder(cli, tmp_path):
    shutil.unpack_archive(ROOT / "tests/support/format-1.zip", tmp_path)
    assert read_manifest(tmp_path / "runs/study")["format"] == 1


def test_it_gives_its_views_and_appears_in_history(cli):
    scores, table = (Path("runs/study", name).read_text() for name in ("scores.csv", "tables/study.csv"))
    for name in ("scores.csv", "tables/study.csv", "report.html"):
        Path("runs/study", name).unlink()
    assert cli("tables", "study@1").code == cli("report").code == cli("status").code == 0
    assert Path("runs/study/scores.csv").read_text() == scores
    rebuilt = Path("runs/study/tables/study.csv").read_text()
    assert [line.split(",")[-2:] for line in rebuilt.splitlines()] == [x.split(",")[-2:] for x in table.splitlines()]
    assert "Zoom-learn-Zoom" in Path("runs/study/report.html").read_text()
    (run,) = json.loads(cli("history", "--json").out)
    assert (run["run"], run["profile"], run["command"]) == ("study@1", "quick", "run study.yaml --profile=quick")


@pytest.mark.parametrize("method", ["zic", "zoom-learn-zoom"])
def test_its_models_still_predict_what_they_did(method):
    run, scale, store = zoombench.load("study"), 4, Store(Path("runs"))
    (saved,) = saved_plans(store).values()
    (pair,) = (task.key.partition("-")[0] for task in saved.tasks if task.stage == "score")
    zoomer = run.model(method)
    picture = zoom(zoomer, zoomer.method.contract(scale, "raw"), StoredPair(store, pair).input.load(), 256).picture
    assert abs(render_8_bits(picture).transpose(1, 2, 0).astype(int) - run.prediction(method, "scene2")).max() <= 1


def test_it_survives_clean_and_zooms_as_it_did(cli):
    assert cli("history").code == 0
    parts, pairs = stamps("runs", "parts"), stamps("runs", "pairs")
    assert cli(*RUN, BARE, "--methods", "bicubic").code == cli("clean", "--yes").code == 0
    assert (stamps("runs", "parts"), stamps("runs", "pairs")) == (parts, pairs)
    assert "of study@1" in cli("zoom", "mine/scene0.png", "a.png", "--method", "edsr", "--weights", "runs/study").err
    now, then = (np.asarray(Image.open(name), int) for name in ("a.png", "zoomed.png"))
    assert abs(now - then).max() <= 1
    assert cli("export", "study@1", "--what", "weights", "--to", "weights").code == 0
    assert len(list(Path("weights").iterdir())) == 4


def test_its_entry_builds_beside_a_new_one(cli):
    assert cli(*RUN, BARE, "--methods", "bicubic,tiny").code == 0
    assert cli("leaderboard", "add", "study", "--name", "new").code == 0
    assert Path("leaderboards/boards/mine-simulated-rgb.md").read_text().count("| [Zoom-learn-Zoom]") == 1


def test_its_entry_is_ranked_apart_from_one_on_todays_targets(cli):
    assert cli(*RUN, "--methods", "bicubic").code == cli("leaderboard", "add", "study", "--name", "new").code == 0
    today, *earlier = Path("leaderboards/boards/mine-simulated-rgb.md").read_text().split("## ")[1:]
    assert "through a lens of 0.75" in today
    assert "#new-" in today and "#study-" not in today
    assert earlier and not any("#new-" in table for table in earlier)
