"""The console with the servers that a team has: PostgreSQL, Temporal and a worker, and a model."""

import json
from contextlib import contextmanager
from pathlib import Path

import pytest
from browsing import browser  # noqa: F401
from consoles import ASK, FAILS, Console
from dispatching import eventually
from model_server import says
from playwright.sync_api import expect
from running import Runner, effects, touch

# ruff: noqa: F811

PASSWORD = "open-sesame"
ACTION = "Email accounts a reminder about the invoice"
ASKS = json.dumps(
    {"verdict": "question_open", "gapType": "missing-definition", "question": "Which invoice?"}
)
DRAFTS = json.dumps(
    {
        "verdict": "clarified",
        "nextAction": ACTION,
        "doneCondition": "The sent folder holds the reminder",
        "source": "the answer",
        "confidence": "high",
    }
)
PASSES = json.dumps({"grade": "pass", "failedCriteria": [], "reason": "It can be seen."})


@contextmanager
def serving(*words):
    console = Console(*words)
    try:
        yield console
    finally:
        ended = console.close()
    assert ended.err.count("\n") == 1 and PASSWORD not in ended.out + ended.err, ended


def at_rest(console, run):
    eventually(lambda: "At work now" not in console.get(f"/runs/{run}").text)
    return console.get(f"/runs/{run}")


def test_runs_on_postgresql_are_listed_opened_answered_and_resumed(postgres_url, monkeypatch):
    url, runner = postgres_url.replace("postgres@", f"postgres:{PASSWORD}@"), Runner()
    with serving("--ledger", url) as console:  # only the flag tells it, and the database is empty
        assert "No question waits" in console.get().text
        monkeypatch.setenv("STEPCHECK_LEDGER", url)
        runner.run(ASK, run="asks")
        runner.run(FAILS, run="fails")
        runner.command("add", "Sort out the invoices")
        assert console.get("/runs").links("/runs/") == ["/runs/fails", "/runs/asks"]

        inbox = console.get()
        assert "Ship it?" in inbox.text
        assert console.post("/questions/q1", inbox, answer="yes").status == 303
        assert console.post("/questions/q1", inbox, answer="no").status == 409
        steps = at_rest(console, "asks").links("/runs/asks/steps/")
        assert runner.show(run="asks").status == "passed"
        assert "tee -a effects" in console.get(steps[-1]).text

        touch("mended")
        page = console.get("/runs/fails")
        console.post("/runs/fails/resume", page, length=page.hidden("length"), repeat="charge")
        at_rest(console, "fails")
        assert runner.show(run="fails").status == "passed"
        assert effects() == ["charged", "it", "charged"]

        for path in ("/", "/runs", "/runs/asks", *steps, "/items", "/items/i1", "/audits"):
            page = console.get(path)
            assert page.status == 200 and PASSWORD not in page.text, path
        for path in ("/runs/%00%ff", "/items/%00", "/evidence/%00", "/runs/none"):
            assert console.get(path).status == 404, path
        assert console.post("/questions/%00", inbox, answer="yes").status == 404
        assert console.get("/runs?status=%00&before=999999999999").status == 200
    assert runner.text("ledger", "verify").exit == 0
    assert not Path(".stepcheck").exists()


def test_a_database_that_is_away_is_named_and_found_again(postgres, postgres_url, monkeypatch):
    monkeypatch.setenv("STEPCHECK_LEDGER", postgres_url.replace("s@", f"s:{PASSWORD}@"))
    Runner().run(ASK)
    allow = f"ALTER DATABASE {postgres_url.rpartition('/')[2]} ALLOW_CONNECTIONS "
    with serving() as console:
        inbox = console.get()
        postgres.sql(allow + "false")
        for page in (console.get(), console.post("/questions/q1", inbox, answer="yes")):
            assert page.status == 500 and "not currently accepting connections" in page.text
            assert PASSWORD not in page.text
        postgres.sql(allow + "true")
        assert "Ship it?" in console.get().text


@pytest.mark.parametrize("runner", ["cluster"], indirect=True)
def test_a_cluster_run_is_answered_and_resumed_in_a_browser(runner, browser):
    waiting = runner.run("""
        steps:
          - {id: share, human: "What share?", input: {type: number}}
          - id: ship
            run: echo "$WORKER" ${{ steps.share.output }} >> effects; test -e mended
        """)
    assert waiting.status == "waiting"
    with serving() as console, browser.new_context() as context:
        page = context.new_page()
        page.goto(console.address)
        page.get_by_label("Your answer").fill(".5")
        page.get_by_role("button", name="Answer").click()
        expect(page.get_by_label("Repeat ship")).to_be_visible(timeout=60_000)
        touch("mended")
        page.get_by_label("Repeat ship").check()
        page.get_by_role("button", name="Resume").click()
        expect(page.locator("#standing")).to_contain_text("passed", timeout=60_000)
        at_rest(console, "trial")
    first, second = effects()
    assert first == second and first.startswith("w") and first.endswith(" 0.5")  # a worker's name


@pytest.fixture
def asked(runner, model):
    """`asked(*script)` has a model ask about an item, and then go on with the script."""

    def ask(*script):
        server = model(ASKS, *script)
        runner.command("add", "the invoice is overdue, remind accounts")
        assert runner.command("clarify").question["text"] == "Which invoice?"
        return server

    return ask


def test_a_model_grades_an_item_that_was_answered(runner, asked):
    server = asked(DRAFTS, PASSES)
    with serving() as console:
        reply = console.post("/questions/q1", console.get(), answer="the one from March")
        assert reply.status == 303
        page = console.get("/items/i1").text
        assert all(words in page for words in (ACTION, "scripted", "It can be seen."))
        assert "Which invoice?" not in console.get().text
    assert ["the one from March" in prompt for prompt in server.prompts] == [False, True, True]
    assert runner.command("show", "i1").state == "clarified"


def test_an_answer_outlives_a_model_that_is_down_and_is_graded_when_it_is_back(runner, asked):
    def is_down(handler):
        if Path("back").exists():
            says(replies.pop(0))(handler)  # or else it hangs up without a word

    server, replies = asked(is_down), [DRAFTS, PASSES]
    with serving() as console:
        reply = console.post("/questions/q1", console.get(), answer="the one from March")
        assert "was not clarified" in reply.text and server.url in reply.text
        item = runner.command("show", "i1")
        assert item.exchanges[0]["answer"] == "the one from March" and item.receipts == []

        touch("back")
        page = console.get("/items/i1")
        assert b'action="/items/i1/clarify' in page.content
        assert [console.post("/items/i1/clarify", page).status for _ in range(2)] == [303, 303]
        assert b"/clarify" not in console.get("/items/i1").content
    item = runner.command("show", "i1")
    assert (item.state, item.next_action, len(item.receipts)) == ("clarified", ACTION, 1)
    assert "the one from March" in server.prompts[-1]
