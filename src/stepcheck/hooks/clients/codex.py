"""Codex's hooks. In code mode its transcript has no row for a plan update, so those are logged."""

from __future__ import annotations

import os
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from stepcheck.hooks.clients.base import FileClient
from stepcheck.hooks.payload import (
    CallPayload,
    HookInput,
    Json,
    call_payload,
    hook_input_of,
    may_tick,
    text_field,
)
from stepcheck.hooks.state import SessionState

if TYPE_CHECKING:
    from stepcheck.audit.events import Action, Event, Place
    from stepcheck.audit.readers.jsonl import LineReader

_PLAN = "update_plan"
_IN_SCRIPT = "exec-"
_RECENT = 4 << 20  # bytes in which the current call's row is looked for


class Client(FileClient):
    name = "codex"

    def parse(self, payload: Json) -> HookInput | None:
        event, transcript = (
            text_field(payload, "hook_event_name"),
            text_field(payload, "transcript_path"),
        )
        if event == "Stop":
            return hook_input_of(payload, transcript)
        if event == "SubagentStop":
            return hook_input_of(payload, text_field(payload, "agent_transcript_path"))
        if event != "PostToolUse":
            return None
        call = call_payload(payload)
        hook = hook_input_of(payload, transcript, (call,))
        if call.name == _PLAN:
            self._log_if_unrecorded(call, hook)
        return hook if may_tick(call, (_PLAN,)) else None

    def _log_if_unrecorded(self, call: CallPayload, hook: HookInput) -> None:
        with self.open_transcript(hook) as file:
            size = file.seek(0, os.SEEK_END)
            file.seek(max(size - _RECENT, 0))
            is_recorded = not call.id.startswith(_IN_SCRIPT) and (
                f'"{call.id}"'.encode() in file.read()
            )
        if call.id and not is_recorded:
            SessionState(hook.session).log({"size": size, "id": call.id, "input": call.given})

    def logged(self, state: SessionState) -> list[tuple[int, CallPayload]]:
        return [
            (row["size"], CallPayload(row["id"], _PLAN, row["input"], "")) for row in state.logged()
        ]

    def reader(self, path: Path) -> LineReader[Any]:
        from stepcheck.audit.readers.codex.reader import Reader

        return Reader(path, script_plans=False)

    def action(self, call: CallPayload, cwd: str) -> Action:
        from stepcheck.audit.readers.codex import tools
        from stepcheck.audit.readers.jsonl import arguments_of

        return tools.action_of(call.name, arguments_of(call.given), cwd)

    def result_events(self, call: CallPayload, action: Action, at: Place) -> Iterator[Event]:
        from stepcheck.audit.events import Reply, Status
        from stepcheck.audit.readers.codex import tools
        from stepcheck.audit.readers.fields import joined
        from stepcheck.audit.readers.jsonl import arguments_of

        # The payload has no exit code, and a refused call or a failed patch fires no hook.
        yield Reply(at, call.id, Status.OK, joined(call.response))
        if call.name == _PLAN and (change := tools.plan_change(at, arguments_of(call.given))):
            yield change
