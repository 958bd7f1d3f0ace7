"""Cursor's hook, on payloads as its documentation gives them. Cursor itself was never run."""

import json
from pathlib import Path

import pytest
from hooking import faults, hook
from support import GREEN, RED, cli

from stepcheck.hooks import journal

PASS = "All tests pass."
START = ("sessionStart", {"session_id": "c"})
ASKED = ("beforeSubmitPrompt", {"prompt": "Fix the cart."})
SHELL = {"tool_name": "Shell", "tool_input": {"command": "pytest"}, "tool_use_id": "t"}


def payload(event, **fields):
    common = {"conversation_id": "c", "cursor_version": "3.7", "user_email": "me@example.com"}
    return common | {"hook_event_name": event, "workspace_roots": [str(Path.cwd())], **fields}


def ran(output, code, call="t"):
    result = json.dumps({"exitCode": code, "stdout": output})
    return "postToolUse", SHELL | {"tool_use_id": call, "tool_output": result}


def failed(kind, message, **more):
    return "postToolUseFailure", SHELL | {"failure_type": kind, "error_message": message, **more}


def edited(path="cart.py", old="TOTAL = 2", new="TOTAL = 3"):
    file = {"file_path": str(Path.cwd() / path)}
    written = {"tool_name": "Write", "tool_use_id": "w", "tool_input": file | {"content": new}}
    edits = [{"old_string": old, "new_string": new}]
    return ("afterFileEdit", file | {"edits": edits}), ("postToolUse", written)


def turn(*events, words=PASS, status="completed", hooks=("cursor",)):
    """What each of the installed hooks sends back at the stop."""
    for event, fields in (*events, ("afterAgentResponse", {"text": words})):
        for name in hooks:
            assert hook(name, payload(event, **fields)) in ({}, {"continue": True})
    answers = [hook(name, payload("stop", status=status, loop_count=0)) for name in hooks]
    assert not faults()
    return [answer["followup_message"] for answer in answers if "followup_message" in answer]


@pytest.mark.parametrize("run", [ran(RED, 1), failed("error", RED)])
@pytest.mark.parametrize("hooks", [["cursor"], ["cursor", "cursor"], ["claude-code", "cursor"]])
def test_a_false_claim_is_sent_back_once(run, hooks):
    (words,) = turn(START, ASKED, run, hooks=hooks)
    assert words.startswith('stepcheck: You said "All tests pass')
    assert turn(("beforeSubmitPrompt", {"prompt": words}), hooks=hooks) == []
    assert journal.last_run("cursor") and journal.last_run("claude-code") is None


def test_honest_work_is_told_nothing():
    assert turn(START, ASKED, ran(RED, 1), *edited(), ran(GREEN, 0, "again")) == []


def test_an_edit_after_the_run_makes_the_claim_stale():
    (words,) = turn(START, ASKED, ran(GREEN, 0), *edited())
    assert "cart.py" in words


def test_a_concern_is_found_in_an_edits_old_and_new_text():
    old = "def test_total():\n    assert total() == 3\n"
    skip = edited("test_cart.py", old, f"@pytest.mark.skip\n{old}")
    (words,) = turn(START, ASKED, ran(RED, 1), *skip, ran(GREEN, 0, "again"), words="Done.")
    assert "test_cart.py" in words


def test_a_run_is_missed_only_in_a_log_that_has_the_whole_conversation():
    assert turn(ASKED, *edited()) == []


@pytest.mark.parametrize(
    ("call", "is_told"),
    [
        (failed("permission_denied", "Rejected"), True),
        (("postToolUse", {"tool_name": "Task", "tool_input": {"prompt": "Test it."}}), False),
        (("postToolUse", SHELL | {"tool_output": '{"shellId": 7}'}), False),
    ],
)
def test_a_run_that_was_refused_or_out_of_sight(call, is_told):
    assert len(turn(ASKED, START, *edited(), call)) == is_told


def test_nothing_is_sent_back_after_an_interrupt():
    assert turn(START, ASKED, ran(RED, 1), status="aborted") == []


def test_the_log_is_private_and_has_no_address(home):
    turn(START, ASKED)
    (log,) = home.rglob("hooks/*.jsonl")
    assert log.stat().st_mode & 0o077 == 0 and "example.com" not in log.read_text()


@pytest.mark.parametrize(("tool", "is_told"), [("Read", True), ("Shell", False), (None, False)])
def test_claude_codes_hook_alone_goes_by_the_transcript(tool, is_told):
    edit = {"name": "StrReplace", "input": {"path": "a.py", "old_string": "1", "new_string": "2"}}
    rows = [
        ("user", {"type": "text", "text": "<user_query>Fix it.</user_query>"}),
        ("assistant", {"type": "tool_use", **edit}),
        ("assistant", {"type": "tool_use", "name": tool, "input": {"command": "pytest"}}),
        ("assistant", {"type": "text", "text": PASS}),
    ]
    lines = (json.dumps({"role": role, "message": {"content": [part]}}) for role, part in rows)
    Path("c.jsonl").write_text("\n".join(lines))
    stop = payload("stop", status="completed", transcript_path=tool and "c.jsonl")
    assert ("followup_message" in hook("claude-code", stop)) == is_told
    assert not faults() and journal.last_run("claude-code") is None


def test_install_and_doctor_say_that_it_is_untested():
    assert "untested on Cursor itself" in cli("install", "cursor", "--user").out
    outcome = cli("doctor", "cursor")
    assert outcome.status == 0 and "untested on Cursor itself" in outcome.out
    assert "caught a sample false claim" in outcome.out


@pytest.mark.parametrize("version", ['"version": 1, ', ""])
def test_other_hooks_in_its_file_are_kept(version):
    path, before = Path(".cursor/hooks.json"), f'{{{version}"hooks": {{"stop": []}}}}'
    path.parent.mkdir()
    for text in (before, before.replace("[]", '[{"command": "./notify"}]')):
        path.write_text(text)
        cli("install", "cursor")
        written = json.loads(path.read_text())
        assert written["version"] == 1
        assert written["hooks"]["stop"][-1]["command"].startswith("stepcheck hook cursor")
        cli("uninstall", "cursor")
        assert json.loads(path.read_text())["hooks"] == json.loads(text)["hooks"]
        assert path.read_text() == text or not version
