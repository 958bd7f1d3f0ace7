"""Follows a session line by line: who speaks, when a turn ends, and what subagents did."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import replace

from stepcheck._util.bounded import keep
from stepcheck._util.patterns import lazy
from stepcheck.audit.events import (
    STEM,
    Action,
    Actor,
    AgentMessage,
    Call,
    Event,
    Gap,
    HookOutput,
    Place,
    Progress,
    Prompt,
    Reply,
    Session,
    Shell,
    Status,
    TurnEnd,
    Unknown,
)
from stepcheck.audit.readers.attribution import MISSING_SUBAGENT
from stepcheck.audit.readers.claude_code import tools
from stepcheck.audit.readers.claude_code.calls import (
    Block,
    Calls,
    Data,
    Message,
    Row,
    SubagentNotice,
)
from stepcheck.audit.readers.claude_code.places import subagent_file
from stepcheck.audit.readers.fields import Json, joined, mapping, number, text
from stepcheck.audit.readers.jsonl import LineReader, unknown
from stepcheck.audit.readers.lookahead import record_on
from stepcheck.audit.readers.masked_ids import real_id
from stepcheck.audit.readers.subagent_file import SubagentFile, place_in_parent

_KEPT_SUBAGENTS = 100
_MAX_DEPTH = 5
_USES = lazy(r"tool_uses(?:: |>)(\d{1,9})")


class _Subagent:
    def __init__(self, reader: LineReader[Row]) -> None:
        self.reader = reader
        self.calls = 0
        self.file: SubagentFile | None = None


class _Subagents:
    """Brings subagents' calls into their parent's record, from nested rows or their files."""

    def __init__(
        self, path: Path | None, new_reader: Callable[[None, _Subagents], LineReader[Row]]
    ) -> None:
        self.path = path
        self.session = ""
        self.depth = 0
        self._new_reader = new_reader
        self._by_call: dict[str, _Subagent] = {}
        self.running: dict[str, _Subagent] = {}

    def nested(self, row: Row, call: str, at: Place) -> Iterator[Event]:
        agent = self._agent(call)
        if agent.file is None:
            yield from _adopted(agent, agent.reader.read_row(row, at), lambda _: at)

    def catch_up(self, row: Row, at: Place) -> Iterator[Event]:
        """What subagents in the background had done by the time of this row."""
        if isinstance(row.timestamp, str):
            for agent in self.running.values():
                yield from _read_file(agent, at, row.timestamp)

    def report(self, report: SubagentNotice) -> Iterator[Event]:
        agent = self._agent(report.call)
        if self.path and agent.file is None and self.depth < _MAX_DEPTH:
            file = subagent_file(self.path, self.session, text(report.details, "agentId"))
            agent.file = SubagentFile(file, agent.reader, stamped_last=True) if file else None
        if agent.file is not None and not report.ended:
            keep(self.running, report.call, agent, _KEPT_SUBAGENTS)
            return
        self.running.pop(report.call, None)
        yield from _read_file(agent, report.at, "")
        if _has_hidden_work(report, agent.calls):
            yield Gap(report.at, MISSING_SUBAGENT)

    def _agent(self, call: str) -> _Subagent:
        if call not in self._by_call:
            own = _Subagents(self.path, self._new_reader)
            own.session, own.depth = self.session, self.depth + 1
            keep(self._by_call, call, _Subagent(self._new_reader(None, own)), _KEPT_SUBAGENTS)
        return self._by_call[call]


def _has_hidden_work(report: SubagentNotice, seen: int) -> bool:
    stats = mapping(report.details.get("toolStats"))
    if all(stats.get(key) == 0 for key in ("bashCount", "editFileCount", "otherToolCount")):
        return False
    counted = _USES.search(report.output[-500:])
    uses = int(counted[1]) if counted else number(report.details.get("totalToolUseCount"))
    return seen == 0 if uses is None else seen < uses


def _read_file(agent: _Subagent, at: Place, until: str) -> Iterator[Event]:
    if followed := agent.file:
        yield from _adopted(agent, followed.read(until), place_in_parent(at, followed.file))


def _adopted(
    agent: _Subagent, events: Iterable[Event], place: Callable[[Place], Place]
) -> Iterator[Event]:
    """Its calls count. Its words and its plan are its own affair."""
    for event in events:
        if isinstance(event, Call):
            agent.calls += 1
            actor = Actor.SUBAGENT if event.actor is Actor.AGENT else event.actor
            yield replace(event, at=place(event.at), actor=actor)
        elif isinstance(event, Reply | Progress | Gap | HookOutput):
            yield replace(event, at=place(event.at))


_HOOK_FEEDBACK = lazy(r"\w{0,20}Stop hook feedback:|<user-prompt-submit-hook>")
_HARNESS = ("<local-command-", "<system-reminder>", "<ide_", STEM)
_FROM_AN_AGENT = lazy(r"\s*(?:[^\n]{0,200}:\n)?<(?:teammate|agent|cross-session)-message[ >]")
_TELLING_ATTACHMENTS = (b"hook_", b'"queued_command"', b'"diagnostics"')

_PASSED_OVER = frozenset(
    "progress system summary attachment file-history-snapshot queue-operation pr-link last-prompt "
    "mode permission-mode ai-title custom-title agent-name tag atis-latch tools-used cost-state "
    "call-started declined-call api-request api-request-blob api-request-shape "
    "api-request-route api-request-resumed file-history-delta attribution-snapshot agent-color "
    "agent-setting content-replacement worktree-state relocated continued-in fork-context-ref "
    "bridge-session frame-link".split()
)
_KEPT = 500  # messages
_SILENT_BLOCKS = ("text", "thinking", "redacted_thinking", "image", "fallback")


class Reader(LineReader[Row]):
    """Turns the rows of a Claude Code session file into events."""

    decoder = msgspec.json.Decoder(Row)

    def __init__(self, path: Path | None = None, subagents: _Subagents | None = None) -> None:
        super().__init__()
        self._calls = Calls()
        self.subagents = subagents or _Subagents(path, Reader)
        self._opening: set[str] | None = set()  # the ids before the first message
        self._is_subagents_own = False
        self._cwd = ""
        self._model = ""
        self._session: str | None = None
        self._said: dict[tuple[str, str], int] = {}
        self._has_spoken = False
        self._last_call = 0
        self._batch = ""  # of the calls since the last result, if their messages have no ids
        self._typed: Call | None = None  # the user's own shell command

    def matters(self, record: dict[str, Any]) -> bool:
        return record.get("type") in ("user", "assistant")

    def action_of(self, name: str, given: Json) -> Action:
        return tools.action_of(name, given, self._cwd)

    def finish(self) -> Iterator[Event]:
        yield from self._calls.orphans()

    def read_row(self, row: Row, at: Place) -> Iterable[Event]:
        if row.type in ("user", "assistant"):
            if not isinstance(row.message, Message) or row.message.content is None:
                return (self.damage(at, "a message of an unexpected shape"),)
            return self._message(row, row.message, at)
        if self._opening is not None and row.uuid and len(self._opening) < 1_000:
            self._opening.add(row.uuid)
        if isinstance(row.data, Data) and isinstance(row.data.message, Row):
            return self.subagents.nested(row.data.message, row.parent_tool_use_id or "", at)
        if row.type == "attachment" and row.attachment:
            return self._attachment(row, at)
        if row.type == "queue-operation" and b"<task-notification>" in self.raw:
            return self._calls.queued(text(record_on(self.raw), "content"), at)
        if row.type not in _PASSED_OVER:
            # The client keeps adding rows of its own affairs, which no message is linked to.
            # They are no sign of a changed format, once the agent's words have been understood.
            strange = unknown(at, row.type, self.raw)
            is_aside = self._said and not (row.uuid or row.message or strange.like_work)
            return () if is_aside else (strange,)
        return (TurnEnd(at),) if row.subtype == "stop_hook_summary" else ()

    def _message(self, row: Row, message: Message, at: Place) -> Iterator[Event]:
        if self._opening is not None:
            yield self._open(row, self._opening)
        elif row.session_id != self._session and _is_root(row):
            # After a plan is approved, a file may open with the last row of the session before.
            is_fresh = self._has_spoken
            self._calls, self._model, self._has_spoken = Calls(), "", False
            yield replace(self._open(row, set()), fresh=is_fresh)
        self._session = row.session_id
        if row.is_sidechain and not self._is_subagents_own:
            yield from self.subagents.nested(row, "", at)
            return
        self._cwd = row.cwd or self._cwd
        self.subagents.session = row.session_id or self.subagents.session
        if self.subagents.running:
            yield from self.subagents.catch_up(row, at)
        content = message.content or []
        blocks = [Block("text", content)] if isinstance(content, str) else content
        if row.type == "assistant":
            self._has_spoken = True
            yield from self._assistant(row, message, blocks, at)
        elif results := [block for block in blocks if block.type == "tool_result"]:
            self._batch = ""
            for block in results:
                yield from self._expand(self._calls.result(block, row, at))
            if self.damaged:  # then a result without a call has lost it, and is not just early
                yield from self._calls.orphans()
        else:
            if not row.is_meta:
                self._calls.masked.give_up()
            yield from self._user(row, [block.text for block in blocks if block.text], at)

    def _open(self, row: Row, earlier: set[str]) -> Session:
        self._opening, self._is_subagents_own = None, bool(row.is_sidechain)
        continued = row.is_compact_summary or (row.parent_uuid and row.parent_uuid not in earlier)
        began = row.timestamp if isinstance(row.timestamp, str) else None
        return Session(row.cwd, bool(continued), began=began, id=row.session_id)

    def _assistant(
        self, row: Row, message: Message, blocks: list[Block], at: Place
    ) -> Iterator[Event]:
        if row.is_api_error_message or message.model == "<synthetic>":
            return
        if message.model and message.model != self._model:
            self._model = message.model
            yield Session(model=message.model)
        for block in blocks:
            if block.type == "text" and block.text:
                key = (real_id(row.uuid) or str(at.line), block.text[:80])
                if self._said.get(key, self._last_call) != self._last_call:
                    continue  # a resumed session repeats it, after later work
                keep(self._said, key, self._last_call, _KEPT)
                if all(other.type != "tool_use" for other in blocks):
                    yield from self._calls.orphans()
                yield AgentMessage(at, block.text)
            elif block.type == "tool_use":
                self._last_call = at.line
                action = self.action_of(block.name, mapping(block.input))
                batch = real_id(message.id) or (message.id and self._batch) or f"line {at.line}"
                self._batch = batch
                call = Call(at, self._calls.masked.asked(block.id), action, batch)
                yield from self._expand(self._calls.use(block, call))
            elif block.type not in _SILENT_BLOCKS and not block.type.endswith("_tool_result"):
                yield Unknown(
                    at, block.type, block.input is not None and "server" not in block.type
                )

    def _user(self, row: Row, texts: list[str], at: Place) -> Iterator[Event]:
        own = [text for text in texts if not text.lstrip().startswith(_HARNESS)]
        words = "\n".join(own).strip()
        if "<task-notification>" in "".join(text[:400] for text in texts):
            yield TurnEnd(at)
            yield from self._notified("\n".join(texts), at)
        elif any(map(_FROM_AN_AGENT.match, texts)):  # it may have run anything until now
            yield TurnEnd(at)
            yield Gap(at, MISSING_SUBAGENT)
        elif row.is_compact_summary:  # it repeats old claims, and proves none
            return
        elif feedback := _HOOK_FEEDBACK.match(words):
            yield TurnEnd(at)
            yield HookOutput(at, words[feedback.end() :].strip())
        elif words.startswith(("<bash-input>", "<bash-stdout>", "<bash-stderr>")):
            yield from self._users_command(words, at)
        elif words.startswith("[Request interrupted by user"):
            yield TurnEnd(at, interrupted=True)
        elif row.is_meta:
            return
        elif texts and not own:
            yield TurnEnd(at)
        else:
            yield Prompt(at, _as_typed(words))

    def _users_command(self, words: str, at: Place) -> Iterator[Event]:
        if (command := tools.tagged(words, "bash-input")) is not None:
            yield TurnEnd(at)
            self._typed = Call(at, f"typed {at.line}", Shell(command, self._cwd), actor=Actor.USER)
            yield self._typed
        streams = [tools.tagged(words, tag) for tag in ("bash-stdout", "bash-stderr")]
        if self._typed and streams != [None, None]:  # no exit status is recorded
            yield Reply(at, self._typed.id, Status.OK, "\n".join(filter(None, streams)))
            self._typed = None

    def _attachment(self, row: Row, at: Place) -> Iterator[Event]:
        # Most are long lists of tools and skills.
        raw = bytes(row.attachment)
        if not any(map(raw.__contains__, _TELLING_ATTACHMENTS)):
            return
        attachment = mapping(msgspec.json.decode(raw))
        if output := tools.hook_output(attachment):
            is_late = attachment["type"] == "async_hook_response"
            if str(attachment.get("hookEvent")).endswith("Stop") and not is_late:
                yield TurnEnd(at)
            yield HookOutput(at, output)
        elif attachment.get("type") == "queued_command":
            queued = joined(attachment.get("prompt"))
            yield from self._user(replace(row, is_meta=False), [queued], at)

    def _notified(self, source: str, at: Place) -> Iterator[Event]:
        return self._expand(self._calls.notified(source, at))

    def _expand(self, items: Iterable[Event | SubagentNotice]) -> Iterator[Event]:
        for item in items:
            if isinstance(item, SubagentNotice):
                yield from self.subagents.report(item)
            else:
                yield item


def _is_root(row: Row) -> bool:
    """As when files are joined. A resumed session gets a new id too, but keeps its links."""
    return not (row.parent_uuid or row.is_sidechain or row.is_compact_summary)


def _as_typed(words: str) -> str:
    """The client stores a slash command in tags."""
    name = tools.tagged(words, "command-name") if words.startswith("<command-") else None
    return f"{name} {tools.tagged(words, 'command-args') or ''}".strip() if name else words
