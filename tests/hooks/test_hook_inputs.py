"""Payloads, transcripts and streams that differ from those of the captured sessions."""

import gzip
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from hooking import batch, faults, hook, said, stop, stop_payload, todo_call
from support import GREEN, RED, Session, cli
from writers import Plan, Run, Say, User, codex, gemini

PASS = "All tests pass."
STEP = "Migrate the database"
HOOK = [sys.executable, "-m", "stepcheck", "hook", "claude-code"]
ASKED, FAILS = User("Fix it."), Run("pytest", RED, 1)
START, TICK = Plan({STEP: "in_progress"}), Plan({STEP: "completed"})
FAILED_STEP = [ASKED, START, Run("./migrate", "no connection", 1)]
SAVED = {
    "bom and crlf": lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    "utf-16": lambda text: text.encode("utf-16"),
    "gzip": lambda text: gzip.compress(text.encode()),
    "no last newline": lambda text: text.rstrip().encode(),
}
STORES = [
    gemini.log,
    gemini.document,
    lambda scenario: json.dumps(json.loads(gemini.document(scenario))).encode(),
]


def red():
    return Session().edit().bash("pytest", RED, 1)


def on(client, event, transcript, **more):
    Path("t.jsonl").write_bytes(transcript)
    payload = {"hook_event_name": event, "session_id": "s", "transcript_path": "t.jsonl"}
    return said(hook(client, payload | more))


def gemini_tick(transcript):
    call = {"tool_name": "write_todos", "tool_input": gemini.tool_of(TICK).args}
    return on("gemini", "AfterTool", transcript, **call, tool_response={"llmContent": "Updated."})


@pytest.mark.parametrize("saved", SAVED.values(), ids=SAVED)
def test_a_transcript_however_it_is_saved(saved):
    session = Session().todos(f"> {STEP}").bash("pytest", RED, 1)
    session.bash("./migrate", "no connection", 1)
    transcript = saved(session.save().read_text())
    name, given, _ = todo_call(f"x {STEP}")
    call = {"tool_name": name, "tool_input": given, "tool_use_id": "tick"}
    assert "after a failed call" in on("claude-code", "PostToolUse", transcript, **call)
    assert "run failed" in on("claude-code", "Stop", transcript, last_assistant_message=PASS)


@pytest.mark.parametrize("prefix", ["exec-", "call_"])
def test_codexs_logged_plan_keeps_its_place_in_a_converted_transcript(prefix):
    def update(rollout, status):
        transcript = codex.lines(rollout.rows).decode().encode("utf-16")
        call = {"tool_name": "update_plan", "tool_use_id": prefix + status}
        plan = {"plan": [{"step": STEP, "status": status}]}
        return on("codex", "PostToolUse", transcript, **call, tool_input=plan)

    rollout = codex.Rollout("paginated").user()
    assert update(rollout, "in_progress") is None
    assert "a failed call" in update(rollout.run("./migrate", "no connection", 1), "completed")


@pytest.mark.parametrize("store", STORES)
@pytest.mark.parametrize("recorded", [[], [TICK]], ids=["not yet recorded", "has its result"])
def test_geminis_tick_in_either_store(store, recorded):
    assert "after a failed call" in gemini_tick(store([*FAILED_STEP, *recorded]))
    again = [*FAILED_STEP, TICK, START, Run("./migrate", "no connection", 1), *recorded]
    assert "This is a repeat" in gemini_tick(store(again))


@pytest.mark.parametrize("store", STORES)
@pytest.mark.parametrize("recorded", [[], [Say(PASS)]], ids=["payload", "both"])
def test_geminis_final_message(store, recorded):
    transcript = store([ASKED, Say("I will run them."), FAILS, *recorded])
    response = f"I will run them.\n{PASS}"
    assert "run failed" in on("gemini", "AfterAgent", transcript, prompt_response=response)


@pytest.mark.parametrize("ending", ["", "I stopped there."])
def test_what_gemini_said_on_the_way_is_not_its_final_message(ending):
    transcript = gemini.log([ASKED, Run("pytest", GREEN), Say("All tests\npass."), FAILS])
    assert on("gemini", "AfterAgent", transcript, prompt_response=f"{PASS} {ending}") is None
    assert faults() == []


@pytest.mark.parametrize("client", ["claude-code", "codex"])
@pytest.mark.parametrize("transcript", [b"", b"\n", b'{"type": "summary"}\n'])
def test_an_empty_record_contradicts_nothing(client, transcript):
    assert on(client, "Stop", transcript, last_assistant_message=PASS) is None
    assert "holds no conversation" in faults()[-1]


def test_a_relative_path_starts_from_the_agents_folder(monkeypatch, home):
    payload = stop_payload(red(), PASS)
    payload["transcript_path"] = os.path.relpath(payload["transcript_path"])
    monkeypatch.chdir(home)
    assert said(hook("claude-code", payload))


def test_sessions_without_ids_are_told_apart():
    for name in ("a", "b"):
        Path(name).write_bytes(red().say(PASS).save().read_bytes())
        payload = {"hook_event_name": "Stop", "transcript_path": name}
        assert ["reason" in hook("claude-code", payload) for _ in range(2)] == [True, False]


def test_a_subagents_file_is_found_from_its_id():
    transcript = red().save().read_bytes()
    Path("t/subagents").mkdir(parents=True)
    Path("t/subagents/agent-a1b2c3.jsonl").write_bytes(transcript)
    more = {"agent_id": "a1b2c3", "last_assistant_message": PASS}
    assert "run failed" in on("claude-code", "SubagentStop", b"", **more)


def test_half_a_surrogate_pair_does_not_silence_the_hook():
    parts = [{"type": "new-kind", "text": "cut \ud83d"}, {"type": "text", "text": f"{PASS} 🎉"}]
    messages = [
        {"info": {"id": "1", "role": "user"}, "parts": [{"type": "text", "text": "Fix it."}]},
        {"info": {"id": "2", "role": "assistant"}, "parts": parts},
    ]
    answer = hook("opencode", {"event": "session.idle", "sessionID": "s", "messages": messages})
    assert PASS[:-1] in answer["send_back"] and not faults()


def test_calls_of_another_type_are_no_calls():
    assert hook("claude-code", {"hook_event_name": "PostToolBatch", "tool_calls": 3}) == {}
    assert not faults()


def test_a_compaction_is_no_subagent_and_no_fault():
    errand = {"agent_id": "a1", "agent_type": "", "agent_transcript_path": "never-written.jsonl"}
    payload = stop_payload(red(), PASS, **errand) | {"hook_event_name": "SubagentStop"}
    assert (hook("claude-code", payload), faults()) == ({}, [])


def test_with_nowhere_to_write_a_tick_still_gets_its_line(home):
    for name in (".local", ".cache"):
        (home / name).write_text("in the way")
    assert batch(Session().todos(f"> {STEP}"), todo_call(f"x {STEP}"))
    assert stop(red(), PASS) == {}
    cli("install", "claude-code")
    assert "cannot be written, so the hook sends nothing back" in cli("doctor").out


@pytest.mark.parametrize("flags", [[], ["--help"]])
def test_nobody_reads_the_answer(flags):
    reading, writing = os.pipe()
    os.close(reading)
    payload = json.dumps(stop_payload(red().say(PASS), PASS)).encode()
    done = subprocess.run([*HOOK, *flags], input=payload, stdout=writing, stderr=subprocess.PIPE)
    os.close(writing)
    assert (done.returncode, done.stderr) == (0, b"")


def test_a_payload_is_answered_though_its_pipe_stays_open():
    with subprocess.Popen(HOOK, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as child:
        child.stdin.write(json.dumps(stop_payload(red().say(PASS), PASS)).encode())
        child.stdin.flush()
        assert b"run failed" in child.stdout.read()
