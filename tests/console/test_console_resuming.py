"""Resuming from the console, and pages that stay current."""

import json
import re

import pytest
from browsing import OVERFLOWS, browser  # noqa: F401
from consoles import ASK, FAILS, HOSTILE, Console, console  # noqa: F401
from dispatching import eventually
from playwright.sync_api import expect
from running import effects, save, touch

# ruff: noqa: F811

PATIENCE = {"timeout": 30_000}
MENDED = FAILS.replace("charged >> effects; test -e mended", "mended >> effects")


@pytest.fixture
def page(browser):
    with browser.new_context(viewport={"width": 360, "height": 700}) as context:
        opened, faults = context.new_page(), []
        opened.on("pageerror", faults.append)
        opened.on("dialog", faults.append)
        yield opened
    assert faults == []


def resume(console, **fields):
    form = console.get("/runs/trial")
    reply = console.post("/runs/trial/resume", form, length=form.hidden("length"), **fields)
    eventually(lambda: "At work now" not in console.get("/runs/trial").text)
    return reply


def test_a_resume_that_fails_again_is_told_and_earlier_tries_are_kept(console, runner):
    runner.run("steps: [{id: charge, run: 'echo x >> n; echo fault $(wc -l < n) >&2; false'}]")
    (link,) = console.get("/runs/trial").links("/runs/trial/steps/")
    resume(console, repeat="charge")
    runner.repeat(None, "charge")
    text = console.get("/runs/trial").text
    assert re.search(r"Resumed at [-\d]+ [:\d]+ UTC, and it failed again. 2 resumes", text)
    assert text.count("with consent to repeat charge") == 2
    now, before = console.get(link).text.split("Before a resume")
    assert "fault 3" in now and "fault 1" not in now
    assert before.index("fault 2") < before.index("fault 1")
    earlier = json.loads(runner.show("charge").out)["step"]["earlier"]
    assert [one["output"]["stderr"] for one in earlier] == ["fault 1\n", "fault 2\n"]
    assert runner.text("show", "trial", "charge").out.count("before a resume") == 2


def test_a_check_that_failed_before_a_resume_is_kept(console, runner):
    runner.run("steps: [{id: make, run: 'true', expect: [{file: made}]}]")
    touch("made")
    resume(console)
    run = console.get("/runs/trial")
    assert "failed again" not in run.text and runner.show().status == "passed"
    before = console.get(*run.links("/runs/trial/steps/")).text.split("Before a resume")[1]
    assert "fail" in before and "made" in before


def test_an_edit_is_noticed_previewed_and_taken(page, console, runner):
    runner.run(FAILS)
    page.goto(console.origin + console.signed("/runs/trial"))
    save(f"{MENDED}  - {{id: after, run: 'true'}}\n# {HOSTILE}\n")
    edited = page.locator("#edited")
    expect(edited.locator(".removed")).to_contain_text("test -e mended", **PATIENCE)
    expect(edited.get_by_role("listitem")).to_contain_text(["run again", "new"])
    expect(edited).to_contain_text(HOSTILE)
    assert not page.evaluate(OVERFLOWS)
    edited.get_by_label("Repeat charge").check()
    page.get_by_role("button", name="Resume with the edit").click()
    expect(page.locator("#standing")).to_contain_text("passed", **PATIENCE)
    expect(page.locator("#history")).to_contain_text("Resumed with an edited flow")
    assert effects() == ["charged", "mended"]


def test_only_the_version_that_was_shown_and_chosen_runs(console, runner):
    runner.run(FAILS)
    save(MENDED.replace("run:", "rnu:"))
    text = console.get("/runs/trial").text
    assert "flow.yaml:5:5" in text and "Resume with the edit" not in text
    save(MENDED)
    version = console.get("/runs/trial").hidden("version")
    save(FAILS.replace("charged", "unseen"))
    late = resume(console, repeat="charge", version=version)
    assert late.status == 409 and "changed again" in late.text
    resume(console, repeat="charge")
    assert effects() == ["charged", "charged"]
    resume(console, repeat="charge", version=console.get("/runs/trial").hidden("version"))
    assert effects()[2:] == ["unseen"]
    assert "has been edited" not in console.get("/runs/trial").text


def test_the_advice_on_a_missing_secret_works(console, runner, monkeypatch):
    runner.run("steps: [{id: post, run: 'test -n ${{ secrets.CHAT_KEY }}'}]")
    text = console.get("/runs/trial").text
    assert "started without the secret CHAT_KEY" in text
    command = re.search(r"export CHAT_KEY=\.\.\.\nstepcheck (.*)", text)[1]
    monkeypatch.setenv("CHAT_KEY", "swordfish")
    restarted = Console()
    try:
        assert "started without" not in restarted.get("/runs/trial").text
    finally:
        restarted.close()
    assert runner.command(*command.split()).status == "passed"


def test_the_inbox_names_flows_and_leaves_out_what_is_deferred(console, runner):
    runner.run(ASK)
    runner.command("add", "Sort out the invoices")
    runner.command("clarify")
    assert "invoices" in console.get().text
    runner.command("defer", "i1")
    text = console.get().text
    assert "flow · run trial" in text and "1 open question," in text
    assert "invoices" not in text and "1 deferred item" in text


def test_the_inbox_stays_current_and_moves_no_button(page, console, runner):
    runner.run(ASK)
    runner.command("add", "Sort out the invoices")
    runner.command("clarify")
    page.goto(console.address)
    page.locator("#q2 textarea").fill("List the")
    place = page.locator("#q2 button").bounding_box()
    runner.cancel()
    runner.run(ASK, run="later")
    expect(page.locator("#q3")).to_contain_text("run later", **PATIENCE)
    expect(page.locator("#q1")).to_contain_text("No longer waits")
    expect(page.locator("#q1 button").first).to_be_disabled()
    expect(page.locator("#q2 textarea:focus")).to_have_value("List the")
    assert page.locator("#q2 button").bounding_box() == place


def test_a_step_follows_a_resume_and_says_when_the_console_has_gone(page, console, runner):
    runner.run(FAILS)
    page.goto(console.origin + console.signed("/runs/trial/steps/1"))
    touch("mended")
    runner.repeat(None, "charge")
    expect(page.locator("#earlier")).to_contain_text("status 1", **PATIENCE)
    expect(page.locator("#lost")).to_be_hidden()
    console.close()
    expect(page.get_by_text("The console does not answer")).to_be_visible(**PATIENCE)
    restarted = Console("--port", str(console.port))
    try:
        expect(page.get_by_text("was started again")).to_be_visible(**PATIENCE)
    finally:
        restarted.close()
