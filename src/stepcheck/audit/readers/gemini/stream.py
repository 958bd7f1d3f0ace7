"""Follows `stream-json` output. It has what the screen showed, so hardly ever an exit code."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from stepcheck._util.patterns import lazy
from stepcheck.audit.events import (
    STEM,
    AgentMessage,
    Event,
    Gap,
    Place,
    Prompt,
    Reply,
    Session,
    TurnEnd,
)
from stepcheck.audit.readers.fields import mapping, text
from stepcheck.audit.readers.gemini.calls import Calls
from stepcheck.audit.readers.gemini.results import Result
from stepcheck.audit.readers.jsonl import LineReader, unknown
from stepcheck.audit.readers.voices import MISSING_SUBAGENT, is_speech

_SILENT_FAILURE = lazy(r"Command exited with code: (-?\d{1,9})\s*")
_MOST_PIECES = 50_000


class Row(Struct, gc=False):
    type: str = ""
    timestamp: Any = None
    model: str | None = None
    role: str | None = None
    content: str | None = None
    delta: bool | None = None
    message: Any = None
    tool_id: str = ""
    tool_name: str = ""
    parameters: Any = None
    status: str | None = None
    output: str | None = None
    error: Any = None


class StreamReader(LineReader[Row]):
    decoder = msgspec.json.Decoder(Row)
    is_printed = True

    def __init__(self, path: Path | None = None) -> None:
        super().__init__()
        self._calls = Calls()
        self._begun = False
        self._batch = ""
        self._pieces: list[str] = []
        self._said_at = Place(1)

    def matters(self, record: dict[str, Any]) -> bool:
        return record.get("type") in ("message", "tool_use", "tool_result")

    def finish(self) -> Iterator[Event]:
        words, self._pieces = "".join(self._pieces), []
        if is_speech(words):
            yield AgentMessage(self._said_at, words)

    def read_row(self, row: Row, at: Place) -> Iterator[Event]:
        if row.type == "message" and row.role == "assistant":
            if not row.delta or len(self._pieces) == _MOST_PIECES:
                yield from self.finish()
            if not self._pieces:
                self._said_at = at
            self._pieces.append(row.content or "")
            return
        yield from self.finish()
        match row.type:
            case "tool_use":
                batch = self._batch = self._batch or f"line {at.line}"
                yield from self._calls.ask(
                    at, row.tool_id, row.tool_name, row.parameters, batch=batch, cwd="", scope=batch
                )
            case "tool_result":
                self._batch = ""
                yield from self._result(row, at)
            case "init":
                began = row.timestamp if isinstance(row.timestamp, str) else None
                yield Session(fresh=self._begun, model=row.model, began=began)
                self._begun = True
            case "message":
                words = (row.content or "").strip()
                yield TurnEnd(at) if words.startswith(STEM) else Prompt(at, words)
            case "result":
                yield TurnEnd(at)
            case "error":
                if str(row.message).startswith("Agent execution blocked"):  # a hook's send-back
                    yield TurnEnd(at)
            case _:
                yield unknown(at, row.type, self.raw)

    def _result(self, row: Row, at: Place) -> Iterator[Event]:
        shown = row.output or ""
        result = Result(row.status or "success", shown, text(mapping(row.error), "message"))
        if silent := _SILENT_FAILURE.fullmatch(shown):
            result = Result(result.status, f"Output: (empty)\nExit Code: {silent[1]}")
        if self._calls.delegates_work(row.tool_id, result):
            yield Gap(at, MISSING_SUBAGENT)
        for event in self._calls.answer(at, row.tool_id, result, msgspec.json.encode(shown[:40])):
            # Output that only looks like the client's report of a success is no exit code.
            is_guess = isinstance(event, Reply) and event.exit_code == 0
            yield msgspec.structs.replace(event, exit_code=None) if is_guess else event
