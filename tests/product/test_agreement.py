"""The same slip gets the same answer from every command."""

import os
import re
import shlex
import sys
from contextlib import redirect_stdout
from pathlib import Path

import pytest
from support import REPOSITORY, cli

from stepcheck.cli import main

SHIP = REPOSITORY / "examples" / "flows" / "ship.yaml"
SAMPLE = REPOSITORY / "examples" / "session.jsonl"
READ_A_FILE = [
    ("stats", "--merge"),
    ("run",),
    ("run", SHIP, "--params"),
    ("flow", "check"),
    ("grade",),
    ("add", "--from"),
    ("ledger", "import"),
    ("audit", SAMPLE, "--config"),
]
TAKE_AN_ID = {
    "a run": [("resume",), ("cancel",)],
    "an item": [("clarify",), ("done",), ("drop",), ("edit", "--next=x"), ("do", "--agent=codex")],
}


def refusal(*words):
    outcome = cli(*words)
    assert (outcome.status, outcome.out) == (2, "")
    assert outcome.err.startswith("error: ") and "\n  = help: " in outcome.err
    return outcome.err


@pytest.mark.parametrize("words", READ_A_FILE)
def test_a_file_that_cannot_be_read(words):
    Path("folder").mkdir()
    assert "absent: no such file or folder\n" in refusal(*words, "absent")
    assert "folder: cannot be read: it is a folder\n" in refusal(*words, "folder")


@pytest.mark.parametrize(
    "words", [*READ_A_FILE, ("audit",), ("audit", "-o"), ("ledger", "export"), ("runs", "--ledger")]
)
def test_an_empty_path(words):
    assert ": the path is empty; is a shell variable not set?" in refusal(*words, "")


@pytest.mark.parametrize(
    "words",
    [
        ("audit", "--last"),
        ("stats", "--jobs"),
        ("runs", "--last"),
        ("runs", "--limit"),
        ("clarify", "--limit"),
        ("do", "i1", "--agent=codex", "--tries"),
        ("worker", "--concurrency"),
        ("worker", "--runs"),
    ],
)
@pytest.mark.parametrize("word", ["x", "0", "-1", "1.5"])
def test_a_bad_count(words, word):
    assert f"{words[-1]}: `{word}` is not a whole number above 0" in refusal(*words, word)


def test_a_count_above_its_limit():
    assert "`21` is above the limit of 20" in refusal("do", "i1", "--agent=codex", "--tries=21")
    assert "there is no item" in refusal("do", "i1", "--agent=codex", "--tries=20")


def test_an_id_of_another_kind():
    Path("ask.yaml").write_text("flow: ask\nsteps: [{id: ask, human: 'Go on?'}]")
    assert cli("run", "ask.yaml").status == 3
    cli("add", "Sort out the backups")
    assert cli("clarify").status == 3
    kinds = {"r1": "a run", "i1": "an item", "q1": "a question", "q2": "a question"}
    for wanted, calls in TAKE_AN_ID.items():
        for words in calls:
            for name, kind in kinds.items():
                if kind != wanted:
                    assert f"`{name}` is {kind}, not {wanted}\n" in refusal(*words, name)
    for name in ("r1", "i1"):
        assert f"not a question\n  = help: `stepcheck show {name}`" in refusal("answer", name, "y")
    assert "stepcheck resume" not in refusal("run", "ask.yaml", "--run-id=i1")


@pytest.mark.parametrize("word", ["ticks", "steps"])
def test_ticks_can_be_chosen_to_fail_on(word):
    Path("claims.toml").write_text('audit.disable = ["null"]')
    assert cli("audit", SAMPLE, "--fail-on", word).status == 1
    assert cli("audit", SAMPLE, "--fail-on", word, "--config=claims.toml").status == 0


def test_stats_prints_no_table_when_nothing_could_be_read():
    assert cli("stats", "absent")[:] == cli("audit", "absent")[:]


@pytest.mark.parametrize("words", [("runs",), ("todo",), ("ledger", "path"), ("add", "Write it")])
def test_a_ledger_in_the_projects_settings_is_said_to_be_ignored(words):
    assert cli(*words).err == ""
    Path("stepcheck.toml").write_text('ledger.location = "team.sqlite"')
    outcome = cli(*words)
    assert outcome.status == 0 and "`ledger` is ignored" in outcome.err
    assert cli(*words, "--ledger=mine.sqlite").err == ""


@pytest.mark.skipif(sys.platform == "win32", reason="it needs a pseudo-terminal")
@pytest.mark.parametrize(
    "words",
    [("grade", REPOSITORY / "examples" / "plan.md"), ("flow", "check", SHIP), ("ledger", "verify")],
)
def test_a_verdict_is_in_colour_on_a_terminal_unless_that_is_refused(words, monkeypatch):
    import pty

    def shown():
        ours, theirs = pty.openpty()
        with os.fdopen(theirs, "w") as terminal, redirect_stdout(terminal):
            main(list(map(str, words)))
        with os.fdopen(ours, "rb", buffering=0) as screen:
            return screen.read(4096)

    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.delenv("NO_COLOR", raising=False)
    assert shown().startswith(b"\x1b[1;3")
    monkeypatch.setenv("NO_COLOR", "1")
    assert b"\x1b" not in shown()


@pytest.mark.parametrize(
    "words",
    [("resume", "i1"), ("done", "i9"), ("show", "r1", "absent"), ("run", "f.yaml", "--run-id=r1")],
)
def test_a_suggested_command_keeps_to_the_ledger_that_was_given(words):
    Path("f.yaml").write_text("flow: f\nsteps: [{id: a, assert: ['${{ true }}']}]")
    given = ("--ledger", "my ledger.sqlite")
    assert cli("run", "f.yaml", *given).status == cli("add", "Write it", *given).status == 0
    suggested = shlex.split(re.search("`stepcheck (.*?)`", refusal(*words, *given))[1])
    assert tuple(suggested[-2:]) == given and cli(*suggested).status == 0
