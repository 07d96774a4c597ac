"""report.html in headless Chromium."""

import json
import re
import shutil

import numpy as np
import pytest
import yaml
from browser import chromium_page
from helpers import ROOT, SMOKE, photo_folder, read_scores, save, write_experiment
from manifests import manifest_of, normal_scores
from playwright.sync_api import expect

from benchmark.reporting.html.pages import render
from benchmark.reporting.html.report import write_report
from benchmark.reporting.html.rows import _as_drawn, cards, scene_tables
from benchmark.reporting.table import Cell, Table
from benchmark.reporting.views import Tables
from benchmark.results.manifest import Sample
from zoomkit.tiling import Box

HOSTILE = "<script>alert(1)</script><img src=x onerror=alert(2)>"


@pytest.fixture
def browse(needs):
    needs("chromium")
    problems = []
    with chromium_page() as page:
        page.on("console", lambda message: problems.append(message.text))
        page.on("pageerror", lambda error: problems.append(error))
        page.on("dialog", lambda dialog: (problems.append(dialog.message), dialog.dismiss()))
        page.on(
            "request",
            lambda sent: sent.url.endswith(".html") or sent.url.startswith("data:") or problems.append(sent.url),
        )
        yield lambda path: page.goto(path.as_uri()) and page
    assert not problems


def test_the_report(cli, tmp_path, browse):
    photo_folder(tmp_path / "mine", 9)
    (tmp_path / "s.yaml").write_text(
        f"{{train: [scene0], validation: [scene1], test: {[f'scene{n}' for n in range(2, 9)]}}}"
    )
    rows = {"method": "edsr", "label": HOSTILE}, {"method": "bicubic"}, {"method": "zic"}
    grid = {"method": "zic", "axes": {"d_x": [0, 8], "d_k": [0, 4]}}
    write_experiment("e.yaml", *rows, data="mine", split_file="s.yaml", grid=grid, description=HOSTILE)
    assert cli("run", "e.yaml", *SMOKE).code == 0
    written = (tmp_path / "runs/e/report.html").read_bytes()
    (tmp_path / "runs/_store").rename(tmp_path / "store")
    assert cli("report").code == 0
    assert (tmp_path / "runs/e/report.html").read_bytes() == written
    page = browse(shutil.move(tmp_path / "runs/e/report.html", tmp_path / "alone.html"))

    table = page.locator("table").first
    scores = table.locator("tbody td:nth-last-child(2) span")
    original = scores.all_inner_texts()
    for expected in (sorted(original, key=float, reverse=True), sorted(original, key=float), original):
        table.get_by_role("button", name="PSNR").click()
        assert scores.all_inner_texts() == expected
    assert table.locator("tbody td").first.inner_text() == HOSTILE
    for plots, count in (("#intervals circle", 4), ("#grids td", 8), ("#costs circle", 2)):
        expect(page.locator(plots)).to_have_count(count)
    expect(page.locator("#findings")).to_contain_text("ZIC: kernels")
    for section in ("Scores", "Grid"):
        shown_with = page.locator("section", has=page.get_by_role("heading", name=section, exact=True))
        expect(shown_with).to_contain_text("d_x is the number of basis images")

    panes, compare = page.locator("#panes .pane"), page.locator("#compare")
    expect(panes).to_have_count(5)
    assert page.locator("#left option").all_inner_texts() == ["Input", HOSTILE, "Bicubic", "ZIC", "Target"]
    page.locator("#zoom").fill("4")
    first = panes.first.screenshot()
    compare.hover(position={"x": 100, "y": 100})
    page.mouse.down()
    page.mouse.move(compare.bounding_box()["x"] + 20, compare.bounding_box()["y"] + 20, steps=3)
    page.mouse.up()
    transforms = set(page.locator(".pane canvas").evaluate_all("all => all.map(each => each.style.transform)"))
    assert len(transforms) == 1
    assert "scale(4)" in transforms.pop()
    assert panes.first.screenshot() != first

    def shown(left, right, slider):
        page.select_option("#left", left)
        page.select_option("#right", right)
        page.locator("#slider").fill(str(slider))
        return hash(compare.screenshot(style="#divider { display: none }"))

    assert shown("input", "target", 0) == shown("target", "input", 100) != shown("input", "target", 100)
    picture = shown("zic/full", "zic/full", 50)
    page.select_option("#mode", "error")
    assert shown("zic/full", "zic/full", 50) != picture

    by_image = {}
    for row in read_scores(tmp_path / "runs/e"):
        if (row["variant"], row["metric"]) == ("full", "psnr"):
            by_image.setdefault(row["image"], []).append(float(row["value"]))
    worst = min(by_image, key=lambda image: by_image[image][-1] - np.median(by_image[image]))
    for width in (1200, 375):
        page.set_viewport_size({"width": width, "height": 700})
        table.get_by_role("link", name="ZIC").press("Enter")
        card = page.locator(".card:target")
        expect(card).to_be_in_viewport()
        expect(card).to_contain_text("Weights: mine")
        expect(card.locator("svg").first).to_be_visible()
        page.keyboard.press("Tab")
        page.keyboard.press("Enter")
        expect(page.locator("#sample option:checked")).to_contain_text(worst)
        expect(compare).to_be_focused()
    before = compare.screenshot()
    page.keyboard.press("ArrowRight")
    page.keyboard.press("ArrowDown")
    page.keyboard.press("ArrowDown")
    assert compare.screenshot() != before

    page.locator("#chooser summary").click()
    page.locator("#add").click()
    for name, value in (("left", "30"), ("top", "20"), ("side", "12")):
        page.locator(f"#box-{name}").fill(value)
    page.locator("#add").click()
    (tmp_path / "crops.yaml").write_text(page.locator("#style").input_value())
    (tmp_path / "store").rename(tmp_path / "runs/_store")
    assert cli("figure", "e", "--style", "crops.yaml").code == 0
    assert "We chose the scenes and crops" in (tmp_path / "runs/e/paper/crops.tex").read_text()

    page.set_viewport_size({"width": 375, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") <= 375
    assert scores.first.bounding_box()["x"] < 300


def test_100_scenes_by_15_methods_stay_under_30_mb(tmp_path):
    """Even if every scene has crops, of noise that does not compress."""
    manifest = manifest_of(normal_scores(range(15), 100, 1), metrics=("psnr", "ssim", "lpips"))
    noise = save(tmp_path / "noise.png", np.random.default_rng(0).integers(256, size=(144, 144, 3), dtype=np.uint8))

    def file(name):
        (tmp_path / name).hardlink_to(noise)
        return name

    fixed = {
        "dataset": "d",
        "scale": 4,
        "confidence": None,
        "size": (99, 99),
        "box": Box(0, 0, 9, 9),
        "outlines": {},
        "findings": {},
        "transferred": {},
    }
    samples = [
        Sample(
            image=f"scene{n}",
            predictions={each.name: file(f"{n}{each.method}") for each in manifest.variants},
            **{kind: file(f"{n}{kind}") for kind in ("input", "target", "overview")} | fixed,
        )
        for n in range(100)
    ]
    write_report(manifest.but(samples=samples), Tables.of(manifest), tmp_path)
    assert 10e6 < (tmp_path / "report.html").stat().st_size < 30e6
    assert "more images were left out" in (tmp_path / "report.html").read_text()


@pytest.mark.parametrize("seeds", [1, 3])
def test_a_worst_scene_agrees_with_the_table_of_scenes(seeds):
    scores = normal_scores([0, 0.05, 0.1, 3], 9, seeds)
    ranking = Tables.of(manifest_of(scores)).rankings[0]
    (table,) = scene_tables(ranking)
    lines = {scene.text: np.array([float(cell.text) for cell in cells]) for scene, *cells in table.rows}
    for row, card in enumerate(cards(ranking)):
        (worst,) = card["worst"]
        gaps = {scene: line[row] - np.median(line) for scene, line in lines.items()}
        value, gap, side = re.match(r" \(PSNR ([\d.]+), (?:([\d.]+) )?(\w+)", worst["after"]).groups()
        assert float(value) == lines[worst["scene"]][row]
        said = float(gap or 0) * {"behind": -1, "level": 0, "ahead": 1}[side]
        assert said == pytest.approx(gaps[worst["scene"]]) == pytest.approx(min(gaps.values()))


def test_a_training_loss_is_drawn_as_its_trend_and_validation_as_it_was():
    steps = np.arange(400)
    line = list(zip(steps.tolist(), 2 - steps / 400 + np.random.default_rng(0).normal(0, 0.2, 400), strict=True))
    name, drawn = _as_drawn("train/loss", line)
    assert name == "train/loss (smoothed)"
    assert max(abs(value - (2 - step / 400)) for step, value in drawn) < 0.1
    name, drawn = _as_drawn("validation/loss", line[:50])
    assert (name, np.array(drawn)) == ("validation/loss", pytest.approx(np.array(line[:50]), rel=1e-3))


@pytest.mark.slow
@pytest.mark.parametrize("width", [1200, 375])
def test_the_divider_and_the_crop_chooser(tmp_path, browse, width):
    manifest = manifest_of(normal_scores([0, 1], 2, 1))
    save(tmp_path / "noise.png", np.random.default_rng(0).integers(256, size=(144, 144, 3), dtype=np.uint8))
    files = dict.fromkeys(("input", "target", "overview"), "noise.png") | {"predictions": {"m0/full": "noise.png"}}
    rest = {"confidence": None, "outlines": {}, "findings": {}, "transferred": {}}
    sample = Sample(dataset="d", scale=4, image="scene0", size=(50, 60), box=Box(0, 0, 36, 36), **files, **rest)
    write_report(manifest.but(samples=[sample, sample.but(scale=2)]), Tables.of(manifest), tmp_path)
    page = browse(tmp_path / "report.html")
    page.set_viewport_size({"width": width, "height": 700})

    page.locator("#zoom").fill("2")
    page.locator("#divider").hover()
    canvas, pane = page.locator("#compare canvas").first, page.locator("#compare").bounding_box()
    view = canvas.get_attribute("style")
    page.mouse.down()
    page.mouse.move(pane["x"] + pane["width"] / 4, pane["y"] + 50, steps=3)
    page.mouse.up()
    assert page.locator("#divider").bounding_box()["x"] == pytest.approx(pane["x"] + pane["width"] / 4, abs=5)
    assert canvas.get_attribute("style") == view

    page.locator("#chooser summary").click()
    fields, add = [page.locator(f"#box-{name}") for name in ("left", "top", "side")], page.locator("#add")
    preview = page.locator("#preview").evaluate("canvas => canvas.toDataURL()")
    for field, value in zip(fields, ("210", "170", "30"), strict=True):
        field.fill(value)
        field.blur()
    page.locator("#slider").fill("80")
    page.locator("#zoom").fill("3")
    page.select_option("#mode", "error")
    assert [field.input_value() for field in fields] == ["210", "170", "30"]
    assert page.locator("#preview").evaluate("canvas => canvas.toDataURL()") != preview
    add.click()
    fields[2].fill("31")
    expect(add).to_be_disabled()
    expect(page.locator("#box-problem")).to_contain_text("240×200")
    fields[2].fill("10")
    add.click()
    page.get_by_role("button", name="Remove").first.click()
    page.select_option("#sample", "1")
    expect(page.locator("#box-problem")).to_contain_text("one scale")
    style = yaml.safe_load(page.locator("#style").input_value())
    assert (style["scales"], style["scenes"]) == (
        4,
        [{"image": "scene0", "dataset": "d", "boxes": [[210, 170, 10, 10]]}],
    )
    assert page.evaluate("document.documentElement.scrollWidth") <= width


@pytest.mark.parametrize("width", [1200, 375])
def test_a_board_leads_from_a_row_to_its_entry(browse, width):
    page = browse(ROOT / "leaderboards/boards/index.html")
    page.set_viewport_size({"width": width, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    page.locator("tbody a").first.press("Enter")
    expect(page.locator(":target .command")).to_be_in_viewport()
    expect(page.locator(":target")).to_contain_text("Weights")
    files = (ROOT / "leaderboards/entries").glob("*.json")
    commands = {file.stem: json.loads(file.read_text("utf-8"))["command"] for file in files}
    targets = page.locator("tbody a").evaluate_all(
        "links => links.map(link => [link.hash, document.querySelector(link.hash + ' .command').textContent.trim()])"
    )
    for anchor, command in targets:
        assert command in [own for name, own in commands.items() if anchor.startswith(f"#{name}-")]


@pytest.mark.slow
@pytest.mark.parametrize("width", [1200, 375])
def test_steps_and_sizes_sort_by_value_at_any_width(tmp_path, browse, width):
    facts = [("1,600 steps", "1.20M"), ("–", "–"), ("600 steps", "83.9k, narrow"), ("photos, 1,000 steps", "567.7k")]
    rows = [[Cell(name), *map(Cell, own), Cell("1.00")] for name, own in zip("abcd", facts, strict=True)]
    table = Table("t", "", ["Method", "Weights", "Size"], [("d", ["PSNR ↑"])], rows)
    html = render("plain.html", title="", lead="", sections={"s": [table]}, pictures={})
    (tmp_path / "page.html").write_text(html, "utf-8")
    page = browse(tmp_path / "page.html")
    page.set_viewport_size({"width": width, "height": 700})
    for heading in ("Weights", "Size"):
        for order in ("cdab", "adcb", "abcd"):
            page.get_by_role("button", name=heading).click()
            assert "".join(page.locator("tbody td:first-child span").all_inner_texts()) == order
