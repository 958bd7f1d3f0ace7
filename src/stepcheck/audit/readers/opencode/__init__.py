"""OpenCode: its export, its database, and the output of `opencode run --format json`."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct, field

from stepcheck.audit.events import (
    STEM,
    AgentMessage,
    Call,
    Event,
    Gap,
    Place,
    Reply,
    Session,
    Status,
    TurnEnd,
)
from stepcheck.audit.readers.attribution import MISSING_SUBAGENT
from stepcheck.audit.readers.fields import Json, iso_time, mapping, mappings, text
from stepcheck.audit.readers.format import Format, Recording
from stepcheck.audit.readers.jsonl import LineReader, unknown
from stepcheck.audit.readers.opencode import database, messages
from stepcheck.audit.readers.opencode.messages import Messages
from stepcheck.audit.readers.opencode.version_2 import first_folder, folder_of
from stepcheck.audit.readers.transcript_file import TranscriptFile, documents


class _Row(Struct, gc=False):
    type: str = ""
    timestamp: Any = None
    session: str = field(default="", name="sessionID")
    part: Json = {}


class _StreamReader(LineReader[_Row]):
    """Follows `opencode run --format json`: each part once it has ended, but no prompt."""

    decoder = msgspec.json.Decoder(_Row)
    is_printed = True

    def __init__(self, path: Path | None = None) -> None:
        super().__init__()
        self._session = self._cwd = ""
        self._step = 0

    def matters(self, record: dict[str, Any]) -> bool:
        return record.get("type") in ("tool_use", "text")

    def read_row(self, row: _Row, at: Place) -> Iterator[Event]:
        if row.session and row.session != self._session:
            yield Session(fresh=bool(self._session), began=iso_time(row.timestamp), id=row.session)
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
        if state.get("status") not in messages.ENDED:
            yield self.damage(at, "a call of an unexpected shape")
            return
        if not self._cwd and (root := _root_in(state)):
            self._cwd = root
            yield Session(root)
        batch = f"{text(part, 'messageID')}/{self._step or at.line}"
        call = Call(at, str(at.line), messages.action_of(part, self._cwd), batch)
        yield call
        if messages.subagent_of(call, state) is not None:
            yield Gap(at, MISSING_SUBAGENT)
        if messages.background_id(call, state):  # the stream never tells how it ends
            yield Reply(at, call.id, Status.UNSEEN)
        else:
            yield from messages.result_events(call, part, at)


def _root_in(state: Json) -> str:
    """The stream names no folder, but a file tool's title is its path within the project."""
    path, title = text(mapping(state.get("input")), "filePath"), text(state, "title")
    is_within = title and path.endswith((f"/{title}", f"\\{title}"))
    return path[: -len(title) - 1] if is_within else ""


def _as_export(value: Any) -> Json:
    """The client's API gives the bare list of messages."""
    return {"messages": value} if isinstance(value, list) else mapping(value)


def _is_export(value: Any) -> bool:
    export = _as_export(value)
    if not isinstance(messages := export.get("messages"), list):
        return False
    first = mapping(messages[0]) if messages else {}
    is_message = "parts" in first and "role" in mapping(first.get("info"))
    info = mapping(export.get("info"))
    is_version_2 = bool(folder_of(info)) and first.keys() >= {"type", "time"}
    return is_message or is_version_2 or text(info, "id").startswith("ses_")


def _exports_in(value: Any) -> list[Json]:
    found = [value] if _is_export(value) else filter(_is_export, mappings(value))
    return list(map(_as_export, found))


def _is_stream(value: Any) -> bool:
    record = mapping(value)
    return record.keys() >= {"type", "sessionID"} and ("part" in record or "error" in record)


def _read(source: TranscriptFile) -> Iterator[Recording]:
    if source.start.startswith(database.MAGIC):
        yield from database.recordings(source)
        return
    items = list(documents(source))
    damage = [item for item in items if isinstance(item, Gap)]
    exports = [one for item in items if not isinstance(item, Gap) for one in _exports_in(item[1])]
    for export in exports:
        name = text(mapping(export.get("info")), "id") if len(exports) > 1 else ""
        yield Recording(_exported(export, damage), name or None)
        damage = []


def _exported(export: Json, damage: list[Gap]) -> Iterator[Event]:
    info = mapping(export.get("info"))
    began = iso_time(mapping(info.get("time")).get("created"))
    folder = first_folder(export["messages"], folder_of(info) or text(info, "directory"))
    yield Session(folder or None, began=began, id=text(info, "id"))
    yield from damage
    reader = Messages(text(mapping(info.get("revert")), "messageID"), folder)
    for message in export["messages"]:
        yield from reader.read(message)


FORMATS = (
    Format(
        name="opencode",
        title="OpenCode exports and databases",
        recognises=lambda value: bool(_exports_in(value)),
        newest_tried="2.2.5",
        magic=database.MAGIC,
        read=_read,
        has_lines=False,
        discover=database.discover,
        found_in="~/.local/share/opencode (XDG_DATA_HOME, OPENCODE_DB)",
    ),
    Format(
        name="opencode-stream",
        title="opencode run --format json",
        agent="opencode",
        newest_tried="2.2.5",
        recognises=_is_stream,
        line_reader=_StreamReader,
    ),
)
