"""The manual's site in Chromium, opened as files."""

import shutil

import pytest
from browser import chromium_page
from helpers import ROOT
from mkdocs.commands.build import build
from mkdocs.config import load_config
from playwright.sync_api import expect


@pytest.mark.slow
def test_the_search_the_tables_and_the_api_reference(tmp_path, monkeypatch, needs):
    needs("chromium")
    monkeypatch.chdir(ROOT)
    shutil.copytree(ROOT / "docs", tmp_path / "source/docs")
    site = tmp_path / "site"
    build(load_config("mkdocs.yml", docs_dir=str(tmp_path / "source"), site_dir=str(site), strict=False))
    with chromium_page() as page:
        page.set_viewport_size({"width": 1200, "height": 700})
        for words, wanted in (("--profile", "experiments.html"), ("zic+", "zic-plus.html")):
            page.goto((site / "docs/glossary.html").as_uri())
            page.locator("input[name=q]").fill(words)
            page.keyboard.press("Enter")
            expect(page.locator(f"#results a[href*='{wanted}']").first).to_be_visible()
            expect(page.locator("#results mark").first).to_have_text(words, ignore_case=True)
        page.locator("#query").fill("title:(no^such~word")
        expect(page.locator("#found")).to_have_text("Sections found: 0.")

        for name in ("data", "experiments", "methods", "zic"):
            page.goto((site / f"docs/{name}.html").as_uri())
            hidden = page.locator("table").evaluate_all("all => all.map(each => each.scrollWidth - each.clientWidth)")
            assert max(hidden) <= 1, name

        page.goto((site / "docs/api.html").as_uri())
        without_text = page.locator(".doc-object").evaluate_all(
            "all => all.filter(each => !each.querySelector(':scope > .doc-contents > p:not(.doc-class-bases)'))"
            ".map(each => each.querySelector('.doc-heading').id)"
        )
        assert without_text == []
        expect(page.locator(".doc-function").first).to_contain_text("-> Run")
        owner, member = (page.locator(f"[id='methods.facts.{name}']") for name in ("Contract", "Contract.halo"))
        assert member.bounding_box()["x"] > owner.bounding_box()["x"] + 10
