import csv
import io
import subprocess

import pytest
from helpers import SMOKE, photo_folder, write_experiment

from benchmark.manifest import load_manifest
from benchmark.reporting.comparison import comparison_tables
from benchmark.reporting.table import DASH, rank

HOSTILE = r"a_b & 50% #1 {x}~^\ <script> $x$ |--|"


def test_marks_follow_the_printed_value():
    texts = ["0.20", "0.10", DASH, "0.10", "0.30"]
    assert [cell.mark for cell in rank(texts, higher_is_better=False)] == ["second", "best", None, "best", None]
    assert [cell.mark for cell in rank(texts, higher_is_better=True)] == ["second", None, None, None, "best"]


@pytest.fixture
def folder(cli, tmp_path):
    labels = [HOSTILE, "[1] first", "*Łódź 写 \\input{x}"]
    rows = [{"method": "bicubic", "variant": f"=v{index}", "label": label} for index, label in enumerate(labels)]
    data = photo_folder(tmp_path / "50% $a_{b$ é", 8)
    write_experiment("a_b #1.yaml", *rows, description=HOSTILE)
    assert cli("run", "a_b #1.yaml", *SMOKE, "--data", data, "--scales=2,4").code == 0
    return tmp_path / "runs/a_b #1"


@pytest.mark.parametrize("options", ["", "twocolumn"])
def test_latex_compiles_with_any_names(folder, pdflatex, options):
    (folder / "page.tex").write_text(
        rf"\documentclass[{options}]{{article}}\usepackage{{booktabs,multirow,xcolor,graphicx}}"
        r"\begin{document}\input{table}\input{table}\includegraphics[width=\linewidth]{crops}\end{document}".replace(
            r"\includegraphics", r"\noindent\includegraphics"
        )
    )
    done = subprocess.run(["pdflatex", "-halt-on-error", "page"], cwd=folder, capture_output=True, text=True, input="")
    assert done.returncode == 0, done.stdout
    text = subprocess.check_output(["pdftotext", folder / "page.pdf", "-"], text=True)
    for printed in ("& 50% #1 {x}", "<script> $x$ |--|", "[1] first", "[U+5199] \\input{x}", "(simulated)"):
        assert printed in text


def test_names_stay_text_in_markdown_and_csv(folder):
    markdown = (folder / "table.md").read_text()
    assert "<script>" not in markdown
    assert len({line.replace(r"\|", "").count("|") for line in markdown.splitlines()[:5]}) == 1
    assert next(csv.DictReader(io.StringIO((folder / "scores.csv").read_text())))["variant"] == "'=v0"


def test_one_missing_image_leaves_a_dash_not_a_smaller_mean(folder):
    manifest = load_manifest(folder)
    first, *rest = manifest.scores
    table = comparison_tables(
        manifest.but(scores=(first.but(values=(None, *first.values[1:]), reason="it broke"), *rest))
    )[0]
    assert [row[3].text == DASH for row in table.rows] == [True, False, False]
    assert "it broke" in table.caption
