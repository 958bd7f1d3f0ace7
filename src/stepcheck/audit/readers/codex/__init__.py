"""Codex's session files, which it calls rollouts, and the output of `codex exec --json`."""

from typing import Any

from stepcheck.audit.events import Missing
from stepcheck.audit.readers.codex.places import discover, is_subagent_file
from stepcheck.audit.readers.codex.reader import Reader, is_early_header
from stepcheck.audit.readers.codex.stream import StreamReader
from stepcheck.audit.readers.fields import mapping, text
from stepcheck.audit.readers.format import Format


def _is_rollout(value: Any) -> bool:
    record = mapping(value)
    if record.get("type") in ("session_meta", "turn_context", "response_item", "event_msg"):
        return isinstance(record.get("payload"), dict)
    return record.get("record_type") == "state" or (
        is_early_header(record) and set(record) <= {"id", "timestamp", "instructions", "git"}
    )


def _is_stream(value: Any) -> bool:
    record = mapping(value)
    if record.get("type") in ("item.started", "item.completed"):
        return bool(text(mapping(record.get("item")), "type", "item_type"))
    return record.get("type") == "thread.started" and "thread_id" in record


_NEWEST_TRIED = "0.177.3"
FORMATS = (
    Format(
        name="codex",
        title="Codex rollouts",
        newest_tried=_NEWEST_TRIED,
        recognises=_is_rollout,
        line_reader=Reader,
        discover=discover,
        found_in="~/.codex/sessions and archived_sessions (CODEX_HOME)",
        is_part=is_subagent_file,
    ),
    Format(
        name="codex-exec",
        title="Codex `exec --json` output",
        newest_tried=_NEWEST_TRIED,
        agent="codex",
        recognises=_is_stream,
        line_reader=StreamReader,
        missing=frozenset({Missing.STEP_START, Missing.REFUSALS}),
    ),
)
