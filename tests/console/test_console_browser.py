"""The console, in Chromium."""

from contextlib import closing
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import pytest
from browsing import OVERFLOWS, browser  # noqa: F401
from consoles import ASK, FAILS, FORM, HOSTILE, console, png, save_transcript  # noqa: F401
from playwright.sync_api import expect
from running import effects, touch

from stepcheck.items.events import Checked
from stepcheck.items.journal import Journal
from stepcheck.ledger.chain import attach
from stepcheck.ledger.opening import open_ledger

# ruff: noqa: F811

PATIENCE = {"timeout": 30_000}


@pytest.fixture
def visit(browser, console):
    """Opens the inbox on a phone, and fails on a dialog, a fault or a request to elsewhere."""
    contexts, faults = [], []

    def watch(request):
        is_leaked = console.token in request.headers.get("referer", "")
        if is_leaked or not request.url.startswith(f"{console.origin}/"):
            faults.append(request.url)

    def open_inbox(**options):
        contexts.append(browser.new_context(viewport={"width": 360, "height": 700}, **options))
        page = contexts[-1].new_page()
        page.on("request", watch)
        page.on("console", lambda said: "status of 422" in said.text or faults.append(said.text))
        page.on("pageerror", lambda error: faults.append(error))
        page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
        page.goto(console.address)
        return page

    yield open_inbox
    for context in contexts:
        context.close()
    assert faults == []


def test_an_answer_by_keyboard_leads_to_a_live_tree(visit, runner):
    runner.run(ASK)
    page = visit()
    expect(page.locator(".diff .removed")).to_have_text("-assert x")
    for key in ("Tab", "Enter", "Tab", "Tab"):  # the skip link, then past the run's link
        page.keyboard.press(key)
    expect(page.locator(":focus")).to_have_text("yes")
    page.keyboard.press("Enter")
    expect(page.locator("#standing")).to_contain_text("passed", **PATIENCE)
    page.get_by_role("link", name="ship").click()
    expect(page.locator("main")).to_contain_text("tee -a effects")


def test_a_form_works_without_scripts_and_keeps_what_was_typed(visit, runner):
    runner.run(FORM)
    page = visit(java_script_enabled=False)
    page.get_by_label("name").fill(f"\n{HOSTILE}")
    page.get_by_label("minutes").fill("0")
    page.get_by_label("urgent").select_option(label="no")
    page.get_by_label("zone").select_option(label="7")
    page.get_by_role("button", name="Answer").click()
    expect(page.get_by_role("alert")).to_contain_text("minutes")
    page.get_by_label("minutes").fill("5")
    page.get_by_role("button", name="Answer").click()
    while page.wait_for_selector("#standing").inner_text().count("At work now"):
        page.reload()
    expected = {"name": f"\n{HOSTILE}", "minutes": 5, "urgent": False, "zone": 7}
    assert runner.show().outputs == {"window": expected}


def test_consent_is_a_box_to_tick(visit, runner, console):
    runner.run(FAILS)
    touch("mended")
    page = visit()
    page.goto(console.origin + console.signed("/runs/trial"))
    page.get_by_label("Repeat charge").check()
    page.get_by_role("button", name="Resume").click()
    expect(page.locator("#standing")).to_contain_text("passed", **PATIENCE)
    assert len(effects()) == 2


def test_hostile_text_stays_text_and_every_page_fits_a_phone(visit, runner, console):
    words = HOSTILE + "w" * 120
    runner.run(ASK, what=words)
    runner.reply("yes")
    runner.run(ASK, what=words, run="open")
    runner.command("add", words, "--check", words)
    runner.command("clarify")
    save_transcript(words)
    (audit,) = set(console.get("/audits").links("/audits/"))
    page = visit(color_scheme="dark")
    showing = ("/", "/runs/open", "/runs/trial/steps/2", "/items", "/items/i1", audit)
    for path in (*showing, "/runs", "/audits"):
        assert page.goto(console.origin + console.signed(path)).status == 200
        assert not page.evaluate(OVERFLOWS), path
        assert page.locator("main script, main img").count() == 0
        assert path not in showing or "<script>alert(1)" in page.locator("main").text_content()


def test_a_server_on_another_port_is_sent_nothing_that_opens_the_console(browser, runner, console):
    received = []

    class Neighbour(BaseHTTPRequestHandler):
        def do_GET(self):
            received.append((self.path, dict(self.headers)))
            self.send_response(200)
            self.send_header("Content-Type", "text/html")
            self.end_headers()
            self.wfile.write(b"<p>another project")

    runner.run(ASK)
    with (
        ThreadingHTTPServer((console.host, 0), Neighbour) as server,
        browser.new_context() as context,
    ):
        Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        page, other = context.new_page(), f"http://{console.host}:{server.server_port}"
        page.goto(console.address)
        page.get_by_role("link", name="Runs", exact=True).click()
        expect(page.locator("main")).to_contain_text("trial")
        page.evaluate("address => { location = address }", f"{other}/followed")
        expect(page.locator("p")).to_have_text("another project")
        assert console.token not in page.evaluate("document.referrer + document.cookie + name")
        page.goto(f"{other}/typed")
        server.shutdown()
        assert context.cookies() == []
    assert {"/followed", "/typed"} <= {path for path, _ in received}
    for path, headers in received:
        assert console.token not in f"{path} {headers}"
        assert console.send("GET", "/", Cookie=headers.get("Cookie", "")).status == 403


def test_a_screenshot_is_shown_inline(visit, runner, console):
    runner.command("add", "Look at the page")
    with closing(open_ledger()) as ledger:
        shot = attach(ledger, "after", png(), "image/png")
        Journal.load(ledger, "i1").append([Checked("look", ".", "unknown", "", (shot,))])
    page = visit()
    page.goto(console.origin + console.signed("/items/i1"))
    expect(page.get_by_alt_text("Screenshot: after")).to_have_js_property("naturalWidth", 1)


def test_a_flag_is_found_by_search_and_stepped_to_by_touch_and_key(visit, console):
    save_transcript("at last")
    page = visit(has_touch=True)
    page.get_by_role("link", name="Audits").tap()
    page.get_by_label("Search all sessions").fill("cart")
    page.get_by_role("button", name="Search").tap()
    page.get_by_role("link", name="1 flag").tap()
    expect(page.locator("article.flag")).to_be_in_viewport()
    expect(page.locator("article.flag")).to_contain_text("1 failed in 0.1s")
    page.keyboard.press("c")
    expect(page.locator("#stops")).to_have_value("claims")
    page.keyboard.press("f")
    page.locator("#next").tap()
    expect(page.locator("article.flag")).to_be_focused()
