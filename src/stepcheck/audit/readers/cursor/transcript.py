"""An agent transcript: messages and calls, with no ids and no results."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import msgspec

from stepcheck.audit.actions import Delegate
from stepcheck.audit.events import AgentMessage, Call, Event, Gap, Place, TurnEnd
from stepcheck.audit.readers.cursor import tools
from stepcheck.audit.readers.fields import Json, joined, mapping, mappings, text
from stepcheck.audit.readers.jsonl import LineReader, unknown
from stepcheck.audit.readers.voices import MISSING_SUBAGENT

_HIDDEN_THOUGHT = "[REDACTED]"
_SILENT_BLOCKS = ("thinking", "reasoning", "redacted_thinking", "image", "tool_result")


class Row(msgspec.Struct, gc=False):
    type: Any = None
    role: Any = None
    status: Any = None
    message: Any = None


class TranscriptReader(LineReader[Row]):
    decoder = msgspec.json.Decoder(Row)

    def __init__(self, path: Path | None = None) -> None:
        super().__init__()
        self._calls = 0
        self._has_spoken = False

    def read_row(self, row: Row, at: Place) -> Iterator[Event]:
        content = mapping(row.message).get("content")
        if row.type == "turn_ended":
            self._has_spoken = False
            yield TurnEnd(at, interrupted=row.status in ("aborted", "cancelled"))
        elif row.role not in ("user", "assistant"):
            if row.role not in ("system", "tool"):
                yield unknown(at, row.type or row.role, self.raw)
        elif not isinstance(content, list | str):
            yield self.damage(at, "a message of an unexpected shape")
        elif row.role == "user":
            self._has_spoken = False
            yield from tools.users_turn(at, joined(content))
        else:
            blocks = [{"type": "text", "text": content}] if isinstance(content, str) else content
            yield from self._assistant(mappings(blocks), at)

    def _assistant(self, blocks: list[Json], at: Place) -> Iterator[Event]:
        # An agent speaks twice in a turn only after a call, so this version does not log them.
        has_calls = self._calls or any(block.get("type") == "tool_use" for block in blocks)
        if self._has_spoken and not has_calls:
            yield Gap(at, "this transcript leaves out the calls")
        self._has_spoken = True
        for block in blocks:
            kind = block.get("type")
            if kind == "tool_use":
                yield from self._call(text(block, "name"), block.get("input"), at)
            elif kind == "text":
                if words := text(block, "text").strip().removesuffix(_HIDDEN_THOUGHT).strip():
                    yield AgentMessage(at, words)
            elif kind not in _SILENT_BLOCKS:
                yield unknown(at, kind, block)

    def _call(self, name: str, given: object, at: Place) -> Iterator[Event]:
        self._calls += 1
        action = tools.action_of(name, given, "")
        yield Call(at, f"call {self._calls}", action, f"line {at.line}")
        if isinstance(action, Delegate):
            yield Gap(at, MISSING_SUBAGENT)
        elif tools.is_plan_tool(name):
            yield tools.plan_change(at, mapping(given))
