"""`claude -p --output-format stream-json`: a session's messages in another envelope."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, cast

import msgspec
from msgspec import field
from msgspec.structs import replace

from stepcheck._util.bounded import keep
from stepcheck.audit.events import (
    STEM,
    AgentMessage,
    Call,
    Event,
    HookOutput,
    Place,
    Prompt,
    Reply,
    Session,
    Status,
    TurnEnd,
)
from stepcheck.audit.readers.claude_code.calls import Message, Row
from stepcheck.audit.readers.claude_code.reader import Reader
from stepcheck.audit.readers.fields import Json, mapping, mappings, number, text
from stepcheck.audit.readers.jsonl import unknown, values_in

_KEPT_DENIALS = 2_000
_LONGEST_WAIT = 8 << 20  # bytes of the stream


class _Denials:
    """Holds events back from an error that may be a refusal, until the turn's list is known."""

    def __init__(self) -> None:
        self._is_denied: dict[str, bool] = {}
        self._held: list[Event] = []
        self._waited = 0

    def deny(self, call: str) -> None:
        keep(self._is_denied, call, True, _KEPT_DENIALS)

    def note(self, notes: list[Json]) -> None:
        """Newer clients say beside each result whether its call was allowed."""
        for note in notes:
            decision = text(mapping(note.get("permission_decision")), "decision")
            if decision in ("accept", "reject"):
                keep(self._is_denied, text(note, "id"), decision == "reject", _KEPT_DENIALS)

    def next_line(self, size: int) -> None:
        self._waited = self._waited + size if self._held else 0

    def stop_waiting(self) -> None:
        self._waited = _LONGEST_WAIT

    def sift(self, event: Event) -> Iterator[Event]:
        self._held.append(event)
        if self._waited >= _LONGEST_WAIT or not self._is_in_doubt(self._held[0]):
            yield from self.release()

    def release(self) -> Iterator[Event]:
        held, self._held = self._held, []
        for event in held:
            if (error := _error(event)) and self._is_denied.get(error.id):
                event = replace(error, status=Status.REFUSED, exit_code=None)
            yield event

    def _is_in_doubt(self, event: Event) -> bool:
        error = _error(event)
        return error is not None and error.id not in self._is_denied


def _error(event: Event) -> Reply | None:
    is_error = isinstance(event, Reply) and event.status in (Status.FAILED, Status.SKIPPED)
    return event if is_error and isinstance(event, Reply) else None


_KEPT = 100
# A `stream_event` is a piece of a message that follows whole.
_PASSED_OVER = frozenset(
    "stream_event tool_progress tool_use_summary auth_status rate_limit_event prompt_suggestion "
    "control_request control_response control_cancel_request keep_alive".split()
)


class _StreamRow(Row):
    session_id: str | None = field(default=None, name="session_id")
    parent_tool_use_id: str | None = field(default=None, name="parent_tool_use_id")
    tool_use_result: msgspec.Raw = field(default=msgspec.Raw(), name="tool_use_result")
    is_meta: bool | None = field(default=None, name="isSynthetic")
    result_notes: Any = field(default=None, name="tool_result_meta")


class StreamReader(Reader):
    """Reads the stream as a session, and tells refused calls from failed ones."""

    decoder = cast("msgspec.json.Decoder[Row]", msgspec.json.Decoder(_StreamRow))
    is_printed = True

    def __init__(self, path: Path | None = None) -> None:
        super().__init__()  # without the path, since subagents are in the stream itself
        self._denials = _Denials()
        self._has_answered = False
        self._has_ended = False
        self._counted: dict[str | None, None] = {}  # the sessions that have had a result

    def finish(self) -> Iterator[Event]:
        yield from self._denials.release()
        yield from super().finish()

    def read(self, lines: Iterable[bytes]) -> Iterator[Event]:
        for line in lines:
            self._denials.next_line(len(line))
            for event in super().read((line,)):
                if isinstance(event, AgentMessage | Call):
                    self._has_answered = isinstance(event, AgentMessage)
                yield from self._denials.sift(event)

    def read_row(self, row: Row, at: Place) -> Iterable[Event]:
        if row.type in ("user", "assistant"):
            return self._spoken(cast(_StreamRow, row), at)
        if row.type == "system":
            return self._system(row, at)
        if row.type == "result":
            return self._result(self._record(row), at)
        return () if row.type in _PASSED_OVER else (unknown(at, row.type, self.raw),)

    def _record(self, row: Row) -> Json:
        """All the fields of a rare row."""
        records = (mapping(value) for value in values_in(self.raw))
        return next((record for record in records if record.get("type") == row.type), {})

    def _spoken(self, row: _StreamRow, at: Place) -> Iterable[Event]:
        row.cwd, row.session_id = self._cwd or None, row.session_id or self._session
        self._denials.note(mappings(row.result_notes))
        if row.parent_tool_use_id and isinstance(row.message, Message):
            return self.subagents.nested(row, row.parent_tool_use_id, at)
        return super().read_row(row, at)

    def _system(self, row: Row, at: Place) -> Iterator[Event]:
        match row.subtype:
            case "init":
                self._cwd = row.cwd or self._cwd
                if self._has_ended:  # the stream does not repeat what it was asked
                    yield Prompt(at, "")
                self._has_ended = False
            case "permission_denied":
                self._denials.deny(text(self._record(row), "tool_use_id"))
            case "task_notification":
                yield from self._notified(_as_notice(self._record(row)), at)
            case "hook_response":
                yield from _hook_events(self._record(row), at)

    def _result(self, record: Json, at: Place) -> Iterator[Event]:
        for denial in mappings(record.get("permission_denials")):
            self._denials.deny(text(denial, "tool_use_id"))
        self._denials.stop_waiting()
        # As a rule it repeats the last message.
        if not self._has_answered and not record.get("is_error") and text(record, "result"):
            yield AgentMessage(at, record["result"])
        self._has_ended = True
        if self._session not in self._counted:
            own, whole = _tokens_written(record)
            self.shows_start = 0 < own == whole
            if 0 < own < whole:
                yield Session(continued=True)
        keep(self._counted, self._session, None, _KEPT)
        yield TurnEnd(at)


def _tokens_written(result: Json) -> tuple[int, int]:
    """The tokens since the stream's last result, which newer clients count, and the session's."""
    whole, own = (
        sum(number(mapping(use).get("outputTokens")) or 0 for use in mapping(counts).values())
        for counts in (result.get("modelUsage"), result.get("model_usage_since_last_result"))
    )
    return own, whole


def _as_notice(record: Json) -> str:
    """In the words that a session file has for it."""
    parts = {
        "task-id": text(record, "task_id"),
        "status": text(record, "status"),
        "summary": text(record, "summary"),
        "tool_uses": number(mapping(record.get("usage")).get("tool_uses")),
    }
    tags = (f"<{tag}>{value}</{tag}>" for tag, value in parts.items() if value is not None)
    return f"<task-notification>{''.join(tags)}"


def _hook_events(record: Json, at: Place) -> Iterator[Event]:
    if record.get("hook_name") == "SessionStart:resume":
        yield Session(continued=True)
    printed = f"{text(record, 'stdout')}\n{text(record, 'stderr')}".strip()
    if printed and STEM not in printed:
        if record.get("hook_event") == "Stop":
            yield TurnEnd(at)
        yield HookOutput(at, printed)
