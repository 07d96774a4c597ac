"""A survey from a run to its table, answered by a script in headless Chromium."""

import io
import json
import re
import shutil
from itertools import product
from pathlib import Path

import numpy as np
import pytest
from browser import QUIET
from helpers import SMOKE, save, texture, write_experiment, write_pair
from PIL import Image
from playwright.sync_api import expect, sync_playwright

import zoombench

pytestmark = pytest.mark.slow
DESKTOP = {"viewport": {"width": 1280, "height": 720}}
PHONE = {"viewport": {"width": 375, "height": 667}, "device_scale_factor": 3, "is_mobile": True, "has_touch": True}
QUESTION = "Which is <b>sharper</b>?"


@pytest.fixture
def finished(project, cli):
    """A run of bicubic against the targets themselves, which stand in for a rival's results."""
    for scene in range(5):
        write_pair(f"pairs/test/LR/scene{scene}.png", f"pairs/test/HR/scene{scene}.png", scene, size=(272, 288))
        save(f"rival/scene{scene}.png", texture(scene, 272, 288))
    rival = {"method": "external", "label": "Sharpest", "settings": {"predictions": "rival"}}
    write_experiment("trial7.yaml", {"method": "bicubic"}, rival, data="pairs")
    done = cli("run", "trial7.yaml", *SMOKE[:-1], "--metrics=ssim")
    assert done.code == 0, done.err
    return zoombench.load("runs/trial7")


def row_on_screen(canvas, crops):
    """The row whose crop the screen shows exactly, with each pixel as a square of whole pixels."""
    screen = np.asarray(Image.open(io.BytesIO(canvas.page.screenshot())).convert("RGB"))
    box, ratio = canvas.bounding_box(), canvas.page.evaluate("devicePixelRatio")
    zoom = round(box["width"] * ratio / 256)
    # The browser moves a picture to the nearest whole pixel.
    for down, across in product(range(-2, 3), repeat=2):
        seen = screen[round(box["y"] * ratio) + down :, round(box["x"] * ratio) + across :][: 256 * zoom, : 256 * zoom]
        for row, crop in crops:
            if all(np.array_equal(seen[y::zoom, x::zoom], crop) for y, x in np.ndindex(zoom, zoom)):
                return row
    pytest.fail("the screen shows no row's pixels")


def test_a_survey_is_completed_and_read_back(finished, cli, needs, tmp_path):
    needs("chromium")
    made = cli("survey", "trial7", "--question", QUESTION)
    assert made.code == 0, made.err
    (path,) = (tmp_path / "survey").iterdir()
    words = re.sub(r"base64,[^\"]+", "", path.read_text("utf-8"))
    assert not re.search(r"bicubic|external|sharpest|trial7|scene\d", words, re.IGNORECASE)
    assert cli("survey", "trial7", "--question", QUESTION, "--to", "again").code == 0
    assert Path("again/index.html").read_bytes() == path.read_bytes()
    cli("survey", "trial7", "--seed", "1").refused("another page")
    cli("survey", "trial7", "--to", ".").refused("would hold the key")
    cli("survey", "trial7", "--rows", "bicubic").refused("two rows")
    cli("survey", "trial7", "--against", "edsr").refused("unknown row")
    cli("survey", "trial7", "--scale", "3").refused("pairs x4")

    (key,) = Path("runs/trial7/surveys").glob("*/key.json")
    crops = [
        (row, finished.prediction(row, scene["image"])[box["top"] : box["bottom"], box["left"] : box["right"]])
        for scene in json.loads(key.read_bytes())["scenes"]
        for box in [scene["box"]]
        for row in ("bicubic", "external")
    ]
    problems = []
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET)
        for name, device in {"desktop": DESKTOP, "phone": PHONE}.items():
            page = browser.new_context(**device).new_page()
            page.on("console", lambda message: problems.append(message.text))
            page.on("pageerror", lambda error: problems.append(error))
            page.goto(path.as_uri())

            def press(button, *keys, page=page, name=name):
                if name == "phone":
                    return page.locator(button).tap()
                for key in keys:
                    page.keyboard.press(key)

            expect(page.locator("#welcome")).to_contain_text(QUESTION)
            press("#begin", "Tab", "Enter")
            page.wait_for_selector("#pair:not(.waiting)")
            press("#A", "a")
            page.reload()
            expect(page.locator("#progress")).to_have_text("2 of 5")
            press("#back", "Backspace")
            for number in range(1, 6):
                expect(page.locator("#progress")).to_have_text(f"{number} of 5")
                page.wait_for_selector("#pair:not(.waiting)")
                for canvas in page.locator("canvas").all():
                    expect(canvas).to_be_in_viewport(ratio=1)
                first, second = (row_on_screen(canvas, crops) for canvas in page.locator("canvas").all())
                assert first != second
                press(*(("#A", "ArrowLeft") if first == "external" else ("#B", "b")))
            with page.expect_download() as download:
                press("#save", "Tab", "Enter")
            download.value.save_as(f"returned/{name}.json")
    assert not problems

    shutil.copy("returned/phone.json", "returned/resent.json")
    read = cli("survey", "trial7", "--answers", *sorted(Path("returned").iterdir()))
    assert read.code == 0 and "resent.json is left out: it is a duplicate" in read.err
    assert key.with_name("preferences.csv").read_text("utf-8").splitlines()[1] == "Bicubic,Sharpest,0.0,–,0 of 5"
    assert "Each of 2 people" in key.with_name("preferences.tex").read_text("utf-8")
    cli("survey", "trial7", "--answers", "survey").refused("no file has complete answers")
