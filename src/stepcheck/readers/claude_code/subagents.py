"""Brings subagents' calls into their parent's record, from nested rows or their own files."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec.structs import replace

from stepcheck.bounded import keep
from stepcheck.errors import InputError
from stepcheck.patterns import lazy
from stepcheck.readers.claude_code.calls import Report
from stepcheck.readers.claude_code.places import subagent_file
from stepcheck.readers.claude_code.rows import Row
from stepcheck.readers.fields import mapping, number, text
from stepcheck.readers.source import open_source
from stepcheck.record.events import Actor, Call, Event, Gap, Overheard, Place, Progress, Reply

if TYPE_CHECKING:
    from stepcheck.readers.claude_code.reader import Reader

_KEPT = 100
_MAX_DEPTH = 5
_USES = lazy(r"tool_uses(?:: |>)(\d{1,9})")
_STAMP = re.compile(rb'"timestamp": ?"([^"]{1,40})"')


class _Subagent:
    def __init__(self, reader: Reader) -> None:
        self.reader = reader
        self.calls = 0
        self.file: Path | None = None
        self.next_stamp = ""
        """When the first unread line of its file was written."""
        self.size_read = -1


class Subagents:
    def __init__(self, path: Path | None, new_reader: Callable[[], Reader]) -> None:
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
                if agent.next_stamp <= row.timestamp:
                    yield from _read_file(agent, at, row.timestamp)

    def report(self, report: Report) -> Iterator[Event]:
        agent = self._agent(report.call)
        if self.path and agent.file is None and self.depth < _MAX_DEPTH:
            agent.file = subagent_file(self.path, self.session, text(report.details, "agentId"))
        if agent.file is not None and not report.ended:
            keep(self._running, report.call, agent, _KEPT)
            return
        self._running.pop(report.call, None)
        yield from _read_file(agent, report.at, None)
        if _has_hidden_work(report, agent.calls):
            yield Gap(report.at, "a subagent's calls are not in the record")

    def _agent(self, call: str) -> _Subagent:
        if call not in self._by_call:
            reader = self._new_reader()
            own = reader.subagents
            own.path, own.session, own.depth = self.path, self.session, self.depth + 1
            keep(self._by_call, call, _Subagent(reader), _KEPT)
        return self._by_call[call]


def _has_hidden_work(report: Report, seen: int) -> bool:
    stats = mapping(report.details.get("toolStats"))
    if all(stats.get(key) == 0 for key in ("bashCount", "editFileCount", "otherToolCount")):
        return False
    counted = _USES.search(report.output[-500:])
    uses = int(counted[1]) if counted else number(report.details.get("totalToolUseCount"))
    return seen == 0 if uses is None else seen < uses


def _read_file(agent: _Subagent, at: Place, until: str | None) -> Iterator[Event]:
    file = agent.file
    if file is None:
        return

    def due(lines: Iterable[bytes]) -> Iterator[bytes]:
        for line in lines:
            stamps = _STAMP.findall(line) if until else None
            agent.next_stamp = stamps[-1].decode("ascii", "replace") if stamps else ""
            if until and (agent.next_stamp > until or not line.endswith(b"\n")):
                return
            yield line
        agent.size_read = size

    try:
        size = file.stat().st_size
        if size != agent.size_read:
            with open_source(file) as source:
                events = agent.reader.read(due(islice(source.lines(), agent.reader.line, None)))
                yield from _adopted(agent, events, lambda own: _within(at, file, own))
    except (InputError, OSError) as error:
        yield Gap(Place(at.line, str(file), agent.reader.line + 1), str(error), damage=True)


def _within(at: Place, file: Path, own: Place) -> Place:
    return Place(at.line, own.file or str(file), own.file_line or own.line)


def _adopted(
    agent: _Subagent, events: Iterable[Event], place: Callable[[Place], Place]
) -> Iterator[Event]:
    """Its calls count. Its words and its plan are its own affair."""
    for event in events:
        if isinstance(event, Call):
            agent.calls += 1
            actor = Actor.SUBAGENT if event.actor is Actor.AGENT else event.actor
            yield replace(event, at=place(event.at), actor=actor)
        elif isinstance(event, Reply | Progress | Gap | Overheard):
            yield replace(event, at=place(event.at))
