"""OpenCode: its export, its database, and the output of `opencode run --format json`."""

from collections.abc import Iterator
from typing import Any

from stepcheck.audit.events import Event, Gap, Session
from stepcheck.audit.readers.documents import documents
from stepcheck.audit.readers.fields import Json, mapping, mappings, moment, text
from stepcheck.audit.readers.format import Format, Recording
from stepcheck.audit.readers.opencode import database
from stepcheck.audit.readers.opencode.messages import Messages
from stepcheck.audit.readers.opencode.stream import StreamReader
from stepcheck.audit.readers.source import Source


def _as_export(value: Any) -> Json:
    """The client's API gives the bare list of messages."""
    return {"messages": value} if isinstance(value, list) else mapping(value)


def _is_export(value: Any) -> bool:
    export = _as_export(value)
    if not isinstance(messages := export.get("messages"), list):
        return False
    first = mapping(messages[0]) if messages else {}
    is_message = "parts" in first and "role" in mapping(first.get("info"))
    return is_message or text(mapping(export.get("info")), "id").startswith("ses_")


def _exports_in(value: Any) -> list[Json]:
    found = [value] if _is_export(value) else filter(_is_export, mappings(value))
    return list(map(_as_export, found))


def _is_stream(value: Any) -> bool:
    record = mapping(value)
    return record.keys() >= {"type", "sessionID"} and ("part" in record or "error" in record)


def _read(source: Source) -> Iterator[Recording]:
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
    began = moment(mapping(info.get("time")).get("created"))
    yield Session(text(info, "directory") or None, began=began)
    yield from damage
    reader = Messages(undone_from=text(mapping(info.get("revert")), "messageID"))
    for message in export["messages"]:
        yield from reader.read(message)


FORMATS = (
    Format(
        name="opencode",
        title="OpenCode exports and databases",
        recognises=lambda value: bool(_exports_in(value)),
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
        recognises=_is_stream,
        line_reader=StreamReader,
    ),
)
