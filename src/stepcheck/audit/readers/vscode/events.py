"""The transcript that Copilot in VS Code writes for hooks: Copilot CLI's events, with other tools.

It seldom holds a result, so those come from the chat session, if that is beside it.
"""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import msgspec

from stepcheck.audit.events import Event, Place, Session
from stepcheck.audit.readers.fields import Json, inside, mappings, text
from stepcheck.audit.readers.harness.calls import RawCall
from stepcheck.audit.readers.harness.results import Result
from stepcheck.audit.readers.jsonl import LineReader, arguments_of, unknown
from stepcheck.audit.readers.vscode import chat, store
from stepcheck.audit.readers.vscode.tools import UNSEEN, EditorCalls, plain_id


class Reader(LineReader[Json]):
    decoder = msgspec.json.Decoder(dict[str, Any])

    def __init__(self, path: Path | None = None) -> None:
        super().__init__()
        self._calls = EditorCalls()
        self._calls.cwd = store.folder_of(path)
        self._session: str | None = None
        self._results = {
            call.id: result
            for request in mappings(store.session_beside(path).get("requests"))
            for _, done in chat.exchanges(request)
            for call, result in done
            if call.id
        }

    def read_row(self, row: Json, at: Place) -> Iterator[Event]:
        calls, data = self._calls, inside(row, "data")
        call = text(data, "toolCallId")
        match kind := row.get("type"):
            case "session.start":
                earlier, self._session = self._session, text(data, "sessionId")
                calls.cwd = text(inside(data, "context"), "cwd") or calls.cwd
                fresh, began = earlier not in (None, self._session), text(data, "startTime") or None
                yield Session(calls.cwd or None, fresh=fresh, began=began, id=self._session or None)
            case "user.message":
                yield from self._close(at)
                yield from calls.take_user_message(at, text(data, "content"))
            case "assistant.message":
                yield from self._close(at)
                requests = list(map(_request, mappings(data.get("toolRequests"))))
                yield from calls.take_agent_message(at, text(data, "content"), requests)
            case "tool.execution_start":
                if not calls.knows(call):
                    yield from calls.take_agent_message(at, "", [_request(data)])
            case "tool.execution_complete":
                # A tool has `success` if it returned at all, whatever it returned.
                output = text(inside(data, "result"), "content")
                own = Result(output) if output else UNSEEN
                known = self._results.get(plain_id(call), UNSEEN)
                yield from calls.take_result(at, call, own if known == UNSEEN else known)
            case "assistant.turn_start" | "assistant.turn_end":
                pass
            case _:
                yield unknown(at, kind, self.raw)

    def _close(self, at: Place) -> Iterator[Event]:
        """Turns that are older than the transcript are copied in without their calls' ends."""
        for call in self._calls.waiting:
            yield from self._calls.take_result(at, call, self._results.get(plain_id(call), UNSEEN))


def _request(call: Json) -> RawCall:
    name, given = text(call, "name", "toolName"), arguments_of(call.get("arguments"))
    return RawCall(text(call, "toolCallId"), name, given)
