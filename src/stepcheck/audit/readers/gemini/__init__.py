"""Gemini CLI: its two session stores, and its `stream-json` output."""

from collections.abc import Iterator
from typing import Any

from stepcheck.audit.events import Event, Gap, Missing
from stepcheck.audit.readers.fields import mapping
from stepcheck.audit.readers.format import Format, Recording
from stepcheck.audit.readers.gemini.places import discover, is_part
from stepcheck.audit.readers.gemini.reader import Reader, StreamReader
from stepcheck.audit.readers.transcript_file import TranscriptFile, documents


def _is_header(value: Any) -> bool:
    return mapping(value).keys() >= {"sessionId", "projectHash"}


def _is_log(value: Any) -> bool:
    record = mapping(value)
    if _is_header(record):
        return "messages" not in record
    return record.get("type") == "gemini" and record.keys() >= {"id", "content"}


def _is_stream(value: Any) -> bool:
    record = mapping(value)
    if record.get("type") == "init":
        return record.keys() >= {"session_id", "model"}
    return record.get("type") == "tool_use" and record.keys() >= {"tool_id", "tool_name"}


def _sessions_in(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _is_document(value: Any) -> bool:
    return any(_is_header(one) and "messages" in one for one in _sessions_in(value)[:1])


def _document_events(source: TranscriptFile) -> Iterator[Event]:
    reader = Reader(source.path)
    for item in documents(source):
        if isinstance(item, Gap):
            yield item
        else:
            for document in _sessions_in(item[1]):
                yield from reader.read_document(document)


_NEWEST_TRIED = "0.72.0"
FORMATS = (
    Format(
        name="gemini-cli",
        title="Gemini CLI sessions, in either store",
        newest_tried=_NEWEST_TRIED,
        recognises=_is_log,
        line_reader=Reader,
        discover=discover,
        found_in="~/.gemini/tmp, ~/.cache/.gemini/tmp (GEMINI_CLI_HOME)",
        is_part=is_part,
    ),
    # The same messages, but in one list, so that they have positions and no lines.
    Format(
        name="gemini-cli",
        recognises=_is_document,
        read=lambda source: [Recording(_document_events(source))],
        has_lines=False,
    ),
    Format(
        name="gemini-stream",
        title="gemini -o stream-json",
        newest_tried=_NEWEST_TRIED,
        agent="gemini-cli",
        recognises=_is_stream,
        line_reader=StreamReader,
        missing=frozenset({Missing.EXIT_CODES}),
    ),
)
