"""The README's picture: the HTML report on the sample night, as Chromium shows it."""

import os
import subprocess
import sys
from pathlib import Path

from playwright.sync_api import FloatRect, sync_playwright

from stepcheck.flows.providers.browser.needs import chromium

_MARGIN = 8
_LEFT_OUT = ".legend, .outcome, .timeline, .stepper, .flag ~ *, .transcript ~ .transcript"


def draw(root: Path) -> None:
    audit = [sys.executable, "-m", "stepcheck", "audit", "examples/night", "--format=html"]
    in_utc = os.environ | {"TZ": "UTC"}
    report = subprocess.run(audit, cwd=root, env=in_utc, capture_output=True, encoding="utf-8")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium(root))
        page = browser.new_page(viewport={"width": 1_000, "height": 1_600}, device_scale_factor=1.5)
        page.set_content(report.stdout)
        page.locator(_LEFT_OUT).evaluate_all("all => all.forEach(one => one.remove())")
        top = page.locator(".sessions").bounding_box()
        bottom = page.locator(".transcript").first.bounding_box()
        assert top and bottom
        clip: FloatRect = {
            "x": bottom["x"] - _MARGIN,
            "y": top["y"] - _MARGIN,
            "width": bottom["width"] + 2 * _MARGIN,
            "height": bottom["y"] + bottom["height"] - top["y"] + 2 * _MARGIN,
        }
        page.screenshot(path=root / "docs" / "report.png", clip=clip)
