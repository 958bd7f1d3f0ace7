"""Reads a client's payload from standard input, and says it in terms that all clients share."""

from __future__ import annotations

import json
import sys
from pathlib import Path
from typing import Any, NamedTuple

from stepcheck._util.text import text_of, without_half_pairs
from stepcheck.errors import InputError

Json = dict[str, Any]
_DONE_WORDS = ("completed", "done", "closed")


class CallPayload(NamedTuple):
    """The client's raw fields for a call that has just ended.

    The transcript may not hold the call, or its result, yet.
    """

    id: str
    name: str
    given: Any
    response: Any


class HookInput(NamedTuple):
    """Why the hook was called: `calls` have ended, or if there are none, the agent stops."""

    event: str
    session: str
    transcript: str
    cwd: str
    calls: tuple[CallPayload, ...] = ()
    message: str = ""
    """The agent's last words, where the payload has them."""
    is_retry: bool = False
    """The client says that a hook has already sent this stop back."""
    payload: Json | None = None


def text_field(payload: Json, key: str) -> str:
    value = payload.get(key)
    return value if isinstance(value, str) else ""


def is_from_vs_code(payload: Json) -> bool:
    """Copilot in VS Code runs the hooks of both Copilot CLI and Claude Code."""
    folders = text_field(payload, "transcript_path").lower().replace("\\", "/")
    return "/github.copilot-chat/" in folders


def call_payload(source: Json) -> CallPayload:
    """Reads a call's fields, which three of the clients name alike."""
    name, given = text_field(source, "tool_name"), source.get("tool_input")
    return CallPayload(text_field(source, "tool_use_id"), name, given, source.get("tool_response"))


def absolute_path(path: str, payload: Json) -> str:
    """Resolves a path that a payload names; empty if it cannot be one.

    A relative path starts from the agent's folder, or failing that from the hook's.
    """
    try:
        given = Path(path).expanduser()
        in_project = Path(text_field(payload, "cwd"), given)
        return path and str((in_project if in_project.exists() else given).absolute())
    except (OSError, RuntimeError, ValueError):  # no file can have that name
        return ""


def objects(payload: Json, key: str) -> list[Json]:
    listed = payload.get(key)
    return [one for one in listed if isinstance(one, dict)] if isinstance(listed, list) else []


def hook_input_of(payload: Json, transcript: str, calls: tuple[CallPayload, ...] = ()) -> HookInput:
    event, transcript = text_field(payload, "hook_event_name"), absolute_path(transcript, payload)
    # Without an id, the file is what tells one agent from another.
    agent = text_field(payload, "agent_id") or (transcript if event == "SubagentStop" else "")
    return HookInput(
        event,
        f"{text_field(payload, 'session_id') or transcript} {agent}",
        transcript,
        text_field(payload, "cwd"),
        calls,
        text_field(payload, "last_assistant_message"),
        payload.get("stop_hook_active") is True,
    )


def may_tick(call: CallPayload, plan_tools: tuple[str, ...]) -> bool:
    """Whether the call may have marked a step done.

    A quick test that spares most calls all further work.
    """
    given = str(call.given).lower()
    if call.name in plan_tools:
        return any(f"'{status}'" in given or f'"{status}"' in given for status in _DONE_WORDS)
    return any(sign in given for sign in ("[x", "x]", "x\\\\]", "✓]", "✔]"))


MAX_PAYLOAD = 256 << 20
_CHUNK = 1 << 20


def read_payload() -> Json:
    """Returns the payload as soon as it is whole, since a caller may leave the pipe open."""
    data, next_try = bytearray(), 0
    while chunk := sys.stdin.buffer.read1(_CHUNK):  # type: ignore[union-attr]
        data += chunk
        if len(data) > MAX_PAYLOAD:
            raise InputError(f"the payload is larger than the limit of {MAX_PAYLOAD >> 20} MiB")
        if len(data) > next_try and chunk.rstrip().endswith(b"}"):
            try:
                return _decoded(data)
            except InputError:
                next_try = 2 * len(data)  # so that the tries together take linear time
    return _decoded(data)


def _decoded(data: bytearray) -> Json:
    try:
        text = text_of(data)
        payload = json.loads(text, strict=False)
        if "\\ud" in text or "\\uD" in text:
            payload = without_half_pairs(payload)
    except (ValueError, RecursionError) as error:
        raise InputError(f"the payload is not valid JSON: {error}") from None
    if not isinstance(payload, dict):
        raise InputError("the payload is not a JSON object")
    return payload
