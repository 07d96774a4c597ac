"""DCSR and SelfDZSR as the release of format 1, commit 80306a6, trained them.

The archive has the manifest, scores and parts of that release's smoke run of `lenses.yaml`. Each learned tensor was
replaced by its signs at a fixed size, so that it compresses and the output is far from bicubic. SRA's last layer was
negated, so that it differs from its parent. `zoomed/` has every seventh row and column of what that release's `zoom`
made of the pair below with these weights.
"""

import shutil
from pathlib import Path

import numpy as np
import pytest
from helpers import ROOT, SMOKE, read_manifest, save, texture, write_experiment
from PIL import Image

import zoombench

pytestmark = pytest.mark.slow

ROWS = [("dcsr", "full", "dcsr"), ("dcsr", "sra", "sra"), ("selfdzsr", "full", "selfdzsr")]
NOTICE = "release 0.1.0's network, not the authors'"
DUAL = {"lenses": 2, "scales": 2, "protocol": "classic", "metrics": ["psnr"], "data": "mine"}


@pytest.fixture(autouse=True)
def folder(cli, tmp_path):
    """The wide view has odd sides and needs two tiles, and the overlap is wider than SelfDZSR's predictor sees."""
    shutil.unpack_archive(ROOT / "tests/support/format-1-dual-lens.tar.xz", tmp_path)
    assert read_manifest(tmp_path / "runs/lenses")["format"] == 1
    scene = texture(0, 256, 704)
    save(tmp_path / "wide.png", np.asarray(Image.fromarray(scene).reduce(2))[:127, :351])
    save(tmp_path / "tele.png", scene[32:224, 40:664])
    for seed, name in enumerate("abc", start=1):
        save(tmp_path / f"mine/{name}.png", texture(seed, 256, 320))


def exported(cli, method, variant):
    assert cli("export", "lenses", "--what", "weights", "--to", "weights").code == 0
    (path,) = (path for path in Path("weights").glob(f"{method}*") if ("sra" in path.name) == (variant == "sra"))
    return str(path)


@pytest.mark.parametrize("source", ["run", "exported"])
@pytest.mark.parametrize(("method", "variant", "picture"), ROWS)
def test_they_zoom_as_they_did_and_say_whose_network_it_is(cli, method, variant, picture, source):
    weights = "runs/lenses" if source == "run" else exported(cli, method, variant)
    chosen = "--method", method, "--variant", variant, "--weights", weights
    result = cli("zoom", "wide.png", "now.png", "--reference", "tele.png", *chosen)
    assert result.code == 0, result.err
    assert result.err.count(NOTICE) == 1
    now, then = (np.asarray(Image.open(name), int) for name in ("now.png", f"zoomed/{picture}.png"))
    assert abs(now[::7, ::7] - then).max() <= 1


@pytest.mark.parametrize("row", ["dcsr/full", "dcsr/sra", "selfdzsr"])
def test_python_loads_them(row, capfd):
    assert zoombench.load("lenses").model(row).method.part.startswith("methods.retired")
    assert NOTICE in capfd.readouterr().err


@pytest.mark.parametrize("method", ["dcsr", "selfdzsr"])
def test_a_table_scores_an_exported_file_and_says_whose_network_it_is(cli, method):
    write_experiment("e.yaml", {"method": method, "settings": {"weights": exported(cli, method, "full")}}, **DUAL)
    result = cli("run", "e.yaml", *SMOKE)
    assert result.code == 0, result.err
    assert NOTICE in Path("runs/e/table.md").read_text()


@pytest.mark.parametrize("method", ["dcsr", "selfdzsr"])
def test_they_cannot_be_trained_further(cli, method, vgg16):
    write_experiment("e.yaml", {"method": method, "settings": {"start_from": exported(cli, method, "full")}}, **DUAL)
    result = cli("run", "e.yaml", *SMOKE)
    assert result.code != 0
    assert "leave out `start_from`" in result.err


def test_reuse_stale_does_not_rank_them_as_the_authors_networks(cli, unestimated, vgg16):
    result = cli("run", "lenses.yaml", *SMOKE, "--reuse-stale", "dcsr,selfdzsr", "--dry-run")
    assert "--reuse-stale found no weights" in result.err
