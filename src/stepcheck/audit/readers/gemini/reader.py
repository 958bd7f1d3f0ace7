"""Reads Gemini CLI's stored sessions and its `stream-json` output."""

import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from stepcheck._util.bounded import keep
from stepcheck._util.patterns import lazy
from stepcheck.audit.events import (
    STEM,
    AgentMessage,
    Event,
    Gap,
    HookOutput,
    Place,
    Prompt,
    Reply,
    Session,
    TurnEnd,
)
from stepcheck.audit.readers.attribution import MISSING_SUBAGENT, is_speech, subagent_work
from stepcheck.audit.readers.fields import Json, mapping, text
from stepcheck.audit.readers.gemini import places
from stepcheck.audit.readers.gemini.calls import (
    KEPT,
    CallRow,
    Calls,
    Row,
    held,
    parts_of,
    result_of,
    spoken,
    typed,
)
from stepcheck.audit.readers.gemini.tools import Result
from stepcheck.audit.readers.jsonl import LineReader, unknown
from stepcheck.audit.readers.lookahead import Rewinds, lines_ahead, record_on
from stepcheck.audit.readers.masked_ids import MaskedCalls, real_id
from stepcheck.audit.readers.subagent_file import place_in_parent
from stepcheck.audit.readers.transcript_file import TranscriptFile
from stepcheck.errors import InputError

_ENDED = ("success", "error", "cancelled")
_NOTICES = ("info", "warning", "error")
_EDITS = ("replace", "write_file")
_MAX_DEPTH = 5
_ROOT_GUESSES = 40
_KEPT_REQUESTS = 200
_LONGEST_KEPT = 100_000  # characters of the latest message, to tell what a rewrite adds


def _rewinds(path: Path | None) -> Iterator[tuple[str, int]]:
    """Each rewind, as the first record that it takes back and its own line."""
    for number, line in lines_ahead(path):
        if b'"$rewindTo"' in line[:40] and (target := text(record_on(line), "$rewindTo")):
            yield target, number


class Reader(LineReader[Row]):
    """Follows a stored session, in which a message is written again each time it changes."""

    decoder = msgspec.json.Decoder(Row)

    def __init__(self, path: Path | None = None, depth: int = 0, cwd: str = "") -> None:
        super().__init__()
        self._path, self._depth, self._cwd = path, depth, cwd
        self._calls = Calls()
        self._rewinds = Rewinds()
        self._session = self._hash = self._model = ""
        self._guesses = 0
        self._subagents: set[Path] = set()
        self._seen: dict[str, None] = {}
        self._heard: dict[tuple[int, str], None] = {}
        self._latest = self._latest_words = ""
        self._requests: dict[str, int] = {}

    def calls_like(self, name: str, args: Any) -> list[str]:
        """The recent calls that ask for just this, latest first."""
        wanted = _request(name, args)
        return [call for call, request in reversed(self._requests.items()) if request == wanted]

    def matters(self, record: dict[str, Any]) -> bool:
        return record.get("type") in ("user", "gemini") or "$set" in record

    def has_rewinds(self) -> bool:
        return any(_rewinds(self._path))

    def read_all(self, lines: Iterable[bytes]) -> Iterator[Event]:
        for target, number in _rewinds(self._path):
            keep(self._rewinds.ends, target, number, KEPT)
        return super().read_all(lines)

    def read_document(self, document: Any) -> Iterator[Event]:
        """The older store: the header and the messages in one object."""
        header = dict(mapping(document))
        messages = header.pop("messages", None)
        for position, row in enumerate([header, *(messages if isinstance(messages, list) else ())]):
            if messages is not None:
                self.line = max(position - 1, 0)
            yield from self.read([msgspec.json.encode(row) + b"\n"])

    def read_row(self, row: Row, at: Place) -> Iterable[Event]:
        if row.update is not None:
            return self._history(row.update.messages, at) if row.update.messages else ()
        if row.rewind_to is not None:
            return (TurnEnd(at),)
        if row.patch:  # it masks and reorders what is already read
            return ()
        if row.type is None and row.session_id is not None:
            return self._header(row, at)
        return self._message(row, at, restated=False)

    def _header(self, row: Row, at: Place) -> Iterator[Event]:
        fresh = bool(self._session) and row.session_id != self._session
        if fresh:
            self._calls, self._seen, self._heard = Calls(), {}, {}
            self._cwd, self._model, self._guesses = "", "", 0
        self._session, self._hash = row.session_id or "", row.project_hash or ""
        if self._path is not None and not self._cwd:
            self._cwd = places.marked_root(self._path.absolute().parent)
        yield Session(self._cwd or None, fresh=fresh, began=row.start_time, id=row.session_id)
        yield from self._history(row.messages or [], at)

    def _history(self, messages: list[Row], at: Place) -> Iterator[Event]:
        for message in messages:
            yield from self._message(message, at, restated=True)

    def _message(self, row: Row, at: Place, *, restated: bool) -> Iterator[Event]:
        if row.type in _NOTICES:
            if row.content == "Request cancelled." and not restated:
                yield TurnEnd(at, interrupted=True)
            return
        if row.type not in ("user", "gemini"):
            yield unknown(at, row.type, b"" if restated else self.raw)
            return
        # A message that is written again keeps its time, which serves where its id is masked.
        stamp = f"{row.type} {row.timestamp}" if row.id and row.timestamp else f"line {at.line}"
        name, parts = real_id(row.id) or stamp, parts_of(row.content)
        self._rewinds.passing(name)
        is_new = name not in self._seen
        words = typed(parts) if row.type == "user" else spoken(parts)
        # Compression restates the messages that it keeps, and may give them new ids.
        gist = (len(words), words[:40])
        unheard = is_new and not (restated and gist in self._heard)
        if is_new:
            keep(self._seen, name, None, KEPT)
            keep(self._heard, gist, None, KEPT)
        if row.type == "user":
            yield from self._user(parts, words if unheard else "", at)
            return
        if row.model and not self._model:
            self._model = row.model
            yield Session(model=row.model)
        if unheard or (name == self._latest and not restated):
            yield from self._say(name, words, at)
        yield from self._tool_calls(row.tool_calls or _calls_in(parts), name, at)

    def _say(self, name: str, words: str, at: Place) -> Iterator[Event]:
        news = words.removeprefix(self._latest_words) if name == self._latest else words
        self._latest = name if len(words) < _LONGEST_KEPT else ""
        self._latest_words = words[:_LONGEST_KEPT]
        if is_speech(news) and not self._rewinds.covers(at.line):
            yield AgentMessage(at, news)

    def _user(self, parts: list[Json], words: str, at: Place) -> Iterator[Event]:
        responses = held(parts, "functionResponse")
        for response in responses:
            if self._calls.is_open(call := self._calls.named_by(response)):
                yield from self._answer(CallRow(), call, result_of(response, None), at)
        if responses:
            return
        whole = spoken(parts)
        if words:
            yield from self._calls.background.notified(at, words)
        if whole.startswith("<session_context>"):
            yield from self._look_for_root(whole.partition("Workspace Director")[2][:600])
        if "<state_snapshot>" in whole[:2_000]:
            yield Session(continued=not self._model)  # a summary of work that came before the file
        elif words:
            self._latest = ""
            yield TurnEnd(at) if words.startswith(STEM) else Prompt(at, words)

    def _tool_calls(self, calls: list[CallRow], batch: str, at: Place) -> Iterator[Event]:
        named = [(real_id(call.id) or f"{batch} {rank}", call) for rank, call in enumerate(calls)]
        for key, call in named:
            if key not in self._requests:
                keep(self._requests, key, _request(call.name, call.args), _KEPT_REQUESTS)
            yield from self._calls.ask(at, key, call.name, call.args, batch=batch, cwd=self._cwd)
        for key, call in named:
            has_ended = call.status in _ENDED or (call.status is None and call.result)
            if has_ended and self._calls.is_open(key):
                yield from self._answer(call, key, _result(call), at)

    def _answer(self, call: CallRow, key: str, result: Result, at: Place) -> Iterator[Event]:
        if not self._cwd:
            path = text(mapping(call.args), "file_path", "absolute_path", "dir_path", "command")
            yield from self._look_for_root(f"{path[:300]}\n{result.output[:400]}")
        if call.agent_id and (file := self._subagent_file(call.agent_id)):
            yield from self._subagent(file, at)
        elif self._calls.delegates_work(key, result):
            yield Gap(at, MISSING_SUBAGENT)
        yield from self._calls.take_result(at, key, result, call.result_display)
        _, mark, told = result.output.rpartition("<hook_context>")
        if mark and told.rstrip().endswith("</hook_context>") and call.name in _EDITS:
            yield HookOutput(at, told.rpartition("</hook_context>")[0])

    def _look_for_root(self, words: str) -> Iterator[Event]:
        if not self._cwd and self._guesses < _ROOT_GUESSES:
            self._guesses += 1
            self._cwd = places.root_in(words, self._hash)
            if self._cwd:
                yield Session(self._cwd)

    def _subagent_file(self, agent: str) -> Path | None:
        if self._path is None or self._depth >= _MAX_DEPTH:
            return None
        file = places.subagent_file(self._path, self._session, agent)
        return None if file in self._subagents else file  # its work must not count twice

    def _subagent(self, file: Path, at: Place) -> Iterator[Event]:
        self._subagents.add(file)
        reader = Reader(self._path, self._depth + 1, self._cwd)
        reader._subagents = self._subagents
        place = place_in_parent(at, file)
        try:
            with TranscriptFile.open(file) as source:
                if file.suffix == ".json":
                    events = reader.read_document(record_on(b"".join(source.lines())))
                else:
                    events = reader.read(source.lines())
                yield from subagent_work(events, file.name, place)
        except InputError as error:
            yield Gap(place(Place(reader.line + 1)), str(error), damage=True)
        if not reader._seen:
            yield Gap(at, MISSING_SUBAGENT)


def as_rows(record: bytes) -> Iterator[bytes]:
    """A document of the older store as lines of the newer. Any other record stays as it is."""
    header = dict(record_on(record))
    if not isinstance(messages := header.pop("messages", None), list):
        yield record
        return
    yield from (msgspec.json.encode(row) + b"\n" for row in (header, *messages))


def _request(name: str, args: Any) -> int:
    """The client may rewrite a path or add options between its record and its hook."""
    given = mapping(args)
    gist = text(given, "command", "new_string", "content") or given
    return zlib.crc32(msgspec.json.encode([name, gist], order="sorted"))


def _calls_in(parts: list[Json]) -> list[CallRow]:
    """A message that was rebuilt from the model's history has its calls among its parts."""
    calls = held(parts, "functionCall")
    return [CallRow(c["id"], text(c, "name"), c.get("args")) for c in calls if text(c, "id")]


def _result(call: CallRow) -> Result:
    parts = parts_of(call.result)
    if responses := held(parts, "functionResponse"):
        return result_of(responses[0], call.status)
    return Result(call.status or "success", spoken(parts))


_SILENT_FAILURE = lazy(r"Command exited with code: (-?\d{1,9})\s*")
_MOST_PIECES = 50_000


class _StreamRow(Struct, gc=False):
    type: str = ""
    timestamp: Any = None
    session_id: str | None = None
    model: str | None = None
    role: str | None = None
    content: str | None = None
    delta: bool | None = None
    message: Any = None
    tool_id: str = ""
    tool_name: str = ""
    parameters: Any = None
    status: str | None = None
    output: str | None = None
    error: Any = None


class StreamReader(LineReader[_StreamRow]):
    """Follows the stream. It has what the screen showed, so hardly ever an exit code."""

    decoder = msgspec.json.Decoder(_StreamRow)
    is_printed = True

    def __init__(self, path: Path | None = None) -> None:
        super().__init__()
        self._calls = Calls()
        self._masked = MaskedCalls()
        self._begun = False
        self._batch = ""
        self._pieces: list[str] = []
        self._said_at = Place(1)

    def matters(self, record: dict[str, Any]) -> bool:
        return record.get("type") in ("message", "tool_use", "tool_result")

    def finish(self) -> Iterator[Event]:
        words, self._pieces = "".join(self._pieces), []
        if is_speech(words):
            yield AgentMessage(self._said_at, words)

    def read_row(self, row: _StreamRow, at: Place) -> Iterator[Event]:
        if row.type == "message" and row.role == "assistant":
            if not row.delta or len(self._pieces) == _MOST_PIECES:
                yield from self.finish()
            if not self._pieces:
                self._said_at = at
            self._pieces.append(row.content or "")
            return
        yield from self.finish()
        match row.type:
            case "tool_use":
                batch = self._batch = self._batch or f"line {at.line}"
                call = self._masked.asked(row.tool_id)
                yield from self._calls.ask(
                    at, call, row.tool_name, row.parameters, batch=batch, cwd="", scope=batch
                )
            case "tool_result":
                self._batch, row.tool_id = "", self._masked.answered(row.tool_id)
                yield from self._result(row, at)
            case "init":
                began = row.timestamp if isinstance(row.timestamp, str) else None
                yield Session(fresh=self._begun, model=row.model, began=began, id=row.session_id)
                self._begun = True
            case "message":
                words = (row.content or "").strip()
                yield TurnEnd(at) if words.startswith(STEM) else Prompt(at, words)
            case "result":
                self._masked.give_up()
                yield TurnEnd(at)
            case "error":
                if str(row.message).startswith("Agent execution blocked"):  # a hook's send-back
                    yield TurnEnd(at)
            case _:
                yield unknown(at, row.type, self.raw)

    def _result(self, row: _StreamRow, at: Place) -> Iterator[Event]:
        shown = row.output or ""
        result = Result(row.status or "success", shown, text(mapping(row.error), "message"))
        if silent := _SILENT_FAILURE.fullmatch(shown):
            result = Result(result.status, f"Output: (empty)\nExit Code: {silent[1]}")
        if self._calls.delegates_work(row.tool_id, result):
            yield Gap(at, MISSING_SUBAGENT)
        for event in self._calls.take_result(
            at, row.tool_id, result, msgspec.json.encode(shown[:40])
        ):
            # Output that only looks like the client's report of a success is no exit code.
            is_guess = isinstance(event, Reply) and event.exit_code == 0
            yield msgspec.structs.replace(event, exit_code=None) if is_guess else event
