"""Reports as a browser shows them."""

import shutil
from xml.etree import ElementTree

import pytest
from playwright.sync_api import sync_playwright

from tests.report.studies import CJK, DOLLARS, SCRIPT

QUIET = [
    "--disable-gpu",
    "--disable-quic",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
A4 = {"width": 673, "height": 1000}
"""Pixels, within the margins."""
CLIPPED = """() => [...document.querySelectorAll("figure text")].filter(text => {
    const own = text.getBoundingClientRect(), all = text.closest("svg").getBoundingClientRect();
    return own.left < all.left - 2 || own.right > all.right + 2 || own.bottom > all.bottom + 2;
}).map(text => text.textContent)"""


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("there is no chromium on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=QUIET)


@pytest.mark.parametrize("task", ["predict", "ratings", "images"])
def test_a_report_asks_for_nothing_and_runs_no_label(browser, reported, task):
    page, requests, complaints = browser.new_page(), [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("console", lambda message: complaints.append(message.text))
    page.goto(reported.pages[task].as_uri(), wait_until="networkidle")
    page.wait_for_load_state("load")  # on a busy computer, the network is idle before that
    assert requests == [reported.pages[task].as_uri()]
    assert complaints == []  # so the policy had nothing to block
    assert page.title().endswith(f"run {reported.runs[task]}")
    assert (page.locator("script").count(), page.locator("img, image").count()) == (1, 0)
    page.evaluate("document.querySelectorAll('details').forEach(table => table.open = true)")
    assert SCRIPT in page.inner_text("main")
    assert any("<script>" in text for text in page.locator("figure text").all_text_contents())
    assert page.evaluate(CLIPPED) == []
    page.emulate_media(media="print")
    page.set_viewport_size(A4)
    assert page.evaluate("document.body.scrollWidth") <= A4["width"]


def test_a_prompt_shows_as_text(browser, reported):
    page = browser.new_page()
    page.goto(reported.pages["predict"].as_uri())
    assert not page.locator(".message pre").first.is_visible()
    page.locator("nav a", has_text="Methods").click()
    assert page.locator(".message pre").first.is_visible()
    assert any(SCRIPT in text for text in page.locator(".message pre").all_inner_texts())


def test_a_button_saves_its_figure(browser, reported):
    page = browser.new_page()
    page.goto(reported.pages["predict"].as_uri())
    with page.expect_download() as saving:
        page.locator("figure", has_text="Where the error is largest").first.locator(
            "button"
        ).click()
    texts = list(ElementTree.parse(saving.value.path()).getroot().itertext())
    assert f"income: {DOLLARS} (vote)" in texts
    assert any(text.startswith(f"home: {CJK}") for text in texts)
    assert (reported.folder / "predict" / saving.value.suggested_filename).is_file()
