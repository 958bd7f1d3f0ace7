"""Follows `opencode run --format json`: each part once it has ended, without the prompt."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct, field

from stepcheck.audit.events import STEM, AgentMessage, Call, Event, Gap, Place, Session, TurnEnd
from stepcheck.audit.readers.fields import Json, mapping, moment, text
from stepcheck.audit.readers.jsonl import LineReader, unknown
from stepcheck.audit.readers.opencode import tools
from stepcheck.audit.readers.voices import MISSING_SUBAGENT


class Row(Struct, gc=False):
    type: str = ""
    timestamp: Any = None
    session: str = field(default="", name="sessionID")
    part: Json = {}


class StreamReader(LineReader[Row]):
    decoder = msgspec.json.Decoder(Row)
    is_printed = True

    def __init__(self, path: Path | None = None) -> None:
        super().__init__()
        self._session = self._cwd = ""
        self._step = 0

    def matters(self, record: dict[str, Any]) -> bool:
        return record.get("type") in ("tool_use", "text")

    def read_row(self, row: Row, at: Place) -> Iterator[Event]:
        if row.session and row.session != self._session:
            yield Session(fresh=bool(self._session), began=moment(row.timestamp))
            self._session, self._cwd = row.session, ""
        match row.type:
            case "step_start":
                self._step = at.line
            case "tool_use":
                yield from self._tool(row.part, at)
            case "text":
                words = text(row.part, "text")
                if words.startswith(STEM) or row.part.get("synthetic"):
                    yield TurnEnd(at)
                elif words.strip():
                    yield AgentMessage(at, words)
            case "step_finish":
                if row.part.get("reason") == "stop":
                    yield TurnEnd(at)
            case "reasoning" | "error":
                pass
            case _:
                yield unknown(at, row.type, self.raw)

    def _tool(self, part: Json, at: Place) -> Iterator[Event]:
        state = mapping(part.get("state"))
        if state.get("status") in ("pending", "running"):
            return
        if state.get("status") not in tools.ENDED:
            yield self.damage(at, "a call of an unexpected shape")
            return
        if not self._cwd and (root := _root_in(state)):
            self._cwd = root
            yield Session(root)
        batch = f"{text(part, 'messageID')}/{self._step or at.line}"
        call = Call(at, str(at.line), tools.action_of(part, self._cwd), batch)
        yield call
        if tools.subagent_of(call, state) is not None:
            yield Gap(at, MISSING_SUBAGENT)
        yield from tools.outcome(call, part, at)


def _root_in(state: Json) -> str:
    """The stream names no folder, but a file tool's title is its path within the project."""
    path, title = text(mapping(state.get("input")), "filePath"), text(state, "title")
    is_within = title and path.endswith((f"/{title}", f"\\{title}"))
    return path[: -len(title) - 1] if is_within else ""
