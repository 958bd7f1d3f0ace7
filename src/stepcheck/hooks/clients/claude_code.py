"""Claude Code's hooks."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from stepcheck.hooks.clients.base import FileClient
from stepcheck.hooks.payload import (
    CallPayload,
    HookInput,
    Json,
    absolute_path,
    call_payload,
    hook_input_of,
    may_tick,
    objects,
    text_field,
)

if TYPE_CHECKING:
    from stepcheck.audit.events import Action, Event, Place
    from stepcheck.audit.readers.jsonl import LineReader

_PLAN_TOOLS = ("TodoWrite", "TaskUpdate")


class Client(FileClient):
    name = "claude-code"

    def parse(self, payload: Json) -> HookInput | None:
        event, transcript = (
            text_field(payload, "hook_event_name"),
            text_field(payload, "transcript_path"),
        )
        if event == "Stop":
            return hook_input_of(payload, transcript)
        if event == "SubagentStop":
            if payload.get("agent_type") == "":  # the client's own errand, such as a compaction
                return None
            return hook_input_of(
                payload, text_field(payload, "agent_transcript_path") or _own_file(payload)
            )
        if event not in ("PostToolBatch", "PostToolUse"):
            return None
        calls = tuple(map(call_payload, objects(payload, "tool_calls") or [payload]))
        if not any(may_tick(call, _PLAN_TOOLS) for call in calls):
            return None
        if text_field(payload, "agent_id"):
            return hook_input_of(payload, own, calls) if (own := _own_file(payload)) else None
        return hook_input_of(payload, transcript, calls)

    def reader(self, path: Path) -> LineReader[Any]:
        from stepcheck.audit.readers.claude_code.reader import Reader

        return Reader(path)

    def action(self, call: CallPayload, cwd: str) -> Action:
        from stepcheck.audit.readers.claude_code.tools import action_of
        from stepcheck.audit.readers.fields import mapping

        return action_of(call.name, mapping(call.given), cwd)

    def result_events(self, call: CallPayload, action: Action, at: Place) -> Iterator[Event]:
        from msgspec.structs import replace

        from stepcheck.audit.events import Status
        from stepcheck.audit.readers.claude_code import tools
        from stepcheck.audit.readers.fields import joined, mapping, text

        details = mapping(call.response)
        output = joined(call.response) or f"{text(details, 'stdout')}\n{text(details, 'stderr')}"
        # A batch gives each result's text without its error mark, so the text has to tell.
        reply = tools.reply_of(at, call.id, action, output, error=True)
        is_error = reply.status is not Status.FAILED or output.startswith(
            ("Exit code", "<tool_use_error>")
        )
        if details or not is_error:
            reply = tools.reply_of(at, call.id, action, output, error=False)
        yield replace(reply, before=text(details, "originalFile") or None)
        if call.name in tools.PLAN_TOOLS and reply.status is Status.OK:
            if change := tools.plan_change(at, call.name, mapping(call.given), output, details):
                yield change


def _own_file(payload: Json) -> str:
    """A subagent's transcript. Its payloads name the parent's."""
    from stepcheck.audit.readers.claude_code.places import subagent_file

    parent = Path(absolute_path(text_field(payload, "transcript_path"), payload))
    return str(
        subagent_file(parent, text_field(payload, "session_id"), text_field(payload, "agent_id"))
        or ""
    )
