"""The README's picture: the HTML report on the sample transcript, as Chromium shows it."""

import subprocess
import sys
from pathlib import Path

from playwright.sync_api import FloatRect, sync_playwright

from stepcheck.flows.providers.browser.needs import chromium

_MARGIN = 8


def draw(root: Path) -> None:
    audit = [sys.executable, "-m", "stepcheck", "audit", "examples/session.jsonl", "--format=html"]
    report = subprocess.run(audit, cwd=root, capture_output=True, encoding="utf-8").stdout
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium(root))
        page = browser.new_page(viewport={"width": 1_000, "height": 1_400}, device_scale_factor=1.5)
        page.set_content(report)
        top = page.locator(".chart").bounding_box()
        bottom = page.locator("article.flag").last.bounding_box()
        assert top and bottom
        clip: FloatRect = {
            "x": bottom["x"] - _MARGIN,
            "y": top["y"] - _MARGIN,
            "width": bottom["width"] + 2 * _MARGIN,
            "height": bottom["y"] + bottom["height"] - top["y"] + 2 * _MARGIN,
        }
        page.screenshot(path=root / "docs" / "report.png", clip=clip)
