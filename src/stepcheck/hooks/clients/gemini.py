"""Gemini CLI's hooks. Its payloads have no call ids."""

from __future__ import annotations

import re
from collections.abc import Iterator
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any

from stepcheck.hooks.clients.base import FileClient, open_transcript
from stepcheck.hooks.payload import (
    CallPayload,
    HookInput,
    Json,
    call_payload,
    hook_input_of,
    may_tick,
    text_field,
)

if TYPE_CHECKING:
    from stepcheck.audit.events import Action, Event, Place
    from stepcheck.audit.live.watch import Watch
    from stepcheck.audit.readers.gemini.reader import Reader
    from stepcheck.audit.readers.jsonl import LineReader

_PLAN_TOOLS = ("write_todos", "tracker_update_task")


class Client(FileClient):
    name = "gemini"

    def parse(self, payload: Json) -> HookInput | None:
        event, transcript = (
            text_field(payload, "hook_event_name"),
            text_field(payload, "transcript_path"),
        )
        if event == "AfterAgent":
            return hook_input_of(payload, transcript)._replace(payload=payload)
        call = call_payload(payload)
        if event == "AfterTool" and may_tick(call, _PLAN_TOOLS):
            return hook_input_of(payload, transcript, (call,))
        return None

    def open_transcript(self, hook: HookInput) -> IO[bytes]:
        from stepcheck.audit.readers.gemini.reader import as_rows

        return open_transcript(hook, as_rows)

    def calls_like(self, call: CallPayload, reader: Reader) -> list[str]:
        return reader.calls_like(call.name, call.given)

    def last_words(self, hook: HookInput, watch: Watch) -> str:
        """`prompt_response` joins all the turn's text, a claim that was sent back included."""
        if watch.has_last_word:
            return ""
        response = text_field(hook.payload or {}, "prompt_response")
        heard = r"\s*".join(map(re.escape, watch.last_said.split()))
        return (re.split(heard, response)[-1] if heard else response).strip()

    def is_own(self, watch: Watch) -> bool:
        return not watch.is_delegating  # a subagent's calls fire the parent's hooks, unmarked

    def reader(self, path: Path) -> LineReader[Any]:
        from stepcheck.audit.readers.gemini.reader import Reader

        return Reader(path)

    def action(self, call: CallPayload, cwd: str) -> Action:
        from stepcheck.audit.readers.fields import mapping
        from stepcheck.audit.readers.gemini.tools import action_of

        return action_of(call.name, mapping(call.given), cwd)

    def result_events(self, call: CallPayload, action: Action, at: Place) -> Iterator[Event]:
        from stepcheck.audit.events import Shell, Status
        from stepcheck.audit.readers.fields import joined, mapping, text
        from stepcheck.audit.readers.gemini.tools import Result, plan_change, reply_of

        response = mapping(call.response)
        error = text(mapping(response.get("error")), "message")
        result = Result("error" if error else "success", joined(response.get("llmContent")), error)
        reply = reply_of(at, call.id, result, is_shell=isinstance(action, Shell))
        yield reply
        if reply.status is Status.OK:
            if change := plan_change(at, call.name, mapping(call.given), reply.output):
                yield change
