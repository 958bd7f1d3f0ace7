"""`cursor-agent -p --output-format stream-json`, which has the results that transcripts lack."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import replace

from stepcheck._util.bounded import keep
from stepcheck.audit.actions import Delegate, Edit
from stepcheck.audit.events import AgentMessage, Call, Event, Gap, Place, Session, Status, TurnEnd
from stepcheck.audit.readers import asks
from stepcheck.audit.readers.arguments import arguments_of
from stepcheck.audit.readers.cursor import tools
from stepcheck.audit.readers.cursor.results import reply_of
from stepcheck.audit.readers.fields import Json, joined, mapping, moment, optional_text, text
from stepcheck.audit.readers.jsonl import LineReader, unknown
from stepcheck.audit.readers.voices import MISSING_SUBAGENT

_KEPT = 1_000
_MOST_PIECES = 50_000
_PASSED_OVER = ("thinking", "system", "connection", "retry", "interaction_query")


class StreamReader(LineReader[Json]):
    decoder = msgspec.json.Decoder(dict[str, Any])
    is_printed = True

    def __init__(self, path: Path | None = None) -> None:
        super().__init__()
        self._cwd = ""
        self._session: str | None = None
        self._is_dated = False
        self._open: dict[str, Call] = {}
        self._edit: Call | None = None  # held back, since only its result tells what it changed
        self._deltas: list[str] = []
        self._wholes: list[str] = []
        self._said_at = Place(0)

    def finish(self) -> Iterator[Event]:
        if self._edit:
            yield self._edit
        # With `--stream-partial-output` a message comes twice: in deltas, then whole.
        if words := "".join(self._deltas or self._wholes).strip():
            yield AgentMessage(self._said_at, words)
        self._edit, self._deltas, self._wholes = None, [], []

    def read_row(self, row: Json, at: Place) -> Iterator[Event]:
        kind, subtype = row.get("type"), row.get("subtype")
        if not self._is_dated and (began := moment(row.get("timestamp_ms"))):
            self._is_dated = True
            yield Session(began=began)
        if kind == "assistant":
            yield from self._hear(row, at)
        elif kind == "tool_call":
            yield from self._tool_call(row, at)
        elif kind == "user":
            yield from self.finish()
            yield from tools.users_turn(at, joined(mapping(row.get("message")).get("content")))
        elif kind == "result":  # its text is all of the turn's messages, run together
            yield from self.finish()
            yield TurnEnd(at)
        elif kind == "system" and subtype == "init":
            yield from self.finish()
            yield self._start(row)
        elif kind not in _PASSED_OVER:
            yield unknown(at, kind, self.raw)

    def _start(self, row: Json) -> Session:
        earlier, self._session = self._session, text(row, "session_id")
        fresh = earlier not in (None, self._session)
        self._cwd, self._is_dated = text(row, "cwd"), self._is_dated and not fresh
        return Session(self._cwd or None, fresh=fresh, model=text(row, "model") or None)

    def _hear(self, row: Json, at: Place) -> Iterator[Event]:
        is_delta = "timestamp_ms" in row and "model_call_id" not in row
        pieces = self._deltas if is_delta else self._wholes
        pieces.append(joined(mapping(row.get("message")).get("content")))
        self._said_at = at
        if len(pieces) == _MOST_PIECES:
            yield from self.finish()

    def _tool_call(self, row: Json, at: Place) -> Iterator[Event]:
        name, given, result = _unwrapped(mapping(row.get("tool_call")))
        key = text(row, "call_id").partition("\n")[0] or name  # the model's own id may follow
        if key not in self._open:
            yield from self.finish()
            action = tools.action_of(name, given, self._cwd)
            call = Call(at, key, action, text(row, "model_call_id") or None)
            keep(self._open, key, call, _KEPT)
            if isinstance(action, Edit):
                self._edit = call
            else:
                yield call
        if row.get("subtype") == "completed":
            yield from self._complete(self._open.pop(key), name, given, result, at)

    def _complete(
        self, call: Call, name: str, given: Json, result: Json, at: Place
    ) -> Iterator[Event]:
        success = mapping(result.get("success"))
        if self._edit and self._edit.id == call.id:
            self._edit, after = None, optional_text(success, "afterFullFileContent")
            path = call.action.edits[0].path if isinstance(call.action, Edit) else ""
            yield call if after is None else replace(call, action=asks.write(path, after))
        reply = reply_of(at, call.id, call.action, result)
        if isinstance(call.action, Delegate) and reply.status is not Status.REFUSED:
            yield Gap(at, MISSING_SUBAGENT)
        yield reply
        if tools.is_plan_tool(name) and reply.status is Status.OK:
            yield tools.plan_change(call.at, given or success)


def _unwrapped(tool_call: Json) -> tuple[str, Json, Json]:
    """The tool's name, which is a key among others, its arguments and its result."""
    name = next((key for key in tool_call if key.endswith("ToolCall")), "")
    body = mapping(tool_call.get(name or "function"))
    given = arguments_of(body.get("args") or body.get("arguments"))
    return text(body, "name") or name, given, mapping(body.get("result"))
