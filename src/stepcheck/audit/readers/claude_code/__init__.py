"""Claude Code's session files, and the stream that it prints when run by a program."""

from pathlib import Path
from typing import Any

from stepcheck.audit.readers.claude_code.places import discover, is_subagent_file
from stepcheck.audit.readers.claude_code.reader import Reader
from stepcheck.audit.readers.fields import Json, mapping
from stepcheck.audit.readers.format import Format

# A session in which nothing was said holds only records such as these.
_OWN_RECORDS = (
    ("summary", "leafUuid"),
    ("file-history-snapshot", "snapshot"),
    ("queue-operation", "operation"),
    ("permission-mode", "permissionMode"),
    *((name, "sessionId") for name in ("last-prompt", "ai-title", "custom-title", "mode")),
)


def _recognises(value: Any) -> bool:
    record = mapping(value)
    kind = record.get("type")
    if kind in ("user", "assistant"):
        return "content" in mapping(record.get("message")) and not _is_streamed(record)
    return any(kind == name and key in record for name, key in _OWN_RECORDS)


def _is_streamed(record: Json) -> bool:
    # A session file's rows may have `session_id` as well.
    has_marks = "session_id" in record or "parent_tool_use_id" in record
    return has_marks and "sessionId" not in record and "parentUuid" not in record


def _recognises_stream(value: Any) -> bool:
    record = mapping(value)
    if not _is_streamed(record) or "qwen_code_version" in record:
        return False
    if record.get("type") in ("user", "assistant"):
        message = mapping(record.get("message"))
        # Cursor's stream has the same messages, but nothing to name or link them.
        is_linked = "id" in message or not record.keys().isdisjoint(("parent_tool_use_id", "uuid"))
        return "content" in message and is_linked
    is_cursors = "apiKeySource" in record and "tools" not in record
    is_opening = record.get("subtype") in ("init", "hook_started", "hook_response")
    return record.get("type") == "system" and is_opening and not is_cursors


def _stream_reader(path: Path | None) -> Reader:
    from stepcheck.audit.readers.claude_code.stream import StreamReader

    return StreamReader(path)


_NEWEST_TRIED = "2.1.358"
FORMATS = (
    Format(
        name="claude-code",
        title="Claude Code sessions",
        newest_tried=_NEWEST_TRIED,
        recognises=_recognises,
        line_reader=Reader,
        discover=discover,
        found_in="~/.claude/projects (CLAUDE_CONFIG_DIR)",
        is_part=is_subagent_file,
    ),
    Format(
        name="claude-stream",
        title="Claude Code's stream-json output",
        newest_tried=_NEWEST_TRIED,
        agent="claude-code",
        recognises=_recognises_stream,
        line_reader=_stream_reader,
    ),
)
