"""Cursor's hooks, written from its documentation.

Its transcript has no results, so each payload is added to a log, which is read at the stop. No
payload says which calls run beside it, so a tick cannot be judged when it is made.
"""

from __future__ import annotations

import json
import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

from stepcheck._util.folders import cache_folder, private_folder
from stepcheck.hooks.clients.base import FileClient
from stepcheck.hooks.payload import HookInput, Json, absolute_path, text_field
from stepcheck.hooks.state import digest, prune

if TYPE_CHECKING:
    from stepcheck.audit.readers.jsonl import LineReader

_KEPT_DAYS = 7
_CALL = ("tool_use_id", "tool_name", "tool_input", "cwd")
LOGGED = {
    "sessionStart": (),
    "beforeSubmitPrompt": ("prompt",),
    "postToolUse": (*_CALL, "tool_output"),
    "postToolUseFailure": (*_CALL, "error_message", "failure_type", "is_interrupt"),
    "afterFileEdit": ("file_path", "edits"),
    "afterAgentResponse": ("text",),
}
"""The fields that are kept of each event."""


class Client(FileClient):
    name = "cursor"
    _has_log = False
    _event = ""

    def parse(self, payload: Json) -> HookInput | None:
        event = self._event = text_field(payload, "hook_event_name")
        session, roots = text_field(payload, "conversation_id"), payload.get("workspace_roots")
        if not session:
            return None
        root = str(roots[0]) if isinstance(roots, list) and roots else ""
        log = cache_folder() / "hooks" / f"{digest(session)}.jsonl"
        # Claude Code's hook gets too few of the events to make a record of them.
        if event in LOGGED and not self.is_borrowed:
            fields = {key: payload.get(key) for key in ("generation_id", *LOGGED[event])}
            _append(log, {"event": event, "root": root, **fields})
        if event != "stop" or payload.get("status") != "completed":
            return None
        self._has_log = log.is_file()
        record = str(log) if self._has_log else _transcript(payload)
        return HookInput(event, session, record, root) if record else None

    def reader(self, path: Path) -> LineReader[Any]:
        from stepcheck.audit.readers.cursor_hooks import PayloadReader, UnloggedReader

        return PayloadReader() if self._has_log else UnloggedReader()

    def is_behind(self, reader: Any) -> bool:
        return self._has_log and not reader.has_last_word  # another hook is about to log it

    def send_back(self, text: str) -> Json:
        return {"followup_message": text}

    def acknowledgement(self) -> Json:
        return {"continue": True} if self._event == "beforeSubmitPrompt" else {}


def _append(log: Path, row: Json) -> None:
    """One appending write keeps parallel lines whole."""
    prune(private_folder(log.parent), _KEPT_DAYS)
    with os.fdopen(os.open(log, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600), "wb", 0) as file:
        file.write(f"{json.dumps(row)}\n".encode())


def _transcript(payload: Json) -> str:
    """Empty if transcripts are switched off, or this one cannot be read."""
    from stepcheck.audit.readers.cursor import has_messages

    path = absolute_path(text_field(payload, "transcript_path"), payload)
    return path if path.endswith(".jsonl") and has_messages(Path(path)) else ""
