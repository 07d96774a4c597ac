"""What users write as `degradation`, and which rows and datasets it reaches."""

import shutil
from pathlib import Path

import numpy as np
import pytest

from benchmark.config.loading import load_config
from benchmark.config.values import parse_overrides
from benchmark.datasets.degrading.degradations import load_degradation
from benchmark.running.keys import spec_key
from benchmark.sweeps.trial import trial_config
from methods.provenance.loading import fresh_code
from zoomkit.errors import UserError

OWN = """
import numpy as np
from pathlib import Path
def dim(target, scale, rng, gain=1):
    return gain * np.load(Path(__file__).with_name("level.npy")) * target.numpy()[:, ::scale, ::scale]
"""


def recipes(experiment, *arguments):
    config = load_config(experiment, "smoke", parse_overrides(arguments))
    return [variant.method.train.degradation for variant in config.variants]


def row(method="edsr", variant="full", **settings):
    return {"method": method, "variant": variant, "settings": settings}


def test_a_rows_own_lies_over_the_experiments():
    rows = [row(), row(variant="b", degradation={"noise_range": 5}), row(variant="c", degradation="BSRGAN")]
    rows += [
        row(variant="d", pairs="bicubic"),
        row(variant="e", degradation="none"),
        *map(row, ("bicubic", "srmd", "zic")),
    ]
    found = recipes({"degradation": "stablesr", "rows": rows}, "--degradation.jpeg_range=[70,80]")
    assert [each and each.title for each in found] == [
        "stablesr with jpeg_range [70, 80]",
        "stablesr with jpeg_range [70, 80] and noise_range 5",
        "bsrgan",
        *[None] * 5,
    ]
    assert (found[1].noise_range, found[1].noise_range2, found[1].sinc_prob) == ((5, 5), (1, 12), 0.1)
    for key in ("degradation", "train.degradation", "settings.edsr.degradation"):
        assert (
            recipes({"rows": [row()]}, f"--{key}.sinc_prob=0", f"--{key}=stablesr")[0].title
            == "stablesr with sinc_prob 0"
        )


def test_grids_and_sweeps_vary_only_the_training():
    grid = {"method": "edsr", "axes": {"degradation.sinc_prob": [0, 1]}}
    found = recipes({"degradation": "real-esrgan", "rows": [row()], "grid": grid})
    assert [each.sinc_prob for each in found] == [0.1, 0, 1]
    config, _ = trial_config("s", {"method": "edsr", "degradation": "stablesr", "degradation.sinc_prob": 1})
    assert config.variants[0].method.train.degradation.sinc_prob == 1
    assert config.experiment.track.degradation == load_degradation("stablesr")


@pytest.mark.parametrize(
    ("given", "words"),
    [
        (row(degradation="realesrgan"), "real-esrgan"),
        (row(degradation={"noise_range": 1}), "say which"),
        (row(degradation={"name": "bsrgan", "noise_rang": 1}), "noise_range"),
        (row(degradation={"name": "bsrgan", "jpeg_range": [90, 30]}), "lower end"),
        (row(degradation={"name": "real-esrgan", "kernel_prob2": [1]}), "kernel_prob2"),
        (row(degradation={"name": "real-esrgan", "l1_gt_usm": False}), "percep_gt_usm"),
        (row(degradation="absent.yaml"), "does not exist"),
        (row(degradation="bsrgan", pairs="dataset"), "`pairs`"),
        (row(degradation="ntire-raw"), "takes RGB"),
        (row("bicubic", degradation="bsrgan"), "not trained"),
        (row("srmd", degradation="bsrgan"), "its own training inputs"),
    ],
)
def test_mistakes_are_named(given, words):
    with pytest.raises(UserError, match=words):
        recipes({"rows": [given]})


def test_a_key_follows_values_code_and_files_but_no_names(tmp_path):
    def key(folder, written):
        (folder / "e.yaml").write_text(f"rows: [{{method: edsr, settings: {{degradation: {written}}}}}]")
        with fresh_code():
            return spec_key(load_config(str(folder / "e.yaml"), "smoke").variants[0].method.parts(4)["network"], str)

    (first := tmp_path / "first").mkdir()
    (first / "Mild é.YML").write_text("name: real-esrgan\r\nsinc_prob: 1e-1\r\n")
    assert key(first, "Mild é.YML") == key(first, "real-esrgan") != key(first, "stablesr")
    (first / "own.py").write_text(OWN)
    np.save(first / "level.npy", 1.0)
    before, moved = key(first, "own.py:dim"), Path(shutil.copytree(first, tmp_path / "moved"))
    (moved / "own.py").write_text("# A comment.\n" + OWN)
    assert key(moved, "own.py:dim") == before != key(moved, "{name: 'own.py:dim', args: {gain: 0.9}}")
    np.save(moved / "level.npy", 0.99999)
    assert key(moved, "own.py:dim") != before
    (first / "own.py").write_text(OWN.replace("gain=1", "gain=0.99999"))
    assert key(first, "own.py:dim") != before
    (first / "own.py").write_text(OWN.replace("gain=1", "gain=255"))
    with pytest.raises(UserError, match="far from 0 to 1"):
        key(first, "own.py:dim")
