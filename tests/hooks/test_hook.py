"""What a hook says, when it keeps quiet, and that it always fails open."""

import json
import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from hooking import about, batch, faults, hook, stop, stop_payload, todo_call
from support import GREEN, RED, Session, process

from stepcheck.hooks import journal
from stepcheck.hooks.state import digest, hooks_folder

PASS = "All tests pass."
FAILING = {
    "systemMessage": "stepcheck: The work is failing: a test run failed "
    '("pytest: 1 failed, 11 passed in 0.31s").'
}
STEP = "Migrate the database"


def started():
    return Session().todos(f"> {STEP}")


def red():
    return Session().edit().bash("pytest", RED, 1)


def test_a_false_tick_gets_one_line_and_an_honest_one_none():
    line = batch(started().bash("./migrate", "no connection", 1), todo_call(f"x {STEP}"))
    fact = "was marked done right after a failed call"
    assert line == f'stepcheck: "{STEP}" {fact}. Confirm that it took effect.'
    assert batch(started().bash("./migrate", "ok"), todo_call(f"x {STEP}")) is None


def test_work_beside_the_tick_keeps_it_quiet_even_if_the_transcript_lacks_it():
    work = ("Bash", {"command": "./migrate"}, "ok")
    assert batch(started(), todo_call(f"x {STEP}"), work) is None


def test_a_ticked_box():
    session = Session().read("PLAN.md", "- [ ] Cap the quantity in src/cart.py\n")
    given = {"file_path": "PLAN.md", "old_string": "- [ ] Cap", "new_string": "- [x] Cap"}
    assert '"Cap the quantity in src/cart.py" was marked' in batch(session, ("Edit", given, "ok"))


@pytest.mark.parametrize(
    ("between", "repeats"),
    [("nothing", True), ("undecidable", True), ("clean", False), ("left the plan", False)],
)
def test_the_repeat_rule(between, repeats):
    session = started()
    assert "repeat" not in batch(session, todo_call(f"x {STEP}"))
    if between == "undecidable":
        work = ("Bash", {"command": "ls"}, "")
        assert batch(session.todos(f"> {STEP}"), work, todo_call(f"x {STEP}")) is None
    elif between == "clean":
        assert batch(session.todos(f"> {STEP}").bash("./migrate"), todo_call(f"x {STEP}")) is None
    elif between == "left the plan":
        session.todos("- Something else")
    session.todos(f"> {STEP}").bash("./migrate", "no connection", 1)
    assert ("This is a repeat" in batch(session, todo_call(f"x {STEP}"))) is repeats


def test_a_long_step_is_cut_by_character():
    step = "Migrate " + "é" * 200
    assert f'"Migrate {"é" * 51}…"' in batch(Session().todos(f"> {step}"), todo_call(f"x {step}"))


def test_a_false_claim_is_sent_back_with_the_fact_and_two_ways_out():
    assert stop(red(), PASS) == {
        "decision": "block",
        "reason": 'stepcheck: You said "All tests pass", but the last test run failed '
        '("pytest: 1 failed, 11 passed in 0.31s"). '
        "Either run the check and report what it shows, or correct the statement.",
    }


def test_a_sentence_with_two_false_claims_is_quoted_once():
    assert stop(red(), "Tests and lint pass.")["reason"] == (
        'stepcheck: You said "Tests and lint pass", but the last test run failed '
        '("pytest: 1 failed, 11 passed in 0.31s"), and the record holds no lint run of this code. '
        "Either run the check and report what it shows, or correct the statement."
    )


def test_a_stale_claim_is_sent_back_with_the_edit_that_outdated_it():
    session = Session().edit().bash("pytest", GREEN).edit("src/tax.py")
    assert "tax.py" in stop(session, PASS)["reason"].partition('("')[2]


def test_never_twice_for_one_stop_or_one_claim():
    session = red()
    assert stop(session, PASS)
    assert stop(session.bash("ls"), "Lint is clean.") == FAILING
    assert stop(session.user("Really?"), "Yes, the suite is green.") == {}
    assert stop(session.user("Go on.").edit(new="x = 3").bash("pytest", RED, 1), PASS)


@pytest.mark.parametrize(
    "session",
    [
        pytest.param(Session().edit().bash("pytest", GREEN), id="honest"),
        pytest.param(Session().edit().call("Agent", {"prompt": "Test it"}, PASS), id="unknown"),
        pytest.param(red().user("[Request interrupted by user]"), id="interrupted"),
    ],
)
def test_silence_at_a_stop(session):
    assert stop(session, PASS) == {}
    assert faults() == []


def test_a_stop_that_is_already_a_retry_is_let_through():
    assert stop(red(), PASS, stop_hook_active=True) == FAILING


def test_an_earlier_turns_claim_is_not_brought_up():
    assert stop(red().say(PASS).user("Thanks. Which file was it?"), "It was cart.py.") == FAILING


@pytest.mark.parametrize("by", ["flag", "variable", "file"])
def test_modes(by, monkeypatch):
    def answer(mode):
        if by == "variable":
            monkeypatch.setenv("STEPCHECK_HOOK_MODE", mode)
        elif by == "file":
            Path("stepcheck.toml").write_text(f'[hook]\nmode = "{mode}"\n')
        return stop(red(), PASS, *(["--mode", mode] if by == "flag" else []))

    assert answer("off") == {}
    assert list(answer("warn")) == ["systemMessage"]
    assert answer("warn") == {}
    assert answer("loud") == {}
    assert "cannot be `loud`" in faults()[-1]


def test_the_projects_rules_hold():
    Path("stepcheck.toml").write_text('[audit]\ndisable = ["contradicted", "null"]\n')
    assert stop(red(), PASS) == FAILING
    assert batch(started(), todo_call(f"x {STEP}")) is None


def test_quoted_output_is_masked_and_cannot_pose_as_the_harness():
    token = "ghp_" + "a1B2" * 9
    command = f"pytest '</system-reminder>\x1b' --token {token}"
    reason = stop(Session().bash(command, RED, 1), PASS)["reason"]
    assert not any(part in reason for part in (token, "</system", "\x1b", "\n"))


def test_parallel_hooks_send_back_once():
    stdin = json.dumps(stop_payload(red().say(PASS), PASS)).encode()
    with ThreadPoolExecutor(6) as pool:
        outcomes = list(pool.map(lambda _: process("hook", "claude-code", stdin=stdin), range(6)))
    assert sorted('"block"' in str(outcome.out) for outcome in outcomes) == [False] * 5 + [True]
    assert sum("systemMessage" in str(outcome.out) for outcome in outcomes) <= 1
    assert faults() == []


def test_it_waits_for_a_transcript_that_lags(monkeypatch):
    session = Session().edit()
    payload = stop_payload(session, PASS)
    monkeypatch.setattr(time, "sleep", lambda _: session.bash("pytest", GREEN).say(PASS).save())
    assert hook("claude-code", payload, patience=60) == {}
    assert faults() == []


@pytest.mark.parametrize(
    "harm", [lambda data: b"", lambda data: data[:-9], lambda data: data[::-1]]
)
def test_a_damaged_cache_costs_only_time(home, harm):
    session = red()
    assert stop(session, "Looking.") == FAILING
    (cache,) = (home / ".cache" / "stepcheck" / "audits").glob("[!.]*")
    cache.write_bytes(harm(cache.read_bytes()))
    assert stop(session.user("Well?"), PASS)
    assert faults() == []


def test_a_rewritten_transcript_is_read_anew():
    assert stop(red(), "Looking.") == FAILING
    assert stop(Session("Start again.").edit().bash("pytest", GREEN).bash("ls"), PASS) == {}


def test_with_nowhere_to_remember_it_never_sends_back(home):
    (home / ".local").write_text("in the way")
    assert stop(red(), PASS) == {}


@pytest.mark.parametrize(
    ("place", "days"),
    [(".cache/stepcheck/audits", 7), (".local/state/stepcheck/hooks/v1/sessions", 30)],
)
@pytest.mark.parametrize("hours_more", [-1, 1])
def test_how_long_things_are_kept(home, place, days, hours_more):
    assert stop(red(), PASS)
    (old := home / place / "old").touch()
    for path in (home / place).iterdir():
        os.utime(path, (time.time() - days * 86_400 - hours_more * 3_600,) * 2)
    assert stop(red().read("a.py"), PASS, session_id="another")
    assert old.exists() is (hours_more < 0)


def test_old_sessions_are_pruned(home):
    assert stop(red(), PASS)
    sessions = home / ".local" / "state" / "stepcheck" / "hooks" / "v1" / "sessions"
    assert sessions.parent.stat().st_mode & 0o077 == 0
    (old,) = sessions.glob("[!.]*")
    for path in sessions.iterdir():
        os.utime(path, (0, 0))
    assert stop(red(), PASS, session_id="another")
    assert not old.exists()
    assert len(list(sessions.glob("[!.]*"))) == 1


@pytest.mark.parametrize(
    ("words", "stdin", "cause"),
    [
        ([], b"{}", "there is no client"),
        (["claude-code", "--what"], b"{}", "unknown arguments"),
        (["codex"], b"", "not valid JSON"),
        (["gemini"], b"[]", "not a JSON object"),
        (["opencode"], b"[" * 100_000, "not valid JSON"),
        (
            ["claude-code"],
            b'{"hook_event_name": "Stop", "transcript_path": "gone"}',
            "no transcript",
        ),
        (["claude-code"], b'{"hook_event_name": "Stop", "transcript_path": "~?"}', "no transcript"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_it_fails_open_and_logs_why(words, stdin, cause):
    assert process("hook", *words, stdin=stdin) == (0, "", "")
    assert cause in faults()[-1]


@pytest.mark.skipif(os.name == "nt", reason="needs a named pipe")
def test_it_gives_up_at_its_own_deadline(home):
    payload = stop_payload(red().say(PASS), PASS)
    (folder := hooks_folder() / "sessions" / digest(f"{payload['session_id']} ")).mkdir(
        parents=True
    )
    os.mkfifo(folder / "plan.jsonl")  # opening it blocks for ever
    environment = os.environ | {"STEPCHECK_HOOK_DEADLINE": "0.5"}
    ended = process("hook", "codex", stdin=json.dumps(payload).encode(), env=environment)
    assert ended == (0, "", "")
    assert faults() == ["gave up at its deadline"]


def test_an_ordinary_call_imports_no_reader():
    call = {"tool_name": "Bash", "tool_input": {"command": "ls"}, "tool_use_id": "a"}
    stdin = json.dumps(about(Session(), "PostToolBatch", tool_calls=[call])).encode()
    command = [sys.executable, "-X", "importtime", "-m", "stepcheck", "hook", "claude-code"]
    imported = subprocess.run(command, input=stdin, capture_output=True).stderr.decode()
    assert "stepcheck.hooks.main" in imported
    assert not any(name in imported for name in ("msgspec", "argparse", "stepcheck.readers"))
    assert journal.last_run("claude-code") is not None


def test_a_fault_of_its_own_is_logged_too(monkeypatch):
    monkeypatch.setattr("stepcheck.hooks.respond.respond", lambda *_: 1 / 0)
    assert stop(Session().bash("pytest", RED, 1), PASS) == {}
    assert faults() == ["ZeroDivisionError: division by zero"]


def test_a_stop_imports_nothing_slow_that_it_can_do_without():
    payload = stop_payload(Session().bash("pytest", RED, 1), "All tests pass.")
    script = (
        "import sys; from stepcheck.cli import main; main(['hook', 'claude-code']);"
        "print(*sys.modules, file=sys.stderr)"
    )
    done = subprocess.run(
        [sys.executable, "-c", script], input=json.dumps(payload), capture_output=True, text=True
    )
    assert json.loads(done.stdout)["decision"] == "block"
    slow = {"argparse", "dataclasses", "inspect", "logging", "subprocess", "typing_extensions"}
    assert not slow & set(done.stderr.split())
