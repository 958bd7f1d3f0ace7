"""Copilot CLI's hooks, in the shape that it gives to events with capitalised names.

Claude Code's hooks, which it also runs, get the same. No payload has a call's id or the agent's
last words, so the hook waits for the row that says it has started.
"""

from __future__ import annotations

import time
from collections.abc import Iterable
from pathlib import Path
from typing import IO, TYPE_CHECKING

from stepcheck.hooks.clients.base import MAX_BEHIND_S, FileClient
from stepcheck.hooks.payload import (
    CallPayload,
    HookInput,
    Json,
    hook_input_of,
    is_from_vs_code,
    may_tick,
    text_field,
)

if TYPE_CHECKING:
    from stepcheck.audit.events import Action, Event, Place
    from stepcheck.audit.live.watch import Watch
    from stepcheck.audit.readers.copilot_cli import Reader


class Client(FileClient):
    name = "copilot"
    _began = ""
    _reader: Reader

    def parse(self, payload: Json) -> HookInput | None:
        if is_from_vs_code(payload):  # the transcript that it names has no results
            return None
        event, agent = text_field(payload, "hook_event_name"), text_field(payload, "agent_id")
        self._began, self.part = text_field(payload, "timestamp"), agent
        # A subagent fires both events, and its todos are not the plan.
        if event == ("SubagentStop" if agent else "Stop"):
            return hook_input_of(payload, text_field(payload, "transcript_path"))
        if event != "PostToolUse" or agent:
            return None
        name, given = text_field(payload, "tool_name"), payload.get("tool_input")
        call = CallPayload("", name, given, payload.get("tool_result"))
        words = given.get("query", given) if isinstance(given, dict) else given
        if not may_tick(call._replace(given=words), ("sql",)):
            return None
        from stepcheck.audit.readers.copilot_cli import session_file

        return hook_input_of(payload, str(session_file(text_field(payload, "session_id"))), (call,))

    def open_transcript(self, hook: HookInput) -> IO[bytes]:
        """A session that has only just begun has no file yet."""
        until = time.monotonic() + MAX_BEHIND_S
        while not Path(hook.transcript).exists() and time.monotonic() < until:
            time.sleep(0.02)
        return super().open_transcript(hook)

    def reader(self, path: Path) -> Reader:
        from stepcheck.audit.readers.copilot_cli import Reader, SubagentReader

        return SubagentReader(self.part) if self.part else Reader(path)

    def is_behind(self, reader: Reader) -> bool:
        return reader.last_hook_began < self._began

    def calls_like(self, call: CallPayload, reader: Reader) -> list[str]:
        self._reader = reader
        return reader.open_calls_with(call.given)

    def is_own(self, watch: Watch) -> bool:
        return False  # the transcript is not behind, so it has every call of this agent's

    def result_events(self, call: CallPayload, action: Action, at: Place) -> Iterable[Event]:
        from stepcheck.audit.readers.fields import mapping, text

        output = text(mapping(call.response), "text_result_for_llm")
        return self._reader.succeed(call.id, output, at)

    def context(self, hook: HookInput, text: str) -> Json:
        return {"additionalContext": text}
