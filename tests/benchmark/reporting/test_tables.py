import csv
import io
import subprocess

import pytest
from helpers import SMOKE, photo_folder, write_experiment
from latex import compile_paper
from manifests import manifest_of, normal_scores

from benchmark.reporting.table import DASH, rank
from benchmark.reporting.views import Tables
from benchmark.results.manifest import load_manifest
from benchmark.scoring.catalogue import METRICS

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


def test_latex_compiles_with_any_names(folder, pdflatex):
    text = compile_paper(folder)
    for printed in ("& 50% #1 {x}", "<script> $x$ |--|", "[1] first", "[U+5199] \\input{x}", "(simulated)", "Keys"):
        assert printed in text
    assert "Differences from" in subprocess.check_output(["pdftotext", folder / "preview.pdf", "-"], text=True)


def test_long_tables_and_names_fit_the_page(cli, tmp_path, pdflatex):
    labels = ["W" * 300, "写" * 40, *(f"{HOSTILE} {n}" for n in range(70))]
    manifest_of(normal_scores(range(72), 6, 2), list(METRICS), labels, description="x_" * 200).save(tmp_path / "runs/e")
    assert cli("tables").code == 0
    assert "|--| 69" in compile_paper(tmp_path / "runs/e").replace("\n", " ")


def test_a_narrow_table_takes_one_column_and_its_marks_can_be_restyled(cli, tmp_path, pdflatex):
    manifest_of(normal_scores([0, 1], 6, 1)).save(tmp_path / "runs/e")
    cli("tables")
    assert r"\begin{table}" in (tmp_path / "runs/e/table.tex").read_text()
    assert "WINNER" in compile_paper(tmp_path / "runs/e", r"\newcommand{\zoombest}[1]{WINNER}")


def test_names_stay_text_in_markdown_and_csv(folder):
    markdown = (folder / "table.md").read_text()
    assert "<script>" not in markdown
    assert len({line.replace(r"\|", "").count("|") for line in markdown.splitlines()[:5]}) == 1
    assert next(csv.DictReader(io.StringIO((folder / "scores.csv").read_text())))["variant"] == "'=v0"


def test_one_missing_image_leaves_a_dash_not_a_smaller_mean(folder):
    manifest = load_manifest(folder)
    first, *rest = manifest.scores
    broken = first.but(values=(None, *first.values[1:]), reason="it broke")
    table = Tables.of(manifest.but(scores=(broken, *rest))).scores[0]
    assert [row[1].text == DASH for row in table.rows] == [True, False, False]
    assert "it broke" in table.caption


def test_only_our_own_files_are_replaced(cli, tmp_path):
    manifest_of(normal_scores([0, 1], 6, 1), reported=["zic-4"]).save(tmp_path / "runs/e")
    cli("tables", "--reported")
    (tmp_path / "runs/e/tables/mine.tex").touch()
    manifest_of(normal_scores([0], 6, 1), reported=["zic-4"]).save(tmp_path / "runs/e")
    cli("tables")
    assert {path.stem for path in tmp_path.glob("runs/e/tables/*.tex")} == {"e", "e-reported-1", "mine"}
    cli("run", "ablations", "--reference=zci").refused("did you mean 'zic/full'")
