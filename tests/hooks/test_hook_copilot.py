"""Copilot CLI's hook, where `test_real_clients` cannot choose what happens."""

import json
from pathlib import Path

import pytest
from hooking import faults, hook, said
from support import RED, cli
from writers import Run, Say, User, copilot_cli

from stepcheck.hooks import journal

NOW, EARLIER = "2026-03-01T10:00:05.000Z", "2026-03-01T10:00:04.000Z"


def stop(name, *, written):
    """At `NOW`, with a transcript whose last hook began at `written`."""
    rows = copilot_cli.write([User("Fix it."), Run("pytest", RED, 1), Say("All tests pass.")])
    began = {"type": "hook.start", "data": {"hookType": "agentStop"}, "timestamp": written}
    Path("events.jsonl").write_bytes(rows + f"{json.dumps(began)}\n".encode())
    fields = {"session_id": "s", "transcript_path": "events.jsonl", "stop_reason": "end_turn"}
    return hook(name, {"hook_event_name": "Stop", "timestamp": NOW, **fields})


@pytest.mark.parametrize("name", ["copilot", "claude-code"])
def test_either_hook_sends_back_as_copilots(name):
    assert "All tests pass" in said(stop(name, written=NOW))
    assert said(stop("copilot", written=NOW)) is None
    assert not faults() and journal.last_run("claude-code") is None


@pytest.mark.parametrize("name", ["copilot", "claude-code"])
def test_copilot_in_vs_code_is_passed_over(name):
    path = "/storage/GitHub.copilot-chat/transcripts/s.jsonl"
    assert hook(name, {"hook_event_name": "Stop", "timestamp": NOW, "transcript_path": path}) == {}
    assert not faults() and journal.last_run("claude-code") is None


def test_a_transcript_that_stays_behind_is_not_judged(monkeypatch):
    monkeypatch.setattr("stepcheck.hooks.tail.MAX_BEHIND_S", 0)
    assert stop("copilot", written=EARLIER) == {}
    assert "did not catch up" in faults()[0]


def test_doctor_sees_what_would_silence_it(home):
    cli("install", "copilot", "--user")
    assert cli("doctor", "copilot").status == 0
    Path("stepcheck.toml").write_text('[hook]\nmode = "warn"\n')
    assert "may not show you" in cli("doctor", "copilot").out
    file = home / ".copilot/hooks/stepcheck.json"
    file.write_text(file.read_text(), "utf-8-sig")
    assert "does not read a file with a byte-order mark" in cli("doctor", "copilot").out
    (home / ".copilot/settings.json").write_text('{"disableAllHooks": true}')
    assert "disables all hooks" in cli("doctor", "copilot").out
