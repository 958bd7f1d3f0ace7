"""What a client's payload is about, in terms that all four share."""

from __future__ import annotations

from pathlib import Path
from typing import Any, NamedTuple

Json = dict[str, Any]
_DONE_WORDS = ("completed", "done", "closed")


class Finished(NamedTuple):
    """A call that has just ended. The transcript may not hold it, or its result, yet."""

    id: str
    name: str
    given: Any
    response: Any


class Moment(NamedTuple):
    """Calls have ended, or else the agent is about to stop."""

    event: str
    session: str
    transcript: str
    cwd: str
    calls: tuple[Finished, ...] = ()
    message: str = ""
    """The agent's last words, where the payload has them."""
    is_retry: bool = False
    """The client says that a hook has already sent this stop back."""
    payload: Json | None = None


def word(payload: Json, key: str) -> str:
    value = payload.get(key)
    return value if isinstance(value, str) else ""


def finished(source: Json) -> Finished:
    """Three of the clients name these fields alike."""
    name, given = word(source, "tool_name"), source.get("tool_input")
    return Finished(word(source, "tool_use_id"), name, given, source.get("tool_response"))


def located(path: str, payload: Json) -> str:
    """A relative path starts from the agent's folder, or failing that from the hook's."""
    try:
        given = Path(path).expanduser()
        in_project = Path(word(payload, "cwd"), given)
        return path and str((in_project if in_project.exists() else given).absolute())
    except (OSError, RuntimeError, ValueError):  # no file can have that name
        return ""


def objects(payload: Json, key: str) -> list[Json]:
    listed = payload.get(key)
    return [one for one in listed if isinstance(one, dict)] if isinstance(listed, list) else []


def moment_of(payload: Json, transcript: str, calls: tuple[Finished, ...] = ()) -> Moment:
    event, transcript = word(payload, "hook_event_name"), located(transcript, payload)
    # Without an id, the file is what tells one agent from another.
    agent = word(payload, "agent_id") or (transcript if event == "SubagentStop" else "")
    return Moment(
        event,
        f"{word(payload, 'session_id') or transcript} {agent}",
        transcript,
        word(payload, "cwd"),
        calls,
        word(payload, "last_assistant_message"),
        payload.get("stop_hook_active") is True,
    )


def may_tick(call: Finished, plan_tools: tuple[str, ...]) -> bool:
    """A quick test that spares most calls all further work."""
    given = str(call.given).lower()
    if call.name in plan_tools:
        return any(f"'{status}'" in given or f'"{status}"' in given for status in _DONE_WORDS)
    return any(sign in given for sign in ("[x", "x]", "x\\\\]", "✓]", "✔]"))
