"""Qwen Code: Gemini's parts and tools, in rows and in a stream that are like Claude Code's."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Raw, Struct

from stepcheck._util.bounded import keep
from stepcheck._util.patterns import lazy
from stepcheck.audit.events import (
    STEM,
    Action,
    AgentMessage,
    Event,
    Gap,
    Missing,
    Place,
    Prompt,
    Session,
    TurnEnd,
)
from stepcheck.audit.readers.attribution import MISSING_SUBAGENT, is_speech, subagent_work
from stepcheck.audit.readers.claude_code import stream as claude_stream
from stepcheck.audit.readers.fields import Json, mapping, text
from stepcheck.audit.readers.format import Format
from stepcheck.audit.readers.gemini import tools
from stepcheck.audit.readers.gemini.calls import (
    KEPT,
    Calls,
    held,
    parts_of,
    result_of,
    spoken,
    typed,
)
from stepcheck.audit.readers.jsonl import LineReader, unknown
from stepcheck.audit.readers.lookahead import Rewinds, first_text, lines_ahead, record_on
from stepcheck.audit.readers.masked_ids import real_id

_MESSAGES = ("user", "assistant", "tool_result")
_BY_THE_HARNESS = ("notification", "cron", "goal_runtime", "agent_mention", "agent_message")
_LINKS = lazy(r'"uuid": ?"([^"]*)", ?"parentUuid": ?(?:"([^"]*)"|null)')


class _Message(Struct, gc=False):
    parts: Any = None


class _ResultDetails(Struct, rename="camel", gc=False):
    call_id: str | None = None
    status: str | None = None
    result_display: Raw = Raw()


class _Row(Struct, rename="camel", gc=False):
    type: str = ""
    subtype: str | None = None
    provenance: str | None = None
    uuid: str | None = None
    parent_uuid: str | None = None
    session_id: str | None = None
    timestamp: Any = None
    cwd: str | None = None
    model: str | None = None
    is_sidechain: bool | None = None
    message: _Message | None = None
    tool_call_result: _ResultDetails | None = None


class _Reader(LineReader[_Row]):
    decoder = msgspec.json.Decoder(_Row)

    def __init__(self, path: Path | None = None) -> None:
        super().__init__()
        self._path = path
        self._calls, self._subagents_calls = Calls(), Calls()
        self._rewinds = Rewinds()
        self._session: str | None = None
        self._is_subagents_own = self._has_model = False

    def matters(self, record: dict[str, Any]) -> bool:
        return record.get("type") in _MESSAGES

    def has_rewinds(self) -> bool:
        return any(_forks(self._path))

    def read_all(self, lines: Iterable[bytes]) -> Iterator[Event]:
        for parent, line in _forks(self._path):
            keep(self._rewinds.ends, parent, line, KEPT)
        self._rewinds.passing("")
        return super().read_all(lines)

    def read_row(self, row: _Row, at: Place) -> Iterator[Event]:
        if row.type not in (*_MESSAGES, "system"):
            yield unknown(at, row.type, self.raw)
            return
        is_root = not (row.parent_uuid or row.is_sidechain)
        if self._session is None or (is_root and (row.session_id or "") != self._session):
            began = row.timestamp if isinstance(row.timestamp, str) else None
            fresh = self._session is not None
            yield Session(row.cwd, bool(row.parent_uuid), fresh, began=began, id=row.session_id)
            self._session, self._has_model = row.session_id or "", False
            self._is_subagents_own = bool(row.is_sidechain)
        if row.type == "system":
            pass
        elif row.message is None or not isinstance(row.message.parts, list | str):
            yield self.damage(at, "a message of an unexpected shape")
        elif row.is_sidechain and not self._is_subagents_own:
            events = self._message(row, parts_of(row.message.parts), self._subagents_calls, at)
            yield from subagent_work(events, "subagent", lambda own: own)
        else:
            yield from self._message(row, parts_of(row.message.parts), self._calls, at)
        self._rewinds.passing(row.uuid or "?")

    def _message(self, row: _Row, parts: list[Json], calls: Calls, at: Place) -> Iterator[Event]:
        if row.type == "assistant":
            yield from self._assistant(row, parts, calls, at)
        elif responses := held(parts, "functionResponse"):
            yield from _results(responses, row.tool_call_result or _ResultDetails(), calls, at)
        elif row.type == "user":
            words = typed(parts)
            is_theirs = row.provenance in (None, "real_user") and row.subtype not in _BY_THE_HARNESS
            is_theirs &= bool(words) and not words.startswith(STEM)
            yield Prompt(at, words) if is_theirs else TurnEnd(at)
            yield from calls.background.notified(at, spoken(parts))

    def _assistant(self, row: _Row, parts: list[Json], calls: Calls, at: Place) -> Iterator[Event]:
        if row.model and not self._has_model:
            self._has_model = True
            yield Session(model=row.model)
        if is_speech(words := spoken(parts)) and not self._rewinds.covers(at.line):
            yield AgentMessage(at, words)
        batch, cwd = real_id(row.uuid) or f"line {at.line}", row.cwd or ""
        for rank, call in enumerate(held(parts, "functionCall")):
            key, name = real_id(text(call, "id")) or f"{batch} {rank}", text(call, "name")
            # Some model servers number the calls of each message afresh.
            yield from calls.ask(at, key, name, call.get("args"), batch=batch, cwd=cwd, scope=batch)


class _StreamReader(claude_stream.StreamReader):
    def action_of(self, name: str, given: Json) -> Action:
        return tools.action_of(name, given, self._cwd)


def _results(
    responses: list[Json], outcome: _ResultDetails, calls: Calls, at: Place
) -> Iterator[Event]:
    for response in responses:
        call = calls.named_by(response)
        own = outcome if len(responses) == 1 or outcome.call_id == call else _ResultDetails()
        result = result_of(response, own.status)
        if calls.delegates_work(call, result):
            yield Gap(at, MISSING_SUBAGENT)
        yield from calls.take_result(at, call, result, own.result_display)


def _forks(path: Path | None) -> Iterator[tuple[str, int]]:
    """Each rewind, as the last record that it keeps (none, for the start) and its own line."""
    latest = ""
    for number, line in lines_ahead(path):
        own, parent = _links(line)
        if own and parent != latest:
            record = record_on(line)
            if record.get("isSidechain"):
                continue
            if record.get("subtype") == "rewind" or (parent and record.get("type") == "user"):
                yield parent, number
        latest = own or latest


def _links(line: bytes) -> tuple[str, str]:
    """A row's id and its parent's. They open it, unless a tool has sorted its keys."""
    if links := _LINKS.search(line[:300].decode(errors="replace")):
        return links[1], links[2] or ""
    record = record_on(line)
    return text(record, "uuid"), text(record, "parentUuid")


def _recognises(value: Any) -> bool:
    record = mapping(value)
    if not record.keys() >= {"uuid", "sessionId"}:
        return False
    if record.get("type") == "system":
        return "systemPayload" in record
    return record.get("type") in _MESSAGES and "parts" in mapping(record.get("message"))


def _discover(project: Path | None) -> Iterator[Path]:
    moved = os.environ.get("QWEN_RUNTIME_DIR") or os.environ.get("QWEN_HOME")
    for path in Path(moved or Path.home() / ".qwen").expanduser().glob("projects/*/chats/*.jsonl"):
        # Different projects can get the same folder name, so the file says whose it is.
        cwd = first_text(path, "cwd")
        if cwd and (project is None or Path(cwd).is_relative_to(project)):
            yield path


FORMATS = (
    Format(
        name="qwen-code",
        title="Qwen Code sessions",
        recognises=_recognises,
        line_reader=_Reader,
        discover=_discover,
        found_in="~/.qwen/projects (QWEN_RUNTIME_DIR, QWEN_HOME)",
    ),
    # It has what the screen showed, so hardly ever an exit code.
    Format(
        name="claude-stream",
        agent="qwen-code",
        recognises=lambda value: mapping(value).keys() >= {"qwen_code_version", "session_id"},
        line_reader=_StreamReader,
        missing=frozenset({Missing.EXIT_CODES}),
    ),
)
