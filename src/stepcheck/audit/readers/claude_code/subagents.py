"""Brings subagents' calls into their parent's record, from nested rows or their own files."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from msgspec.structs import replace

from stepcheck._util.bounded import keep
from stepcheck._util.patterns import lazy
from stepcheck.audit.events import Actor, Call, Event, Gap, HookOutput, Place, Progress, Reply
from stepcheck.audit.readers.claude_code.calls import Report
from stepcheck.audit.readers.claude_code.places import subagent_file
from stepcheck.audit.readers.claude_code.rows import Row
from stepcheck.audit.readers.fields import mapping, number, text
from stepcheck.audit.readers.following import Followed, within
from stepcheck.audit.readers.jsonl import LineReader
from stepcheck.audit.readers.voices import MISSING_SUBAGENT

_KEPT = 100
_MAX_DEPTH = 5
_USES = lazy(r"tool_uses(?:: |>)(\d{1,9})")


class _Subagent:
    def __init__(self, reader: LineReader[Row]) -> None:
        self.reader = reader
        self.calls = 0
        self.file: Followed | None = None


class Subagents:
    def __init__(
        self, path: Path | None, new_reader: Callable[[None, Subagents], LineReader[Row]]
    ) -> None:
        self.path = path
        self.session = ""
        self.depth = 0
        self._new_reader = new_reader
        self._by_call: dict[str, _Subagent] = {}
        self._running: dict[str, _Subagent] = {}

    def nested(self, row: Row, call: str, at: Place) -> Iterator[Event]:
        agent = self._agent(call)
        if agent.file is None:
            yield from _adopted(agent, agent.reader.read_row(row, at), lambda _: at)

    def catch_up(self, row: Row, at: Place) -> Iterator[Event]:
        """What subagents in the background had done by the time of this row."""
        self.session = row.session_id or self.session
        if self._running and isinstance(row.timestamp, str):
            for agent in self._running.values():
                yield from _read_file(agent, at, row.timestamp)

    def report(self, report: Report) -> Iterator[Event]:
        agent = self._agent(report.call)
        if self.path and agent.file is None and self.depth < _MAX_DEPTH:
            file = subagent_file(self.path, self.session, text(report.details, "agentId"))
            agent.file = Followed(file, agent.reader, stamped_last=True) if file else None
        if agent.file is not None and not report.ended:
            keep(self._running, report.call, agent, _KEPT)
            return
        self._running.pop(report.call, None)
        yield from _read_file(agent, report.at, "")
        if _has_hidden_work(report, agent.calls):
            yield Gap(report.at, MISSING_SUBAGENT)

    def _agent(self, call: str) -> _Subagent:
        if call not in self._by_call:
            own = Subagents(self.path, self._new_reader)
            own.session, own.depth = self.session, self.depth + 1
            keep(self._by_call, call, _Subagent(self._new_reader(None, own)), _KEPT)
        return self._by_call[call]


def _has_hidden_work(report: Report, seen: int) -> bool:
    stats = mapping(report.details.get("toolStats"))
    if all(stats.get(key) == 0 for key in ("bashCount", "editFileCount", "otherToolCount")):
        return False
    counted = _USES.search(report.output[-500:])
    uses = int(counted[1]) if counted else number(report.details.get("totalToolUseCount"))
    return seen == 0 if uses is None else seen < uses


def _read_file(agent: _Subagent, at: Place, until: str) -> Iterator[Event]:
    if followed := agent.file:
        yield from _adopted(agent, followed.read(until), within(at, followed.file))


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
