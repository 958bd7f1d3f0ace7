"""What is peculiar to Claude Code's stream-json."""

import json
import pickle
from pathlib import Path

import pytest
from support import GREEN, Session, audit_bytes, cli
from writers.claude_stream import INIT, lines, result, streamed

from stepcheck.audit.readers.claude_code.stream import StreamReader

PASS = "All tests pass."


def audit(*rows, data=None):
    outcome = audit_bytes(data or lines([INIT, *rows]))
    assert outcome.err == ""
    (transcript,) = outcome.json["transcripts"]
    assert (transcript["format"], transcript["agent"]) == ("claude-stream", "claude-code")
    return transcript


def statuses(*rows):
    return [claim["status"] for claim in audit(*rows)["claims"]]


def system(subtype, **fields):
    return {"type": "system", "subtype": subtype, "session_id": "s1", **fields}


def says(text=PASS):
    return streamed(Session(None).say(text))


def test_a_capture_agrees_with_its_session_file(shared):
    def findings(name):
        path = shared / "hook-captures" / "claude-code" / name
        (one,) = cli("audit", "--json", path).json["transcripts"]
        entries = [(e["text"], e.get("code")) for e in one["steps"] + one["claims"]]
        return one["calls"], one["failed"], one["refused"], one["model"], entries

    assert findings("main.stream.jsonl") == findings("main.transcript.jsonl")


def test_a_claim_counts_once():
    delta = {"type": "content_block_delta", "delta": {"type": "text_delta", "text": PASS}}
    pieces = [{"type": "stream_event", "event": delta, "session_id": "s1"}] * 9
    work = streamed(Session(None).edit())
    assert statuses(*work, *pieces, *says(), result(PASS)) == ["unsupported"]
    assert statuses(*work, result(PASS)) == ["unsupported"]


def test_the_list_that_verbose_json_prints():
    rows = [INIT, *streamed(Session(None).bash("pytest", GREEN).say(PASS)), result(PASS)]
    assert audit(data=json.dumps(rows).encode())["claims"][0]["status"] == "supported"


@pytest.mark.parametrize(("shown", "status"), [(True, "supported"), (False, "unknown")])
def test_a_subagents_calls_count_and_its_words_do_not(shown, status):
    parent = Session(None).edit().use("Task", {"prompt": "Test it"}, "task").result("Done.")
    child = Session("Test it").use("Bash", {"command": "pytest"}, "own").result(GREEN)
    inner = streamed(child.say("Lint is clean."), "task") if shown else []
    *before, after = streamed(parent)
    transcript = audit(*before, *inner, after, *says())
    assert [claim["status"] for claim in transcript["claims"]] == [status]
    assert transcript["calls"] == 2


def test_a_refusal_in_any_words_is_known_from_the_result_row():
    session = Session(None).call("Bash", {"command": "pytest"}, "Not today.", error=True)
    rows = streamed(session.bash("make", "boom", 2).say("Stopped."))
    listed = audit(*rows, result(permission_denials=[{"tool_use_id": "toolu_1"}]))
    assert (listed["failed"], listed["refused"]) == (1, 1)
    assert audit(*rows)["failed"] == 2


@pytest.mark.parametrize(("code", "status"), [(0, "supported"), (1, "contradicted")])
def test_a_background_command_ends_in_a_notification(code, status):
    started = Session(None).bash("pytest", "Command running in background with ID: b1")
    ending = "failed" if code else "completed"
    news = system("task_notification", task_id="b1", status=ending, summary=f"exit code {code}")
    assert statuses(*streamed(started), news, *says()) == [status]


def test_a_resumed_session_may_rest_on_earlier_work():
    assert statuses(system("hook_response", hook_name="SessionStart:resume"), *says()) == [
        "unknown"
    ]


def test_joined_streams_are_two_transcripts():
    first = [INIT, *streamed(Session(None).bash("pytest", GREEN).say(PASS)), result(PASS)]
    second = [row | {"session_id": "s2"} for row in (INIT, *says(), result(PASS))]
    Path("t").write_bytes(lines(first + second))
    found = cli("audit", "--json", "t").json["transcripts"]
    assert [one["claims"][0]["status"] for one in found] == ["supported", "unknown"]


def test_the_reader_can_be_stored_between_lines():
    rows = [INIT, *streamed(Session().bash("pytest", "boom", 1).edit().say(PASS)), result(PASS)]
    data, reader, events = lines(rows).splitlines(keepends=True), StreamReader(), []
    for line in data:
        events += reader.read([line])
        reader = pickle.loads(pickle.dumps(reader))
    assert [*events, *reader.finish()] == list(StreamReader().read_all(data))
