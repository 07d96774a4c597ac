"""Methods from outside: plug-ins, the check that holds them to the interface, and predictions made elsewhere."""

import json
import re
import shutil

import numpy as np
import pytest
from helpers import ROOT, SMOKE, photo_folder, read_scores, write_experiment

from zoomkit.imaging.files import read_picture

pytestmark = pytest.mark.slow

PAGE = (ROOT / "docs/your-method.md").read_text(encoding="utf-8")
TINY = re.search(r"```python\n(.*?)```", PAGE, re.DOTALL)[1]
OUTPUT = "return self.bicubic(low.pixels) +"


@pytest.mark.parametrize(
    ("old", "new", "failing"),
    [
        (OUTPUT, "return 255 * self.bicubic(low.pixels) +", "range"),
        (OUTPUT, "return self.bicubic(low.pixels.mul_(0.9)) +", "input unchanged"),
        (OUTPUT, "return __import__('random').SystemRandom().random() / 9 + self.bicubic(low.pixels) +", "determinism"),
        (
            OUTPUT,
            "return self.bicubic(low.pixels) if self.training and 0 else low.pixels if not self.training else",
            "shapes",
        ),
        ("    width: int", "    def halo(self, scale):\n        return 0\n\n    width: int", "tiling"),
        ("        return (batch.conf", "        self.gain = 0.5\n        return (batch.conf", "save and reload"),
        ("batch.target", "batch.wanted", "training"),
    ],
)
def test_the_check_finds_each_fault(cli, one_process, tmp_path, old, new, failing):
    assert old in TINY
    source = TINY.replace(old, new)
    if failing == "save and reload":
        source = source.replace(OUTPUT, "return getattr(self, 'gain', 1) * self.bicubic(low.pixels) +")
    path = tmp_path / f"{failing}.py"
    path.write_text(source)
    result = cli("check", path, "--json")
    assert result.code == 1
    assert failing in [check["name"] for check in json.loads(result.out) if not check["ok"]]


def test_entry_points_and_a_broken_plug_in(cli, tmp_path, monkeypatch):
    site = tmp_path / "site"
    (site / "plug-1.0.dist-info").mkdir(parents=True)
    (site / "plug-1.0.dist-info/METADATA").write_text("Metadata-Version: 2.1\nName: plug\nVersion: 1.0\n")
    (site / "plug-1.0.dist-info/entry_points.txt").write_text(
        "[zoombench.methods]\ntiny = plug:Tiny\nbad = bad_plug:Bad\n"
    )
    (site / "plug.py").write_text(TINY)
    (site / "bad_plug.py").write_text("raise RuntimeError('no driver')")
    monkeypatch.syspath_prepend(site)
    listed = {entry["name"]: entry for entry in json.loads(cli("list", "methods", "--json").out)}
    assert "no driver" in listed["bad"]["error"]
    assert listed["tiny"]["settings"]["width"] == 16
    assert cli("run", "comparison", *SMOKE, "--method", "tiny", "--methods", "tiny,Bicubic", "--scales=2").code == 0
    assert {row["method"] for row in read_scores("runs/comparison")} == {"bicubic", "tiny"}
    cli("run", "comparison", "--method", "bad").refused("no driver")
    cli("run", "comparison", "--method", "json:loads").refused("not a Method")
    cli("run", "comparison", "--methods", "edsrr").refused("'edsr'")


def test_exported_inputs_come_back_as_predictions(cli, tmp_path):
    import torch

    from zoomkit.nets.resample import Bicubic

    rows = [
        {"method": "bicubic"},
        {"method": "bicubic", "variant": "rgb", "settings": {"domain": "rgb"}},
        *({"method": "external", "variant": kind, "settings": {"predictions": kind}} for kind in ("npz", "png")),
    ]
    write_experiment("e.yaml", *rows, data=str(photo_folder(tmp_path / "mine", 8)))
    assert cli("export", "e.yaml", "--profile", "smoke").code == 0
    root = tmp_path / "runs/e/export/mine"
    assert [path.name for path in (root / "x4/test").iterdir()] == ["input"]
    assert len(list(root.glob("x4/train/target/*.npz"))) == 5
    assert json.loads((root / "pairs.json").read_text())["pairs"][0]["white_balance"] == [1.8, 1, 1.7]

    (tmp_path / "npz/x4").mkdir(parents=True)
    for path in root.glob("x4/test/input/*.npz"):
        enlarged = Bicubic("raw", 4)(torch.from_numpy(read_picture(path).pixels)[None])[0]
        np.savez(tmp_path / "npz/x4" / path.name, raw=enlarged.permute(1, 2, 0), max_val=1)
    shutil.copytree(root / "x4/test/input", "inputs", ignore=shutil.ignore_patterns("*.npz"))
    shutil.copytree("inputs", "png")
    cli("run", "e.yaml", *SMOKE).refused("32x32, not 128x128")
    assert cli("zoom", "inputs", "png", "--overwrite").code == 0
    raw, rgb, npz, png = (row["psnr"] for row in json.loads(cli("run", "e.yaml", *SMOKE, "--json").out))
    assert (npz, png) == pytest.approx((raw, rgb), abs=1e-3)
    next((tmp_path / "png").iterdir()).unlink()
    cli("run", "e.yaml", *SMOKE).refused("no prediction")
