"""Cursor's agent transcripts, and the stream that its command line prints."""

from typing import Any

from stepcheck.audit.capabilities import Missing
from stepcheck.audit.readers.cursor.places import discover, is_subagent_file
from stepcheck.audit.readers.cursor.stream import StreamReader
from stepcheck.audit.readers.cursor.transcript import TranscriptReader
from stepcheck.audit.readers.fields import mapping
from stepcheck.audit.readers.format import Format


def _recognises(value: Any) -> bool:
    record = mapping(value)
    if record.get("type") == "turn_ended":  # the editor may write nothing else
        return "status" in record and record.keys() <= {"type", "status", "error"}
    is_message = record.get("role") in ("user", "assistant") and "type" not in record
    return is_message and isinstance(mapping(record.get("message")).get("content"), list | str)


def _recognises_stream(value: Any) -> bool:
    record = mapping(value)
    if record.get("type") == "tool_call":
        return any(key.endswith("ToolCall") for key in mapping(record.get("tool_call")))
    # Claude Code's opening is the same, but lists its tools.
    is_opening = (record.get("type"), record.get("subtype")) == ("system", "init")
    return is_opening and "apiKeySource" in record and "tools" not in record


FORMATS = (
    Format(
        name="cursor",
        title="Cursor agent transcripts",
        recognises=_recognises,
        line_reader=TranscriptReader,
        blind=frozenset({Missing.RESULTS, Missing.EXIT_CODES, Missing.REFUSALS}),
        discover=discover,
        found_in="~/.cursor/projects (CURSOR_DATA_DIR)",
        is_part=is_subagent_file,
    ),
    Format(
        name="cursor-stream",
        title="Cursor's stream-json output",
        agent="cursor",
        recognises=_recognises_stream,
        line_reader=StreamReader,
    ),
)
