"""`stepcheck ledger verify`, on an index that no longer fits the events of runs and items."""

import os
import sqlite3
from contextlib import closing

import pytest
from ledgers import add
from running import RUN

from stepcheck.ledger.opening import open_ledger

FLOW = """
steps:
  - {id: first, human: "Begin?", show: [1.2345678901234567e+19]}
  - {id: second, human: "Go on?"}
"""
THE_RUN, THE_ITEM = f"WHERE id = '{RUN}'", "WHERE id = 'i1'"


@pytest.fixture(autouse=True)
def written(runner):
    """The run has had q1 answered, and waits on q2. The item waits on q3."""
    runner.run(FLOW)
    runner.reply("yes")
    runner.command("add", "Sort out the backups")
    assert runner.command("clarify").exit == 3
    assert runner.command("ledger", "verify").exit == 0


def tamper(script):
    with closing(sqlite3.connect(os.environ["STEPCHECK_LEDGER"])) as connection:
        connection.executescript(script)


@pytest.mark.parametrize(
    ("script", "stream", "message"),
    [
        (f"UPDATE streams SET status = 'passed' {THE_RUN}", RUN, "`passed`, and its events as"),
        (f"UPDATE streams SET title = 'other' {THE_RUN}", RUN, "(title)"),
        (f"UPDATE streams SET kind = 'item' {THE_RUN}", RUN, "its events as `run`"),
        (f"UPDATE streams SET kind = 'x' {THE_ITEM}", "i1", "its events as `item`"),
        (
            f"UPDATE streams SET summary = json_set(summary, '$.check', 'true') {THE_ITEM}",
            "i1",
            "(check)",
        ),
        ("DELETE FROM questions WHERE id = 'q2'", RUN, "`q2` is missing"),
        ("DELETE FROM questions WHERE id = 'q3'", "i1", "`q3` is missing"),
        ("UPDATE questions SET is_open = 1 WHERE id = 'q1'", RUN, "(is_open)"),
        ("UPDATE questions SET text = 'Stop?' WHERE id = 'q2'", RUN, "(text)"),
        (
            "UPDATE questions SET details = json_set(details, '$.path', 'x') WHERE id = 'q2'",
            RUN,
            "(path)",
        ),
        ("INSERT INTO questions VALUES (9, 'q9', 'i1', 1, 1, '?', '{}')", "i1", "never asked"),
    ],
)
def test_a_row_that_its_events_do_not_back_is_damage(runner, script, stream, message):
    tamper(script)
    for named in ([], [stream]):
        found = runner.command("ledger", "verify", *named)
        (damage,) = found.damage
        assert (found.exit, found.heads, damage["stream"]) == (1, {}, stream)
        assert message in damage["message"]


def test_a_run_that_was_removed_whole_is_given_away_by_its_question(runner):
    tamper(f"""DROP TRIGGER events_no_delete; DROP TRIGGER streams_no_delete;
        DELETE FROM events WHERE stream = '{RUN}'; DELETE FROM streams {THE_RUN}""")
    assert f"`{RUN}`: it is gone" in runner.text("ledger", "verify").out


def test_events_of_a_later_version_are_no_damage(runner):
    with closing(open_ledger()) as ledger:
        add(ledger, RUN, [{"type": "novelty"}], status="novel")
    assert runner.command("ledger", "verify").exit == 0
