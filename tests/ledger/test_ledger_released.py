"""What a released version stored must open, whole, in every later one. Never rewrite a sample."""

import sqlite3
import time
from contextlib import closing

import pytest
from running import FAILED, PASSED, Runner
from support import REPOSITORY

SAMPLES = REPOSITORY / "tests" / "samples" / "ledgers"


@pytest.fixture(params=["1.sql", "1.jsonl", "1.jsonl into PostgreSQL"])
def stored(request, project, monkeypatch):
    name, _, store = request.param.partition(" into ")
    location = request.getfixturevalue("postgres_url") if store else project / "old.sqlite"
    monkeypatch.setenv("STEPCHECK_LEDGER", str(location))
    runner = Runner()
    if name.endswith(".sql"):
        with closing(sqlite3.connect(location)) as database:
            database.executescript((SAMPLES / name).read_text(encoding="utf-8"))
    else:
        assert runner.command("ledger", "import", str(SAMPLES / name)).exit == 0
    return runner


def set_clock(monkeypatch, ms):
    """It goes on from there."""
    now = time.time_ns
    ahead = ms * 1_000_000 - now()
    monkeypatch.setattr(time, "time_ns", lambda: now() + ahead)


def test_its_question_expires(stored, monkeypatch):
    question = stored.show(run="waits").question
    set_clock(monkeypatch, question["deadline_ms"])
    assert stored.answer(question, "yes").is_refusal("is up")
    assert stored.resume(run="waits").verdicts["approve"] == "unknown"


def test_its_runs_go_on(stored, monkeypatch):
    set_clock(monkeypatch, stored.show(run="waits").question["deadline_ms"] - 3_600_000)
    assert stored.command("ledger", "verify").exit == 0
    assert stored.show(run="waits").question["text"] == "Go on with many?"
    answered = stored.reply("yes", run="waits")
    assert (answered.end, answered.outputs) == (PASSED, {"last": 5000, "word": "many"})
    assert stored.resume(run="killed").end == PASSED
    assert stored.show(run="fails").verdicts == {"act": "fail", "after": "blocked"}
    assert stored.resume(run="fails").end == FAILED
    assert stored.resume(run="did").end == PASSED
    assert stored.command("ledger", "verify").exit == 0


def test_its_items_go_on(stored):
    assert stored.show(run="i2").state == "done"
    assert stored.show(run="i1").state == "question_open"
    asked = next(one for one in stored.command("todo").questions if "backups" in one["text"])
    assert stored.answer(asked, "List the backup jobs in backups.md").exit == 0
    assert stored.show(run="i1").state == "captured"
    assert stored.command("add", "Call the plumber").id == "i3"
