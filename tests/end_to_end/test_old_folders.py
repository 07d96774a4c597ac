"""What users stored with earlier releases opens whole. Each archive also has what that release printed and zoomed."""

import csv
import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from helpers import ROOT, read_scores, write_experiment
from PIL import Image

import zoombench

FORMAT_2, MIXED = "format-2", "formats-1-and-2"
TRAINED_RUN = {FORMAT_2: "study@2", MIXED: "study@1"}
ZOOMS = {
    "edsr": ("edsr", "small.png"),
    "module": ("module", "small.png"),
    "tiny": ("tiny.py", "small.dng"),
    "zic": ("zic", "small.dng"),
}


@pytest.fixture(params=[FORMAT_2, MIXED])
def archive(request, cli):
    shutil.unpack_archive(ROOT / f"tests/support/{request.param}.tar.xz")
    return request.param


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in Path(folder).rglob("*")}


def cells(table):
    return [line[-2:] for line in csv.reader(table.read_text("utf-8").splitlines())]


def assert_zooms_as_it_did(cli, name, weights):
    method, picture = ZOOMS[name]
    result = cli("zoom", picture, "now.png", "--overwrite", "--method", method, "--weights", weights)
    assert result.code == 0, result.err
    now, then = (np.asarray(Image.open(file), int) for file in ("now.png", f"zoomed/{name}.png"))
    assert abs(now - then).max() <= 1


def zoomed_then():
    return sorted(path.stem for path in Path("zoomed").iterdir())


def test_its_history_and_scores_are_the_same(archive, cli):
    listed = json.loads(cli("history", "--json").out)
    assert [run["run"] for run in listed] == ["kernels@1", "study@1", "study@2"]
    for name in ("kernels", "study@1", "study", "sweep-widths"):
        then = [(line["variant"], line["image"], float(line["value"])) for line in read_scores(f"runs/{name}")]
        now = zoombench.load(name).scores
        assert list(zip(now.variant, now.image, now.value, strict=True)) == then


@pytest.mark.slow
def test_its_tables_and_reports_are_the_same(archive, cli):
    tables = {path: cells(path) for path in Path("runs").glob("*/tables/*.csv") if "differences" not in path.name}
    scores = {path: path.read_bytes() for path in Path("runs").glob("*/scores.csv")}
    for path in (*tables, *scores):
        path.unlink()
    for arguments in (("tables",), ("tables", "study@1"), ("report",), ("status",), ("compare", "study@1", "study")):
        assert cli(*arguments).code == 0
    assert {path: cells(path) for path in tables} == tables
    assert {path: path.read_bytes() for path in scores} == scores
    assert "Tiny" in Path("runs/study/report.html").read_text("utf-8")


@pytest.mark.slow
def test_after_clean_its_weights_zoom_as_they_did_from_the_run_and_from_a_file(archive, cli):
    run = TRAINED_RUN[archive]
    assert cli("export", run, "--what", "predictions", "--to", "stored").code == 0
    assert cli("clean", "--yes").code == 0
    assert not list(Path("runs/_store/predictions").rglob("*.npy"))
    assert cli("export", run, "--what", "weights", "--to", "weights").code == 0
    for name in zoomed_then():
        assert_zooms_as_it_did(cli, name, f"runs/{run}")
        for folder in ("weights", "exported") if archive == FORMAT_2 else ("weights",):
            file = shutil.copy(f"{folder}/{name}-full-x4.safetensors", ".")  # It must lie beside the user's network.
            assert_zooms_as_it_did(cli, name, file)
    assert zoombench.load(run).model("tiny").method.width == 4


@pytest.mark.slow
def test_a_new_run_starts_from_its_weights(archive, cli):
    edsr = {"width": 4, "blocks": 1, "start_from": f"runs/{TRAINED_RUN[archive]}"}
    keys = {"data": "mine", "metrics": ["psnr"], "simulation": {"training_pairs": 1}}
    write_experiment("e.yaml", {"method": "edsr", "settings": edsr}, train={"steps": 1, "patch": 16}, **keys)
    result = cli("run", "e.yaml", "--out", "other", "--wandb", "disabled")
    assert result.code == 0, result.err
    assert TRAINED_RUN[archive] in Path("other/e/table.md").read_text("utf-8")


@pytest.mark.slow
def test_it_is_read_but_not_changed_if_it_is_read_only(archive, cli, tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    run, before = TRAINED_RUN[archive], contents("runs")
    for path in (*before, Path("runs")):
        path.chmod(path.stat().st_mode & 0o555)
    assert "study@2" in cli("history").out
    assert "done" in cli("status").out
    assert "EDSR" in cli("tables", run).out
    assert cli("report").code == 0
    for what in ("weights", "predictions"):
        result = cli("export", run, "--what", what, "--to", what)
        assert result.code == 0, result.err
    assert cli("export", "study.yaml", "--to", "inputs").code == 0
    assert_zooms_as_it_did(cli, "edsr", f"runs/{run}")
    assert zoombench.load(run).prediction("tiny", "scene2").shape == (64, 64, 3)
    cli("run", "study.yaml", "--wandb", "disabled").refused("can only be read")
    assert contents("runs") == before
