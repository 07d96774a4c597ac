"""Which of an experiment's values are paths, and finding them again after a move."""

import os
import shutil
import subprocess
import sys
from copy import deepcopy
from pathlib import Path
from typing import Literal

import numpy as np
import pytest
from helpers import SMOKE, command, photo_folder, write_experiment
from PIL import Image

from benchmark.config.loading import load_config
from benchmark.config.moved import relocated
from benchmark.config.paths import anchored, in_settings, portable
from methods.facts import CodeName
from zoomkit.settings import Settings


def experiment(place):
    """Every kind of path starts with `place`, and nothing else does."""
    callbacks = [f"{place}c.py:A", {"name": f"{place}c.py:B", "args": {"name": "d.py"}}, "package:C"]
    module = {"network": f"{place}arch.py:Net", "loss": "l1", "args": {"file": "x.pt"}}
    return {
        "description": "notes.py",
        "data": [f"{place}set", "photos"],
        "split_file": {"set": f"{place}split.yaml"},
        "metrics": ["psnr", f"{place}metric.py:sharpness"],
        "simulation": {"sensors": ["dslr", f"{place}camera.yaml"]},
        "train": {"callbacks": callbacks},
        "tracking": {"loggers": [f"{place}log.py:Log"]},
        "settings": {"edsr": {"weights": {2: f"{place}x2.pt"}, "trained_on": "DIV2K"}},
        "rows": [
            {"method": "edsr", "profiles": {"paper": {"start_from": f"{place}start.pt"}}},
            {"method": "module", "settings": module | {"train": {"callbacks": deepcopy(callbacks)}}},
            {"method": "external", "settings": {"predictions": f"{place}results"}},
            {"method": f"{place}absent.py:Mine", "settings": {"weights": "unknown.pt"}},
        ],
        "grid": {"method": "vdsr", "axes": {"weights": [f"{place}a.mat", f"{place}b.mat"], "width": [8]}},
        "profiles": {"paper": {"train_data": [f"{place}more"]}},
    }


def test_every_path_is_anchored_and_made_portable_again(tmp_path):
    written = experiment("")
    absolute = anchored(written, tmp_path)
    assert written == experiment("")
    assert absolute == experiment(f"{tmp_path}/") == anchored(absolute, tmp_path / "other")
    assert portable(absolute) == written
    assert portable(absolute, tmp_path / "runs") == experiment("../")


def test_what_an_alias_shares_is_changed_once(tmp_path):
    shared = {"weights": str(tmp_path / "w.pt")}
    rows = portable({"rows": [{"method": name, "settings": shared} for name in ("edsr", "rcan")]}, tmp_path / "runs")
    assert [row["settings"] for row in rows["rows"]] == [{"weights": "../w.pt"}] * 2


@pytest.mark.parametrize("value", [None, 3, "text", [3, None], {"rows": 3, "method": [], "callbacks": 3}])
@pytest.mark.parametrize("key", ["rows", "grid", "profiles", "settings", "simulation", "metrics", "train", "tracking"])
def test_malformed_values_are_left_for_validation(tmp_path, key, value):
    assert anchored({key: value}, tmp_path) == {key: value}


class Inner(Settings):
    file: Path | None = None


class Typed(Settings):
    choice: Literal["auto"] | Path = "auto"
    text: str | Path = ""
    code: CodeName = ""
    inner: tuple[Inner, ...] = ()


@pytest.mark.parametrize(
    ("settings", "changed"),
    [
        ({"choice": ["auto", "a", 2024, None]}, {"choice": ["auto", "A", "2024", None]}),
        ({"text": "a", "unknown": "a"}, {"text": "a", "unknown": "a"}),
        ({"code": ["a.py:f", "a:f"]}, {"code": ["A.PY:F", "a:f"]}),
        ({"inner": [{"file": "a"}], "inner.file": ["b"]}, {"inner": [{"file": "A"}], "inner.file": ["B"]}),
    ],
)
def test_a_setting_is_a_path_by_its_type(settings, changed):
    assert in_settings(Typed, settings, str.upper) == changed


def test_numbers_in_a_paths_place_stay_numbers():
    row = {"method": "raw-to-srgb", "settings": {"weights": "w.pth", "daylight": [2, 1.0, 1.5]}}
    assert load_config({"rows": [row]}).variants[0].method.daylight == (2, 1, 1.5)


def test_the_longest_end_of_an_old_path_finds_its_file(tmp_path, monkeypatch):
    for name in ("new/arch.py", "new/models/arch.py", "shared/pca.npy", "kept.txt", "here/loss.py"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    monkeypatch.chdir(tmp_path / "here")
    stay = ["arch.py", "/gone/none.py:Net", str(tmp_path / "kept.txt"), "/" + "x" * 5000, 3]
    old = ["/gone/old/models/arch.py:Net", "/gone/old/arch.py", {"pca": "/gone/old/../shared/pca.npy"}, "/gone/loss.py"]
    found = relocated([*old, *stay], tmp_path / "new/runs")
    pca = found[2].pop("pca")
    assert Path(pca).samefile(tmp_path / "shared/pca.npy")
    assert found == [
        f"{tmp_path}/new/models/arch.py:Net",
        f"{tmp_path}/new/arch.py",
        {},
        f"{tmp_path}/here/loss.py",
        *stay,
    ]


def test_a_moved_run_is_found_by_its_number_even_while_it_is_the_latest(tmp_path):
    for name in ("base", "base@1"):
        (tmp_path / "runs" / name).mkdir(parents=True)
    found = relocated(["/gone/runs/base@1", "/gone/runs/base@2"], tmp_path / "runs")
    assert found == [f"{tmp_path}/runs/base@1", f"{tmp_path}/runs/base@2"]


@pytest.mark.skipif(os.name != "posix", reason="Only POSIX marks a shared folder.")
def test_no_code_is_taken_from_a_folder_that_everyone_shares(tmp_path):
    (tmp_path / "arch.py").touch()
    tmp_path.chmod(0o1777)
    assert relocated("/gone/arch.py:Net", tmp_path / "runs") == "/gone/arch.py:Net"


NETWORK = """
from torch import nn


class Net(nn.Sequential):
    def __init__(self, scale):
        super().__init__(nn.Conv2d(3, 3 * scale**2, 3, padding=1), nn.PixelShuffle(scale))
"""


@pytest.mark.slow
def test_a_moved_project_finds_its_network(tmp_path):
    def run(folder, *arguments):
        done = subprocess.run(arguments, cwd=folder, capture_output=True, text=True, check=False)
        assert done.returncode == 0, done.stderr

    old, new = tmp_path / "project", tmp_path / "archive/renamed"
    photo_folder(old / "mine")
    (old / "models").mkdir()
    (old / "models/arch.py").write_text(NETWORK)
    row = {"method": "module", "settings": {"network": "models/arch.py:Net", "skip": True}}
    write_experiment(old / "e.yaml", row, data="mine", scales=2)
    zoom = "--method", "module", "--scale", 2, "--weights"
    run(old, *command("run", "e.yaml", *SMOKE))
    run(old, *command("zoom", "mine/scene0.png", tmp_path / "before.png", *zoom, "runs/e"))
    shutil.move(old, new)
    run(tmp_path, *command("zoom", new / "mine/scene0.png", "after.png", *zoom, new / "runs/e"))
    assert np.array_equal(Image.open(tmp_path / "before.png"), Image.open(tmp_path / "after.png"))
    run(new, sys.executable, "-c", "import zoombench; zoombench.load('e').model('module')")
    run(new, *command("export", "e", "--what", "weights", "--to", "weights"))
    run(new, *command("export", "e@1", "--to", "inputs"))
