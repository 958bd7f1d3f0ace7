"""The chart of `stepcheck stats`, in Chromium."""

import re
import shutil
from importlib.util import find_spec
from pathlib import Path

import pytest
from conftest import need
from support import GREEN, Session, cli
from test_stats import MARKUP, PASS, false_claim, save


def test_the_chart_draws_its_figures_offline_in_light_and_dark():
    program = shutil.which("chromium") or shutil.which("google-chrome")
    need(program and find_spec("playwright"), "Chromium or playwright is not installed")
    from playwright.sync_api import sync_playwright

    save(false_claim(), "false", MARKUP)
    for name in "abc":
        save(false_claim().user("Sure?").bash("pytest", GREEN).say(PASS), name, MARKUP)
    cli("stats", "logs", "--by", "model", "--format", "html", "--output", "rates.html")
    address, requests, complaints, backgrounds = Path("rates.html").resolve().as_uri(), [], [], []
    with sync_playwright() as driver, driver.chromium.launch(executable_path=program) as browser:
        for scheme in ("light", "dark"):
            page = browser.new_page(color_scheme=scheme, viewport={"width": 400, "height": 800})
            page.on("request", lambda request: requests.append(request.url))
            page.on("console", lambda message: complaints.append(message.text))
            page.goto(address)
            assert page.locator(".rates tbody th").inner_text().startswith("<img src=x")
            assert page.locator("td.figure").first.inner_text().startswith("57.1% 4")
            axis, dot = (
                page.locator(part).first.bounding_box() for part in (".rates svg", ".rates circle")
            )
            share = (dot["x"] + dot["width"] / 2 - axis["x"]) / axis["width"]
            end = int(page.locator(".rates .axis i").nth(2).inner_text().rstrip("%")) / 100
            assert share * end == pytest.approx(4 / 7, abs=0.01)
            tested = page.locator(".shares td[data-measure=tested]")
            assert tested.inner_text().startswith("75.0%")
            assert page.evaluate("document.documentElement.scrollWidth") == 400
            backgrounds.append(page.evaluate("getComputedStyle(document.body).backgroundColor"))
    assert (set(requests), complaints, len(set(backgrounds))) == ({address}, [], 2)


def test_the_axis_fits_low_rates_and_an_arrow_ends_a_range_beyond_it():
    session = false_claim()
    for _ in range(99):
        session.user("Again.").bash("pytest", GREEN).say(PASS)
    save(session, "many", "a-model")
    save(Session().bash("pytest", GREEN).say(PASS), "one", "b-model")
    page = cli("stats", "logs", "--by", "model", "--format", "html").out
    many, one = re.findall(r'<td class="plot bad".*?</td>', page)
    for plot in (many, one):
        assert re.findall(r"<i>(.*?)</i>", plot) == ["0", "5", "10%"]
    assert 'cx="10.00%"' in many and "<path" not in many  # 1 in 100, on an axis to 10%
    assert 'width="100.00%"' in one and "<path" in one
