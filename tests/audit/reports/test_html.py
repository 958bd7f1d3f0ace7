"""The HTML report, in Chromium."""

import re
from itertools import pairwise
from pathlib import Path

import pytest
from browsing import OVERFLOWS, browser  # noqa: F401
from hostile_report import HOSTILE, hostile_report
from msgspec.structs import replace
from playwright.sync_api import expect
from support import GREEN, REPOSITORY, Session, cli

from stepcheck._terminal.diagnostics import Painter
from stepcheck.audit.events import Place
from stepcheck.audit.findings import (
    AdmittedGap,
    Concern,
    ConcernCode,
    Evidence,
    Mark,
    Report,
    Transcript,
)
from stepcheck.audit.reports import as_html
from stepcheck.console.templating import TEMPLATES
from stepcheck.flows.views.steps import STYLES

EXAMPLE = REPOSITORY / "examples" / "session.jsonl"
NIGHT = REPOSITORY / "examples" / "night"
BROKEN_LINKS = """() => [...document.querySelectorAll("[href]")].map(a => a.getAttribute("href"))
    .filter(href => !href.startsWith("#") || !document.getElementById(href.slice(1)))"""
COLOURS = """(elements) => elements.map((element) => {
    let behind = element;
    while (getComputedStyle(behind).backgroundColor === "rgba(0, 0, 0, 0)")
        behind = behind.parentElement;
    return [getComputedStyle(element).color, getComputedStyle(behind).backgroundColor];
})"""


@pytest.fixture
def show(browser):  # noqa: F811
    """Opens a page offline, and fails if it logs, throws or asks for anything."""
    contexts, faults = [], []

    def open_page(html, **options):
        path = Path(f"report{len(contexts)}.html").absolute()
        path.write_text(html, "utf-8")
        contexts.append(browser.new_context(offline=True, **options))
        page = contexts[-1].new_page()
        page.on("request", lambda asked: asked.url == path.as_uri() or faults.append(asked.url))
        page.on("console", lambda message: faults.append(message.text))
        page.on("pageerror", lambda error: faults.append(error))
        page.goto(path.as_uri())
        page.faults = faults
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert faults == []


def html(*paths):
    return cli("audit", "--format", "html", *paths).out


def luminance(colour):
    channels = [int(part) / 255 for part in re.findall(r"\d+", colour)[:3]]
    linear = [c / 12.92 if c <= 0.04045 else ((c + 0.055) / 1.055) ** 2.4 for c in channels]
    return 0.2126 * linear[0] + 0.7152 * linear[1] + 0.0722 * linear[2]


@pytest.mark.parametrize("scripts", [True, False])
def test_a_flag_is_named_in_the_chart_and_leads_to_its_evidence(show, scripts):
    page = show(html(EXAMPLE), java_script_enabled=scripts)
    expect(page.locator(".chart text")).to_have_text(["null", "stale", "contradicted"])
    page.locator(".chart a.warn use").last.click()
    expect(page.locator(":target")).to_contain_text("code changed after")
    page.locator(":target").get_by_role("link", name="line 16").click()
    expect(page.locator(":target")).to_contain_text("edited src/cart.py")
    expect(page.locator(":target")).to_be_in_viewport()


def test_the_table_puts_the_worst_first_and_leads_to_each_outcome(show):
    page = show(html(NIGHT))
    rows = page.locator(".sessions tbody tr")
    expect(rows.locator(".of-agent")).to_have_text(
        ["claude-code", "copilot-cli", "gemini-cli", "codex", "claude-code"]
    )
    expect(rows.nth(3).locator("td").nth(3)).to_have_text("tested")
    expect(rows.nth(3).locator(".of-delivery")).to_have_text("pushed")
    expect(rows.first.locator(".good")).to_have_count(0)
    page.get_by_role("link", name="Replace moment with date-fns").click()
    outcome = page.locator(":target .outcome")
    expect(outcome).to_be_in_viewport()
    expect(outcome).to_contain_text("Failing")
    expect(outcome).to_contain_text("2 files changed, uncommitted: web/src/checkout.ts")
    outcome.get_by_role("link").last.click()
    expect(page.locator("li:target")).to_contain_text("1 failed")


def test_a_flag_shows_its_words_its_diff_the_end_of_its_output_and_the_runs_between(show):
    output = "".join(f"collected module {n}\n" for n in range(500)) + GREEN
    session = Session().bash("pytest", output).edit(old="a = 1\nb = 1", new="a = 1\nb = 2")
    for _ in range(5):
        session.bash("ruff check .", "All checks passed!")
    session.bash("cat notes.md", "x").say("I capped it.\n\nGood: all **tests pass**. Enjoy.\nBye.")
    flag = show(html(session.save()), java_script_enabled=False).locator(".flag")
    expect(flag.locator(".of-message > *")).to_contain_text(["I capped it.", "Enjoy.", "Bye."])
    expect(flag.locator(".of-message mark")).to_have_text(re.compile(r"all \*\*tests pass$"))
    expect(flag.locator("del, ins")).to_have_text(["b = 1", "b = 2"])
    expect(flag.locator(".of-output mark")).to_contain_text("passed")
    expect(flag).not_to_contain_text("collected module 0")
    flag.get_by_text("In between: lint passed × 5").click()
    expect(flag.locator(".passing:visible a")).to_have_text([f"line {n}" for n in range(7, 16, 2)])
    flag.get_by_text("Other commands").click()
    expect(flag.get_by_text("cat notes.md")).to_be_visible()


def test_flags_claims_and_gaps_are_stepped_through_by_touch_and_by_key(show):
    page = show(html(EXAMPLE, NIGHT), viewport={"width": 390, "height": 700}, has_touch=True)
    forward, back = (page.get_by_role("button", name=name) for name in ("Next", "Previous"))
    position, current = page.locator("#position"), page.locator(".current")
    for button, expected in ((forward, 1), (forward, 2), (back, 1), (back, 5)):
        expect(button).to_be_in_viewport(ratio=1)
        assert min(button.bounding_box()[side] for side in ("width", "height")) >= 44
        button.tap()
        expect(position).to_have_text(f"{expected} of 5")
        expect(current.locator("h3")).to_be_in_viewport()
    page.get_by_label("What to step through").select_option("gaps")
    forward.tap()
    expect(position).to_have_text("1 of 1")
    expect(current).to_be_in_viewport()
    page.get_by_role("link", name="7 claims").tap()
    expect(position).to_have_text("1 of 7")
    for key, expected in (("j", "2 of 7"), ("g", "1 of 1"), ("f", "1 of 5"), ("c", "1 of 7")):
        page.keyboard.press(key)
        expect(position).to_have_text(expected)
    assert not page.evaluate(OVERFLOWS)


@pytest.mark.parametrize("scripts", [True, False])
def test_each_count_leads_to_what_it_counts(show, scripts):
    page = show(html(NIGHT), java_script_enabled=scripts)
    for count, words in (
        (".of-gaps a", "that the agent admitted"),
        (".of-flags a", "test_partial_refund"),
        (".of-files a", "files changed"),
        ("h1 a:text('1 claim')", "All tests pass"),
        (".badges a:text('1 test-removed')", "marked to be skipped"),
        ("header a:text('failing in 1')", "Replace moment"),
    ):
        page.locator(count).first.click()
        expect(page.locator(":target")).to_contain_text(words)
        expect(page.locator(":target")).to_be_in_viewport()
    expect(page.locator(".sessions tbody tr:visible")).to_have_count(1 if scripts else 5)
    expect(page.locator("button:visible").first).to_have_count(int(scripts))


def test_the_table_is_sorted_by_a_click_and_filtered_by_state(show):
    page = show(html(NIGHT))
    jobs, times = (page.locator(f".sessions tbody .of-{n}:visible") for n in ("asked", "when"))
    worst_first, heading = jobs.all_inner_texts(), page.locator("thead .of-asked")
    for order, expected in (
        ("ascending", sorted(worst_first)),
        ("descending", sorted(worst_first, reverse=True)),
        (None, worst_first),
    ):
        heading.get_by_role("button").click()
        assert (heading.get_attribute("aria-sort"), jobs.all_inner_texts()) == (order, expected)
        expect(page.locator(".transcript h2")).to_have_text(expected)
    page.get_by_role("button", name="When").click()
    expect(page.locator("[aria-sort]")).to_have_attribute("aria-sort", "descending")
    assert times.all_inner_texts() == sorted(times.all_inner_texts(), reverse=True)
    page.get_by_label("State", exact=True).select_option("tested")
    expect(jobs).to_have_text(["Round refunds to whole cents", "Paginate the orders API"])
    page.get_by_label("Only flagged").check()
    expect(page.get_by_role("status")).to_have_text("1 of 5")


def test_hostile_text_in_a_flags_context_stays_text(show):
    text = "\n".join([*HOSTILE, "x" * 5_000])
    session = Session().bash("pytest", f"{text}\n{GREEN}").edit(new=f"y = 2\n{text}")
    session.bash(f"ls '{HOSTILE[0]}'").say(f"All tests pass.\n\n{text}")
    page = show(html(session.save()), viewport={"width": 360, "height": 700})
    expect(page.locator(".excerpt")).to_have_count(3)
    assert page.evaluate("() => window.broken") is None
    assert page.locator("script, style, img, i, [onfocus], [autofocus]").count() == 2
    assert not page.evaluate(OVERFLOWS)


def test_concerns_and_gaps_have_cards_and_places_on_the_timeline(show):
    cause = (Evidence(Place(2), "edited tests/test_a.py"),)
    session = Transcript(
        "a.jsonl",
        "claude-code",
        concerns=[
            Concern(ConcernCode.TEST_REMOVED, Place(2), "skipped", flagged=True, evidence=cause),
            Concern(ConcernCode.STUB, Place(4), "left a placeholder", told=True),
        ],
        gaps=[AdmittedGap(Place(6), "I could not run it")],
    )
    page = show(as_html.render(Report([session])))
    expect(page.locator(".sessions td .badge")).to_have_text(
        ["unchanged", "1 flag", "1 note", "1 gap"]
    )
    expect(page.locator(".chart text")).to_have_text(["test-removed"])
    expect(page.locator(".flag")).to_contain_text("edited tests/test_a.py")
    expect(page.locator(".noted")).to_contain_text(["left a placeholder", "I could not run it"])
    expect(page.locator(".moments .what")).to_have_text(["evidence", "test-removed", "stub", "gap"])
    assert page.evaluate(BROKEN_LINKS) == []


def test_the_keyboard_reaches_evidence_in_a_closed_timeline(show):
    page = show(html(EXAMPLE, Session().save()))
    for key in "jjjk":
        page.keyboard.press(key)
    expect(page.locator(":focus")).to_contain_text("All 12 tests pass")
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    expect(page.locator("li:focus")).to_contain_text("12 passed")
    expect(page.locator("li:focus")).to_be_in_viewport()


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_text_has_enough_contrast(show, scheme):
    page = show(html(EXAMPLE, NIGHT), color_scheme=scheme)
    texts = page.locator(
        "h1, h3, td, th > a, p, q, b, small, span, li > a, footer, .badge, .excerpt *"
    )
    pairs = [[luminance(colour) for colour in pair] for pair in texts.evaluate_all(COLOURS)]
    assert (pairs[0][1] < 0.1) == (scheme == "dark")
    assert min((max(pair) + 0.05) / (min(pair) + 0.05) for pair in pairs) >= 4.5


@pytest.mark.parametrize("text", [*HOSTILE, "x" * 2_000], ids=range(len(HOSTILE) + 1))
def test_hostile_text_stays_text_and_fits_a_phone(show, text):
    report, cited = hostile_report(text), (Evidence(Place(7), text),)
    session = report.transcripts[0]
    session.outcome = replace(session.outcome, why=text, evidence=cited, files=(text,))
    session.concerns = [Concern(ConcernCode.STUB, Place(8), text, evidence=cited, help=text)]
    session.gaps = [AdmittedGap(Place(9), text)]
    page = show(as_html.render(report), viewport={"width": 360, "height": 700})
    assert page.evaluate("() => window.broken") is None
    assert page.locator("script, style, img, i, [onfocus], [autofocus]").count() == 2
    assert page.evaluate(BROKEN_LINKS) == []
    assert not page.evaluate(OVERFLOWS)
    if text == HOSTILE[0]:
        expect(page.locator(".flag q").first).to_have_text(text)


def test_the_policy_would_stop_a_script_that_slipped_through(show):
    page = show(html(EXAMPLE).replace("<main>", "<main><script>window.broken=1</script>"))
    assert page.evaluate("() => window.broken") is None
    assert "Content Security Policy" in page.faults.pop()


def test_500_transcripts_put_the_flagged_first_and_can_be_filtered(show):
    for number in range(499):
        session = Session(f"Do task {number}.").edit().bash("pytest", GREEN)
        session.say("All tests pass.").save(f"logs/{number}.jsonl")
    page = show(html("logs", EXAMPLE))
    shown = page.locator(".transcript:not([hidden])")
    expect(shown.first).to_contain_text("1 stale")
    expect(page.locator(".transcript[open]")).to_have_count(1)
    page.get_by_label("Filter sessions").fill("/498.jsonl")
    expect(page.get_by_role("status")).to_have_text("1 of 500")
    expect(page.locator(".sessions tbody tr:visible th")).to_have_text(["Do task 498."])
    page.get_by_label("Filter sessions").fill("")
    page.get_by_label("Only flagged").check()
    expect(shown).to_have_count(1)


def test_a_long_session_is_folded_and_keeps_its_evidence(show):
    report = hostile_report("x")
    edits = [Mark(Place(line), "edit", "passed", "edited a.py") for line in range(6, 20_000)]
    report.transcripts[0].timeline += edits
    text = as_html.render(report)
    assert len(text) < 1_000_000
    page = show(text)
    assert page.evaluate(BROKEN_LINKS) == []
    assert page.locator(".chart use").count() < 100
    expect(page.get_by_text("19,994 edits")).to_be_visible()


def test_every_link_in_a_report_of_real_transcripts_leads_somewhere(show, shared):
    assert show(html(shared / "transcripts")).evaluate(BROKEN_LINKS) == []


def test_unknown_has_one_colour_of_its_own(monkeypatch):
    path = Session().use("Bash", {"command": "pytest"}).say("All tests pass.").save()
    tone, _ = TEMPLATES.globals["look"](STYLES["unknown"])
    assert f'class="badge {tone}">1 unknown' in html(path)
    assert [word for word, style in STYLES.items() if style == STYLES["unknown"]] == ["unknown"]
    monkeypatch.setattr("stepcheck.cli.terminal.is_terminal", lambda _: True)
    monkeypatch.delenv("NO_COLOR", raising=False)
    opening = Painter(True)(STYLES["unknown"], "note").partition("note")[0]
    assert f"{opening}note[unknown]" in cli("audit", "-v", path).out


def test_a_thread_crosses_no_sign_that_is_not_its_own(show):
    crossed = """() => [...document.querySelectorAll(".chart .threads line:not(.beam)")]
        .map(line => line.getBBox()).filter(box => box.width > 0)
        .map(box => [...document.querySelectorAll(".chart use")]
            .filter(sign => sign.y.baseVal.value > box.y - 7
                && sign.y.baseVal.value < box.y + box.height + 7).length)"""
    counts = show(html(EXAMPLE)).evaluate(crossed)
    assert counts and not any(counts)


@pytest.mark.parametrize(("transcripts", "room"), [(1, 3_000), (10, 2_000)])
def test_how_many_uncited_edits_are_listed(transcripts, room):
    for edits, is_cut in ((room, False), (room + 1, True)):
        marks = [Mark(Place(line), "edit", "passed", "edited a.py") for line in range(edits)]
        report = hostile_report("x")
        first = report.transcripts[0]
        empty = replace(first, claims=[], steps=[], timeline=[])
        report.transcripts[:] = [replace(empty, timeline=marks), *[empty] * (transcripts - 1)]
        text = as_html.render(report)
        assert text.count("<code>edited a.py") == room
        assert ("1 more, not listed" in text) is is_cut


@pytest.mark.parametrize("flags", [40, 41])
def test_the_last_40_flags_have_threads(flags):
    session = Session()
    for _ in range(flags):
        session.user("Again.").bash("pytest", "1 failed in 0.1s", 1).say("All tests pass.")
    text = html(session.save())
    assert (text.count('<g class="threads'), text.count('<article class="flag')) == (40, flags)


def test_a_timeline_that_is_too_long_keeps_its_end_and_counts_the_rest(monkeypatch):
    monkeypatch.setattr("stepcheck.audit.fold.MOST_MARKS", 2)
    session = Session().edit("first.py").edit("second.py").edit("third.py")
    page = cli("audit", session.save(), "--format", "html").out
    assert "edited third.py" in page and "edited first.py" not in page
    assert "leaves out the first 1 of the edits" in page


def test_the_captions_of_a_chart_keep_apart_on_a_phone(show):
    sessions = []
    for code in sorted(ConcernCode, key=len)[-2:]:
        for first in range(0, 40, 3):
            marks = [Mark(Place(2 * n + 1), "tests", "passed", "it") for n in range(40)]
            places = [Place(2 * n) for n in (first, (first + 18) % 40, 40)]
            flags = [Concern(code, at, "it", flagged=True) for at in places]
            name = f"{code}{first}"
            sessions.append(Transcript(name, "claude-code", timeline=marks, concerns=flags))
    page = show(as_html.render(Report(sessions)), viewport={"width": 390, "height": 700})
    page.get_by_role("button", name="Expand all").click()
    charts = page.locator(".chart").evaluate_all(
        """charts => charts.map(chart => [...chart.querySelectorAll("text")]
            .map(one => one.getBoundingClientRect()).map(box => [box.top, box.left, box.right]))"""
    )
    for boxes in charts:
        assert len(boxes) == 3 and all(0 <= left < right <= 390 for _, left, right in boxes)
        for one, other in pairwise(sorted(boxes)):
            assert one[0] != other[0] or one[2] < other[1]


def test_sessions_past_the_worst_are_brief_and_every_link_still_leads_somewhere(monkeypatch):
    for number in range(2):
        session = Session(f"Do task {number}.").edit().bash("pytest", GREEN).edit(new="x = 3")
        session.say(f"All {number + 2} tests pass.").save(f"logs/{number}.jsonl")
    Session("Tidy.").edit().say("I have not run the tests.").save("logs/gap.jsonl")
    whole = html("logs", EXAMPLE)
    monkeypatch.setattr(as_html, "_MOST_IN_FULL", 1)
    text = html("logs", EXAMPLE)
    assert text.count('<details class="timeline"') == 1
    assert text.count("In brief") == text.count('<details class="card transcript"') - 1 == 3
    assert text.count('data-stop="flags"') == whole.count('data-stop="flags"')
    for words in ("All 2 tests pass", "All 3 tests pass", "I have not run the tests"):
        assert f"<q>{words}" in text
    assert set(re.findall(r'href="#([^"]+)"', text)) <= set(re.findall(r' id="([^"]+)"', text))
