"""The page keeps everyone's answers apart, and loses none. A script answers it in headless Chromium."""

import json
import shutil
from base64 import b64encode

import numpy as np
import pytest
from browser import QUIET
from playwright.sync_api import expect, sync_playwright

from benchmark.reporting.html.pages import render
from zoomkit.imaging.images import encode_png

pytestmark = pytest.mark.slow
REFUSING = "Object.defineProperty(window, 'localStorage', {get() { throw new Error('refused'); }})"


def write_page(path, survey="s", side=32):
    sheet = f"data:image/png;base64,{b64encode(encode_png(np.zeros((3, side, 2 * side), np.uint8))).decode()}"
    study = {"survey": survey, "sheets": [sheet], "places": 2, "orders": [[(0, 0, 1), (0, 1, 0)]]}
    path.write_text(render("survey.html", question="Which?", pairs=2, study=study), "utf-8")


def opened(context, path):
    page = context.new_page()
    page.goto(path.as_uri())
    return page


def answer(page, *keys):
    for key in keys:
        page.wait_for_selector("#pair:not(.waiting)")
        page.keyboard.press(key)


def on_screen(page):
    return json.loads(page.locator("#text").input_value())


def test_no_answers_are_lost_or_mixed(tmp_path, needs):
    needs("chromium")
    write_page(path := tmp_path / "index.html")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET)
        shared = browser.new_context()
        first = opened(shared, path)
        first.click("#begin")
        answer(first, "a")

        # A second person neither goes on as the first, nor loses their answers by leaving without the file.
        second = opened(shared, path)
        second.click("#begin")
        answer(second, "b", "b")
        theirs = on_screen(second)
        second.click("#next-person")
        second.get_by_text("Go on from 2 of 2").click()
        assert on_screen(second) == theirs and theirs["choices"] == ["B", "B"]

        # The first goes on in another tab, and the tab that was left open follows.
        second.click("#next-person")
        second.get_by_text("Go on from 1 of 2").click()
        answer(second, "b")
        expect(first.locator("#end")).to_be_visible()
        assert on_screen(first)["choices"] == ["A", "B"] and on_screen(first)["person"] != theirs["person"]

        # Another survey at the same address starts afresh, and scrolling its wide pictures answers nothing.
        write_page(path, "another", side=400)
        refusing = browser.new_context(viewport={"width": 320, "height": 600})
        refusing.add_init_script(REFUSING)
        first.reload()
        expect(first.locator("#begin")).to_have_text("Begin")
        page = opened(refusing, path)
        page.click("#begin")
        answer(page, "ArrowRight", "a")
        page.reload()
        expect(page.locator("#progress")).to_have_text("2 of 2")
        answer(page, "a")
        assert on_screen(page)["choices"] == ["A", "A"]
        expect(page.locator("#problem")).to_contain_text("Keep it open")
