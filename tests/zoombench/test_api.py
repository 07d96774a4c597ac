"""`import zoombench`, as a script and as a notebook use it."""

import importlib
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import ROOT, texture
from PIL import Image
from skimage.metrics import peak_signal_noise_ratio
from training_hooks import NOTE_LOADERS
from user_method import ARCH, METHOD, edit

import zoombench

SMOKE = {"profile": "smoke", "wandb": "disabled", "metrics": ["psnr"], "show": False}


def test_importing_it_is_light_and_passes_over_a_users_files(tmp_path):
    for name in ("benchmark", "methods", "zoomkit"):
        (tmp_path / f"{name}.py").write_text("raise SystemExit('not ours')")
    code = (
        "import sys, zoombench; print({'torch', 'pandas', 'numpy'} & set(sys.modules)); zoombench.Facts, zoombench.load"
    )
    done = subprocess.run([sys.executable, "-c", code], cwd=tmp_path, capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (0, "set()\n"), done.stderr
    assert all(getattr(zoombench, name) for name in zoombench.__all__)


def test_a_result_reaches_everything_and_outlives_the_next_run(project):
    first = zoombench.run(Path("e.yaml"), **SMOKE)
    pd.testing.assert_frame_equal(first.scores, pd.read_csv("runs/e/scores.csv"))
    image = first.scores.image[0]
    picture = first.prediction("mine", image)
    edit("arch.py", "0.10", "0.90")
    second = zoombench.run("e.yaml", **SMOKE, **{"settings.mine.width": 5}, train={"steps": 3})
    assert (first.name, second.name, first.folder.name, second.folder.name) == ("e@1", "e@2", "e@1", "e")
    assert second.scores.value[0] != first.scores.value[0] == zoombench.load("runs/e@1").scores.value[0]
    assert second.settings["mine/full"]["width"] == second.model("mine").parts["network"].net[0].out_channels == 5
    assert second.curves.query("name == 'train/loss'").step.tolist() == [1, 2, 3]
    assert second.tables["e"].iloc[0, -1] == f"{second.scores.value[0]:.2f}"
    assert (first.prediction("mine/full", image) == picture).all()
    assert (second.prediction("mine", image) != picture).any()
    with pytest.raises(zoombench.UserError, match="unknown row"):
        first.model("zic")

    low = texture(5, 20, 24)
    Image.fromarray(low).save("low.png")
    (written,) = zoombench.zoom("low.png", "high.png", method="mine.py", weights=second)
    assert (zoombench.zoom(low / 255, method="mine.py", weights="runs/e") == np.asarray(Image.open(written))).all()


def test_scores_of_arrays_and_files(tmp_path):
    target, other = texture(0, 32, 40), texture(1, 32, 40)
    Image.fromarray(other).save(tmp_path / "other.png")
    expected = peak_signal_noise_ratio(target, other)
    for predictions, targets in (
        (other, target),
        (other / 255, target.astype(np.uint16) * 257),
        ([tmp_path / "other.png"], target[None]),
        ({"b": target, "other": other}, {"other": target}),
        (tmp_path, {"other": target}),
    ):
        assert zoombench.score(predictions, targets, metrics="psnr").value.tolist() == pytest.approx([expected])
    left = np.arange(40) < 20
    masked = zoombench.score(other, target, metrics="psnr", masks=np.tile(left, (32, 1)))
    assert masked.value[0] == pytest.approx(peak_signal_noise_ratio(target[:, left], other[:, left]))
    for wrong, cause in ((other.astype(float), "0 to 1"), (other.transpose(2, 0, 1), "height, width"), ([], "not one")):
        with pytest.raises(zoombench.UserError, match=cause):
            zoombench.score(wrong, target)


def test_a_module_that_was_edited_after_its_import_must_be_reloaded(project, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    project.run()
    mine = importlib.import_module("mine")
    try:
        first = zoombench.run("e.yaml", **SMOKE, rows=[{"method": mine.Mine}]).scores
        edit("arch.py", "0.10", "0.90")
        with pytest.raises(zoombench.UserError, match=r"arch.py has changed.*reload"):
            zoombench.run("e.yaml", **SMOKE, rows=[{"method": mine.Mine}])
        importlib.reload(sys.modules["arch"])
        second = zoombench.run("e.yaml", **SMOKE, rows=[{"method": importlib.reload(mine).Mine}]).scores
    finally:
        del sys.modules["mine"], sys.modules["arch"]
    assert first.value[0] != second.value[0] == float(project.fresh_scores()[0])


def test_a_module_imported_before_us_counts_with_its_files_and_the_values_set_on_it(project, tmp_path):
    edit("arch.py", "GAIN = 0.10", "GAIN = float(open('gain.txt').read())")

    def run(**values):
        spec = importlib.util.spec_from_file_location(
            "arch", tmp_path / "arch.py"
        )  # Our import hook does not see this.
        sys.modules["arch"] = arch = importlib.util.module_from_spec(spec)
        try:
            spec.loader.exec_module(arch)
            vars(arch).update(values)
            return zoombench.run("e.yaml", **SMOKE).scores.value[0]
        finally:
            del sys.modules["arch"]

    Path("gain.txt").write_text("0.1")
    patched, weak = run(GAIN=0.9), run()
    assert (weak, project.trainings) == (float(project.scores()[0]), 2)
    Path("gain.txt").write_text("0.9")
    assert weak != patched == run()


@pytest.mark.slow
def test_a_notebook_with_its_own_classes(project, tmp_path):
    import nbformat
    from nbclient import NotebookClient

    classes = ARCH.replace('Path(__file__).with_name("offset.txt")', 'Path("offset.txt")') + METHOD.replace(
        "from arch import Net", ""
    )
    run = f"result = zoombench.run('e.yaml', rows=[{{'method': Mine}}], **{SMOKE})\n"
    run += "print('is', result.scores.value[0], len(open('trainings.log').read()))"
    cells = [
        "import zoombench",
        *(classes, run, run),
        *(classes.replace("def squash(x):", 'def squash(x):\n    """Bounded."""  # A note.'), run),
        *("GAIN = 0.9", NOTE_LOADERS, run.replace("rows=", "loaders=1, rows="), "print(len(loaded), 'loaded')"),
        *("Path('offset.txt').write_text('0.05');", run),
        "zoombench.load('e')",
        "print(zoombench.zoom('photos of mine/scene0.png', method=Mine, weights='runs/e').shape)",
        *re.findall(r"```python\n(.*?)```", (ROOT / "docs/python.md").read_text("utf-8"), re.DOTALL),
    ]
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(cell) for cell in cells])
    NotebookClient(notebook, timeout=200, resources={"metadata": {"path": tmp_path}}).execute()
    outputs = [output for cell in notebook.cells for output in cell.outputs]
    printed = "".join(output.text for output in outputs if output.get("name") == "stdout")
    scores, trainings = zip(*re.findall(r"^is (\S+) (\d+)$", printed, re.MULTILINE), strict=True)
    assert trainings == ("1", "1", "1", "2", "3")
    assert (len(set(scores[:3])), len(set(scores))) == (1, 3)
    Path("offset.txt").write_text("0.01")
    assert scores[0] == project.fresh_scores()[0]
    assert "(384, 384, 3)" in printed
    assert "\n1 loaded" in printed
    assert any("<table" in output.get("data", {}).get("text/html", "") for output in outputs)
