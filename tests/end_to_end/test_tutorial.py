"""The tutorial and its notebook, as they are written."""

import re
import shlex
import shutil
import subprocess
from pathlib import Path
from statistics import fmean

import nbformat
import pytest
from helpers import ROOT, read_scores
from nbclient import NotebookClient

FILES = {"python": ["net.py"], "yaml": ["study.yaml", "look.yaml"], "latex": ["paper.tex"]}


@pytest.mark.slow
def test_the_tutorial_ends_in_a_paper(cli, real, pdflatex, monkeypatch):
    monkeypatch.setenv("WANDB_MODE", "disabled")
    for split, camera in (("train", "Canon"), ("test", "Nikon")):
        for kind in ("LR", "HR"):
            (folder := Path("my-pairs", split, kind)).mkdir(parents=True)
            for path in sorted(real.glob(f"pairs/RealSR_crop128/test_{kind}/{camera}*"))[:6]:
                shutil.copy(path, folder)
    names = {language: iter(files) for language, files in FILES.items()}
    for language, text in re.findall(r"```(\w+)\n(.*?)```", (ROOT / "docs/tutorial.md").read_text("utf-8"), re.DOTALL):
        if language in names:
            Path(next(names[language])).write_text(text)
        for words in map(shlex.split, text.splitlines() if language == "sh" else ()):
            if words[0] == "python":
                result = cli(*words[3:])
                assert result.code == 0, result.err
            else:
                subprocess.run(words, check=True, input="", text=True)
    assert not re.findall(r"Overfull|undefined", Path("paper.log").read_text(errors="replace"))
    paper = " ".join(subprocess.check_output(["pdftotext", "paper.pdf", "-"], text=True).split())
    ours = fmean(
        float(r["value"]) for r in read_scores("runs/study") if (r["variant"], r["metric"]) == ("gated", "psnr")
    )
    assert f"reaches {ours:.2f} dB" in paper
    assert paper.count(f"{ours:.2f}") > 1
    assert all(words in paper for words in ("Our pairs", "Ground truth", "Enhanced"))


@pytest.mark.slow
def test_the_notebook(tmp_path):
    notebook = nbformat.read(ROOT / "docs/tutorial.ipynb", 4)
    NotebookClient(notebook, timeout=300, resources={"metadata": {"path": tmp_path}}).execute()
    shown = [output.get("data", {}) for cell in notebook.cells for output in cell.get("outputs", ())]
    assert any("psnr" in each.get("text/html", "") for each in shown)
    assert any("image/png" in each for each in shown)
