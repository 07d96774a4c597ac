"""Rows that are copied from papers, and tables that are broken down."""

import csv
from pathlib import Path

import numpy as np
import pytest
from helpers import SMOKE, read_scores, write_experiment, write_pair
from latex import compile_paper
from mixed_runs import Data, Row, run_of

ROWS = [Row("Bicubic", "bicubic"), Row("Ours", "trained"), Row("Ours+", "trained", ensemble=True)]
FIGURES = "{Set5: {x4: {psnr: 35.10, ssim: 0.897}}}"
TYPED = f"{{label: Big, reported: {{source: Table 2 of Big, scores: {FIGURES}, parameters: 897K}}}}"


@pytest.fixture
def styled_run():
    return run_of(ROWS, [Data("Set5"), Data("Set14", "rgb")], scenes=12)


def written(suffix):
    return Path(f"runs/e/paper/s.{suffix}").read_text("utf-8")


def test_typed_figures_keep_their_digits_and_are_ranked_only_if_the_style_asks(style):
    table = style(f"{{rows: [m0, m1, {TYPED}], columns: parameters}}")
    assert table[3] == ["Big §", "897k", "35.10", "0.897", "–", "–"]
    assert "| 35.10 | 0.897 |" in written("md")
    assert "not measured or ranked here: Big from Table 2 of Big." in written("md")
    assert "A dash for Big§: no such figure was copied." in written("md")
    style(f"{{rows: [m0, m1, m2, {TYPED}], datasets: Set5, metrics: psnr, rank_reported: true}}")
    assert ("**35.10**" in written("md"), "≈" in written("md"), "or ranked" in written("md")) == (True, False, False)


@pytest.mark.parametrize("more", ["", "transpose: true", "scales_as: rows, together: true"])
def test_no_style_can_hide_that_a_row_is_copied(style, more):
    table = style(f"{{rows: [m0, {TYPED}], marks: false, caption: Mine., {more}}}")
    assert "Big §" in [cell for line in table for cell in line]
    assert r"\caption{Mine. \S{} Copied" in written("tex")
    assert r"Big\textsuperscript{\S{}}" in written("tex")


def test_the_catalogue_gives_only_published_figures_and_only_under_their_protocol(style, pdflatex):
    assert style("rows: [m0, {reported: imdn}]")[2] == ["IMDN §", "32.21", "–", "–", "–"]
    text = " ".join(compile_paper(Path("runs/e/paper")).split())
    assert "IMDN [1]" in text
    assert "IMDN from the repository" in written("md")
    style("rows: [m0, {reported: dctlsa}]").refused("no published figure of DCTLSA")
    assert len(style("rows: [m0, {reported: dctlsa, optional: true}]")) == 2


def test_a_copied_point_is_marked_in_a_plot(cli, style):
    Path("s.yaml").write_text(f"{{kind: cost, rows: [m1, {TYPED}]}}")
    assert cli("figure", "e", "--style", "s.yaml").code == 0
    assert "Big from Table 2 of Big" in written("tex")


@pytest.mark.parametrize(
    ("row", "named"),
    [
        ("{label: A, reported: {scores: {Set5/x4/psnr: 30}}}", "source"),
        ("{reported: {source: B, scores: {Set5/x4/psnr: 30}}}", "label"),
        ("{label: A, reported: {source: B, scores: {Set5/psnr: 30}}}", "scale"),
        ("{label: A, reported: {source: B, scores: {Set5/x4/psnr: '30,1'}}}", "no number"),
        ("{label: A, reported: {source: B, scores: {Set5/x4/psnr: nan}}}", "no number"),
        ("{label: A, reported: {source: B, scores: {Set5/x4/psnr: 30, Set5: {4: {PSNR: 31}}}}}", "twice"),
        ("{label: A, reported: {source: B, scores: {Set5/x4/psnr: 30, Set41/x4/psnr: 30}}}", "Set41"),
        ("{label: A, reported: {source: B, scores: {Set5/x4/psnr: 30, Set5/x4/simm: 1}}}", "simm"),
        ("{label: A, reported: {source: B, scores: {Set5/x2/psnr: 30}}}", "has no `scores`"),
        ("{reported: {model: imdn, parameters: many}}", "no count"),
        ("{reported: imdm}", "imdn"),
        ("{row: m1, reported: imdn}", "a row of their own"),
    ],
)
def test_a_faulty_copied_row_is_refused(style, row, named):
    style(f"rows: [m0, {row}]").refused(named)


def test_a_whole_sets_figure_is_never_shown_for_one_camera(style):
    style(f"{{by: camera, rows: [m0, {TYPED}]}}").refused("has no `scores`")
    row = "{label: A, reported: {source: B, scores: {Set5/s/x4/psnr: 30.5, Set5/x4/psnr: 29}}}"
    assert style(f"{{by: camera, metrics: psnr, rows: [m0, {row}]}}")[2] == ["A §", "30.5", "–"]


def test_columns_by_camera_and_by_any_column_of_a_list(cli, pdflatex):
    pairs = {"a": ("Sony", "1600"), "b": ("Canon", "800"), "c": ("Sony", "800"), "d": ("Canon", "")}
    lines = ["input,target,split,Camera,ISO"]
    for seed, (name, (camera, iso)) in enumerate(pairs.items()):
        write_pair(f"mine/lr/{name}.png", f"mine/hr/{name}.png", seed, 2, size=(48, 48))
        lines.append(f"lr/{name}.png,hr/{name}.png,test,{camera},{iso}")
    Path("mine/pairs.csv").write_text("\n".join(lines))
    write_experiment("e.yaml", {"method": "bicubic"}, data="mine", scales=2, metrics="psnr")
    assert cli("run", "e.yaml", *SMOKE).code == 0
    scores = {row["image"]: float(row["value"]) for row in read_scores("runs/e") if row["metric"] == "psnr"}
    for by, parts in (
        ("camera", {"Canon": "bd", "Sony": "ac"}),
        ("ISO", {"800": "bc", "1600": "a", "not stated": "d"}),
    ):
        Path("s.yaml").write_text(f"{{by: {by}, metrics: psnr}}")
        assert cli("tables", "e", "--style", "s.yaml").code == 0
        headings, row = csv.reader(written("csv").splitlines())
        assert headings[1:] == [f"mine: {part} PSNR ↑" for part in parts]
        assert row[1:] == [f"{np.mean([scores[name] for name in own]):.2f}" for own in parts.values()]
    assert "By ISO" in compile_paper(Path("runs/e/paper"))
    assert "2 images for 800, 1 image for 1600" in written("md")
    Path("s.yaml").write_text("by: isa")
    cli("tables", "e", "--style", "s.yaml").refused("iso")
