"""Weights that earlier releases trained predict as they did, whether their network is today's or a retired one.

In the archive, 80306a6 ran `first`. Then 5ce1916 exported it and ran `second` and `stale`, of which some rows have
the weights of `first`: from an exported file, or by `--reuse-stale`. `zoomed/` has what each release made of its own.
"""

import shutil
from pathlib import Path

import numpy as np
import pytest
from helpers import ROOT, SMOKE, photo_folder, write_experiment
from PIL import Image

from benchmark.results.runs import find_run
from benchmark.running.saved_plans import config_of

OLD, OURS = "not the authors'", "not today's zic+"
TRAINED = [
    ("first", "lp-kpn", "full", OLD),
    ("first", "zoom-learn-zoom", "full", OLD),
    ("first", "zic+", "full", OURS),
    ("first", "zic", "full", ""),
    ("first", "ikc", "full", ""),
    ("second", "lp-kpn", "full", ""),
    ("second", "zoom-learn-zoom", "full", ""),
    ("second", "zic+", "full", ""),
    ("second", "zic+", "biased", OURS),
    ("second", "zic+", "planes", OURS),
]
BORROWED = [("second", "lp-kpn", "given", OLD), ("second", "zic+", "given", OURS), ("stale", "lp-kpn", "full", OLD)]


@pytest.fixture(autouse=True)
def folder(cli, tmp_path):
    shutil.unpack_archive(ROOT / "tests/support/retired.tar.xz", tmp_path)


def assert_zooms(cli, weights, method, variant, notice, like):
    picture = "in.png" if method in ("lp-kpn", "ikc") else "in.dng"
    Path("now.png").unlink(missing_ok=True)
    result = cli("zoom", picture, "now.png", "--method", method, "--variant", variant, "--weights", weights)
    assert result.code == 0, result.err
    assert [words for words in (OLD, OURS) if words in result.err] == ([notice] if notice else [])
    now, then = (np.asarray(Image.open(name), int) for name in ("now.png", f"zoomed/{like} {method} {variant}.png"))
    assert abs(now - then).max() <= 1


@pytest.mark.parametrize(("run", "method", "variant", "notice"), TRAINED + BORROWED)
def test_a_run_and_what_it_exports_zoom_as_they_did(cli, run, method, variant, notice):
    assert_zooms(cli, f"runs/{run}", method, variant, notice, like=run)
    if variant != "given":
        assert cli("export", run, "--what", "weights", "--to", "new").code == 0
        assert_zooms(cli, f"new/{method}-{variant}-x4.safetensors", method, variant, notice, like=run)


@pytest.mark.parametrize(("run", "method", "variant", "notice"), TRAINED)
def test_an_earlier_export_zooms_as_it_did(cli, run, method, variant, notice):
    """The release that exported IKC gave it six corrections, where its run had seven."""
    like = f"{run}-files" if method == "ikc" else run
    assert_zooms(cli, f"{run}-files/{method}-{variant}-x4.safetensors", method, variant, notice, like)


def test_todays_network_goes_on_from_an_earlier_export(cli):
    row = {"method": "lp-kpn", "settings": {"start_from": "second-files/lp-kpn-full-x4.safetensors"}}
    photo_folder(Path("new"), 8)
    write_experiment("e.yaml", row, data="new", simulation={"max_side": 128}, split="validation")
    result = cli("run", "e.yaml", *SMOKE)
    assert result.code == 0, result.err


@pytest.mark.parametrize("start", ["first-files/lp-kpn-full-x4.safetensors", "runs/first", "runs/stale"])
def test_a_retired_network_is_not_trained_further(cli, start):
    write_experiment("e.yaml", {"method": "lp-kpn", "settings": {"start_from": start}})
    cli("run", "e.yaml", *SMOKE).refused("retired", "start_from")


def test_a_retired_method_cannot_be_named_in_a_row(cli):
    write_experiment("e.yaml", {"method": "methods.retired.facts:RetiredLpKpn"})
    cli("run", "e.yaml", *SMOKE).refused("only predicts")


def test_a_stored_experiment_loses_only_the_settings_that_are_now_refused():
    trains = {
        variant.full_name: variant.method.train for variant in config_of(find_run("second", Path("runs"))).run_here
    }
    train = trains["lp-kpn/full"]
    assert (train.schedule.kind, train.optimiser, train.lr) == ("constant", "sgd", 1e-5)
