"""Calls `stepcheck hook` as a client would."""

import io
import json
import sys
from pathlib import Path
from unittest import mock

from support import cli

from stepcheck.hooks import journal


def hook(client, payload, *flags, patience=0):
    """The answer, from this process, and with no wait for a transcript that will not grow."""
    stdin = io.TextIOWrapper(io.BytesIO(json.dumps(payload).encode()))
    with (
        mock.patch.object(sys, "stdin", stdin),
        mock.patch("stepcheck.hooks.tail.MAX_LAG_S", patience),
    ):
        outcome = cli("hook", client, *flags)
    assert (outcome.status, outcome.err) == (0, "")
    return json.loads(outcome.out or "{}")


def said(answer):
    """What the model gets to read."""
    return answer.get("reason") or answer.get("hookSpecificOutput", {}).get("additionalContext")


def faults():
    return [fault.message for fault in journal.faults()]


def about(session, event, **more):
    """A Claude Code payload, with the session so far on disk."""
    path = str(session.save().resolve())
    common = {"session_id": "s1", "transcript_path": path, "cwd": str(Path.cwd())}
    return common | {"hook_event_name": event, **more}


def stop_payload(session, message, **more):
    return about(session, "Stop", last_assistant_message=message, **more)


def stop(session, message, *flags, **more):
    """The message reaches the transcript only after the hook."""
    answer = hook("claude-code", stop_payload(session, message, **more), *flags)
    session.say(message)
    if answer.get("reason"):
        session.user(f"Stop hook feedback:\n{answer['reason']}", isMeta=True)
    return answer


def todo_call(*steps):
    states = {"-": "pending", ">": "in_progress", "x": "completed"}
    return "TodoWrite", {"todos": [{"content": s[2:], "status": states[s[0]]} for s in steps]}, "ok"


def batch(session, *calls):
    """Each call is a name, an input and a result. They reach the transcript after the hook."""
    ids = [f"call_{len(session.rows)}_{rank}" for rank in range(len(calls))]
    listed = [
        {"tool_use_id": call, "tool_name": name, "tool_input": given, "tool_response": output}
        for call, (name, given, output) in zip(ids, calls, strict=True)
    ]
    answer = hook("claude-code", about(session, "PostToolBatch", tool_calls=listed))
    for call, (name, given, _) in zip(ids, calls, strict=True):
        session.use(name, given, call, message_id=ids[0])
    for call, (_, _, output) in zip(ids, calls, strict=True):
        session.result(output, call, error=output.startswith("Exit code"))
    return said(answer)
