"""Pi has no command hooks: our extension calls this one, once the session's file is up to date."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any

from stepcheck.errors import InputError
from stepcheck.hooks.clients.base import FileClient
from stepcheck.hooks.payload import (
    HookInput,
    Json,
    call_payload,
    hook_input_of,
    objects,
    text_field,
)

if TYPE_CHECKING:
    from stepcheck.audit.live.watch import Watch
    from stepcheck.audit.readers.jsonl import LineReader


class Client(FileClient):
    name = "pi"

    def parse(self, payload: Json) -> HookInput | None:
        event = text_field(payload, "hook_event_name")
        calls = tuple(map(call_payload, objects(payload, "calls"))) if event == "turn_end" else ()
        if not calls and event != "agent_before_settle":
            return None
        if not (transcript := text_field(payload, "transcript_path")):
            raise InputError("the session has no file to check", "start Pi without --no-session")
        return hook_input_of(payload, transcript, calls)

    def is_own(self, watch: Watch) -> bool:
        return False  # the file holds every call that the extension can name

    def reader(self, path: Path) -> LineReader[Any]:
        from stepcheck.audit.readers.pi.reader import Reader

        return Reader(path)
