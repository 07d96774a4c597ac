"""Style files, figures, and numbers in prose."""

import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from helpers import SMOKE, photo_folder, read_scores, write_experiment
from latex import compile_paper
from manifests import manifest_of, normal_scores, rescored
from PIL import Image

SCORES = normal_scores([0, 1, 0.5], 12, 2)
MEANS = SCORES.mean(axis=(1, 2))


@pytest.fixture
def styled_run():
    manifest = manifest_of(SCORES, ("psnr", "ssim"))
    variants = [each.but(settings={"gate": n == 1}) for n, each in enumerate(manifest.variants)]
    return manifest.but(variants=tuple(variants))


def test_rows_labels_decimals_and_ticks(style):
    table = style(
        "{rows: [m2, {row: m1, label: Ours}], metrics: psnr, decimals: {psnr: 3, lpips: 2},\n"
        "ticks: [{label: G, setting: gate}]}"
    )
    assert table[1:] == [["M2", "", f"{MEANS[2]:.3f}"], ["Ours", "✓", f"{MEANS[1]:.3f}"]]


def test_one_cell_transposing_and_differences(style, pdflatex):
    assert style("{together: true, decimals: {ssim: 1}}")[1] == ["M0", f"{MEANS[0]:.2f} / {MEANS[0]:.1f}"]
    headings, psnr, _ = style("{transpose: true, differences: m0}")
    assert (headings[2:], [cell.split()[0] for cell in psnr[2:]]) == (
        ["M0", "M1", "M2"],
        [f"{mean:.2f}" for mean in MEANS],
    )
    assert f"(+{MEANS[1] - MEANS[0]:.2f})" in compile_paper(Path("runs/e/paper"))


def test_marks_compare_the_rows_shown_and_can_be_off(style):
    style("{rows: [m0, m2], metrics: psnr}")
    assert rf"\zoombest{{{MEANS[2]:.2f}}}" in Path("runs/e/paper/s.tex").read_text()
    style("{marks: false}")
    assert r"\zoom" not in Path("runs/e/paper/s.tex").read_text().partition(r"\toprule")[2]


def test_text_stays_text_unless_it_is_marked(style, pdflatex):
    style(r"{rows: [{row: m0, label: '$\alpha$ 5%'}, {row: m1, label: {latex: '$\beta$'}}], caption: 'a_b & \c'}")
    text = compile_paper(Path("runs/e/paper"))
    assert all(words in text for words in (r"$\alpha$ 5%", "β", r"& \c"))


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ("rows: [m7]", "m7"),
        ("metrics: [lpips]", "lpips"),
        ("datasets: [Set5]", "Set5"),
        ("transpos: true", "transpose"),
        ("region: inside", "region"),
        ("output_size: [1280, 720]", "multiply-adds"),
        ("{kind: cost, scenes: [a]}", "scenes"),
        ("{cost: latency, metrics: [psnr, ssim]}", "one of the `metrics`"),
    ],
)
def test_a_missing_name_is_one_line_and_writes_nothing(style, text, named):
    (result := style(text)).refused("s.yaml", named)
    assert len(result.err.splitlines()) == 1
    assert not Path("runs/e/paper/s.tex").exists()


def test_rows_of_another_run_must_be_of_the_same_pairs(cli, style):
    other = manifest_of(SCORES + 2, ("psnr", "ssim"), experiment="f")
    other.save(Path("runs/f"))
    text = "{rows: [m0, {row: m0, run: f}], metrics: psnr}"
    assert [row[1] for row in style(text)[1:]] == [f"{MEANS[0]:.2f}", f"{MEANS[0] + 2:.2f}"]
    manifest_of(SCORES + 3, ("psnr", "ssim"), experiment="f").save(Path("runs/f"))
    cli("tables", "f")
    assert f"{MEANS[0] + 3:.2f}" in Path("runs/e/paper/s.csv").read_text()
    rescored(other, protocol="classic").save(Path("runs/f"))
    style(text).refused("cannot share a table")


def test_a_borrowed_row_must_fit_the_caption_even_in_a_column_of_its_own(style):
    other = rescored(manifest_of(SCORES + 2, ("psnr", "ssim"), experiment="f"), fingerprint="other pairs")
    text = "{rows: [{row: m0, run: f}], metrics: psnr}"
    other.save(Path("runs/f"))
    assert style(text)[1][1] == f"{MEANS[0] + 2:.2f}"
    rescored(other, protocol="classic").save(Path("runs/f"))
    style(text).refused("different protocols")
    other.but(datasets=tuple(dataset.but(notes=("another camera",)) for dataset in other.datasets)).save(Path("runs/f"))
    style(text).refused("settings differ")


def test_a_styled_table_follows_its_run_or_goes(cli, style):
    style("{rows: [m2], metrics: psnr}")
    manifest_of(SCORES + 1).save(Path("runs/e"))
    cli("tables")
    assert f"{MEANS[2] + 1:.2f}" in Path("runs/e/paper/s.tex").read_text()
    manifest_of(SCORES[:2]).save(Path("runs/e"))
    assert "does not fit" in cli("tables").err
    assert not Path("runs/e/paper/s.tex").exists()


def test_labels_print_as_they_were_typed(style, pdflatex):
    rows = "[{row: m0, label: No}, {row: m1, label: 0.10, cite: no}, {row: m2, label: {latex: '[$x$]'}}]"
    table = style(f"{{rows: {rows}, heading: λ ≤ 1, differences: m2, marks: [best], metrics: }}")
    assert [row[0] for row in table[1:3]] == ["No", "0.10"]
    text = compile_paper(Path("runs/e/paper"))
    assert "λ" in text
    assert "from [x]." in " ".join(text.split())


def test_a_users_files_stay_and_a_failure_leaves_none_of_ours(style):
    style("rows: [m0]")
    Path("runs/e/paper/main.tex").write_text("Mine.")
    Path("runs/e/paper/references.bib").write_text("@misc{mine}")
    style("name: main").refused("main.tex")
    style("{tables: [{name: first}], figures: [{kind: curves}]}").refused("no curves")
    style("name: second")
    assert {path.stem for path in Path("runs/e/paper").glob("*.tex")} == {"s", "main", "second"}
    assert Path("runs/e/paper/main.tex").read_text() == "Mine."
    assert Path("runs/e/paper/references.bib").read_text().strip() == "@misc{mine}"


def test_a_caption_counts_the_seeds_of_the_rows_shown(style):
    manifest = manifest_of(SCORES)
    scores = tuple(each for each in manifest.scores if each.seed == 0 or each.method != "m0")
    variants = tuple(each.but(fits_each_image=True) for each in manifest.variants)
    manifest.but(scores=scores, variants=variants).save(Path("runs/e"))
    for rows, said in (("m0", "one seed"), ("m1", "mean of 2 seeds"), ("m0, m1", "M1: mean of 2 seeds")):
        style(f"rows: [{rows}]")
        assert said in Path("runs/e/paper/s.md").read_text()


def test_an_experiment_may_hold_its_style(project):
    project.experiment({"method": "bicubic"}, style={"rows": [{"row": "bicubic", "label": "Floor"}]})
    project.run()
    assert "Floor" in Path("runs/e/paper/experiment.tex").read_text()
    project.experiment({"method": "bicubic"})
    project.run()
    assert not list(Path("runs/e/paper").glob("*.tex"))


def test_restyling_needs_no_torch_and_changes_no_record(style):
    before = Path("runs/e/manifest.json").read_bytes()
    Path("s.yaml").write_text("{together: true}")
    command = [sys.executable, "-X", "importtime", "-m", "benchmark", "tables", "e", "--style", "s.yaml"]
    assert "torch" not in subprocess.run(command, check=True, capture_output=True, text=True).stderr
    assert Path("runs/e/manifest.json").read_bytes() == before
    assert not list(Path("runs").glob("_store/*/*"))


def test_numbers_in_prose(cli, style, pdflatex):
    cli("tables")
    Path("runs/e/prose.tex").write_text(r"Is \zoomscore{d/x4/psnr}{m1} by \zoomdiff{d/x4/psnr}{m1}{m0}.")
    assert f"Is {MEANS[1]:.2f} by {MEANS[1] - MEANS[0]:.2f}." in compile_paper(Path("runs/e"))
    Path("runs/e/prose.tex").write_text(r"\zoomscore{d/x4/psnr}{m9}")
    with pytest.raises(AssertionError, match="has no number"):
        compile_paper(Path("runs/e"))


def test_two_runs_numbers_do_not_pass_for_each_other(cli, style, pdflatex):
    manifest_of(SCORES + 1, ("psnr", "ssim")).but(experiment="later").save(Path("runs/later"))
    assert cli("tables").code == 0
    shutil.copy("runs/later/numbers.tex", "runs/e/later.inc")
    prose = Path("runs/e/prose.tex")
    prose.write_text(r"\input{later.inc} Is \zoomscore{later/d/x4/psnr}{m1} by \zoomdiff{d/x4/psnr}{m1}{m0}.")
    assert f"Is {MEANS[1] + 1:.2f} by {MEANS[1] - MEANS[0]:.2f}." in compile_paper(Path("runs/e"))
    prose.write_text(r"\input{later.inc} \zoomscore{d/x4/psnr}{m1}")
    with pytest.raises(AssertionError, match="runs differ"):
        compile_paper(Path("runs/e"))


def test_a_chosen_figure_outlasts_its_predictions(cli):
    photo_folder(Path("mine"))
    write_experiment("e.yaml", {"method": "bicubic"}, data="mine")
    assert cli("run", "e.yaml", *SMOKE).code == 0
    assert cli("figure", "e", "--scene", read_scores("runs/e")[0]["image"], "--box", "8,8,32,32").code == 0
    drawn = Path("runs/e/paper/crops.png").read_bytes()
    assert (cli("clean", "--yes").code, cli("tables", "e").code) == (0, 0)
    assert Path("runs/e/paper/crops.png").read_bytes() == drawn

    # Another run makes it stale, and it then comes back with the same scene and box.
    assert cli("run", "e.yaml", *SMOKE, "--metrics=psnr").code == 0
    assert not Path("runs/e/paper/crops.png").exists()
    assert cli("figure", "e").code == 0
    assert "We chose the scenes and crops" in Path("runs/e/paper/crops.tex").read_text()


def test_a_chosen_crop_is_the_pictures_own_and_says_that_it_was_chosen(cli, pdflatex):
    import zoombench

    photo_folder(Path("mine"))
    write_experiment("e.yaml", {"method": "bicubic"}, {"method": "edsr"}, data="mine", train={"steps": 2})
    assert cli("run", "e.yaml", *SMOKE).code == 0
    assert len(cli("figure", "e").out.splitlines()) == 3
    assert "We chose" not in Path("runs/e/paper/crops.tex").read_text()

    first = read_scores("runs/e")[0]
    chosen = "figure", "e", "--scene", first["image"], "--rows", "bicubic", "--box"
    assert cli(*chosen, "8,16,40,24").code == 0
    text = compile_paper(Path("runs/e/paper"))
    assert "We chose the scenes and crops" in text
    assert f"{float(first['value']):.2f}/" in text
    subprocess.run(["pdfimages", "-png", "runs/e/paper/crops.pdf", "in"], check=True)
    drawn = np.asarray(Image.open(max(Path().glob("in-*.png"))).convert("RGB"))
    expected = zoombench.load("e").prediction("bicubic", first["image"])[16:40, 8:48]
    assert any(np.array_equal(drawn, each) for each in (expected, expected[::-1]))
    cli(*chosen, "100,0,40,24").refused("leaves")
