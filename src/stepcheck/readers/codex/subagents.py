"""Brings subagents' calls into their parent's record, from rollouts of their own."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

from stepcheck.errors import InputError
from stepcheck.readers.codex.places import rollout_of
from stepcheck.readers.source import open_source
from stepcheck.readers.voices import MISSING_SUBAGENT, subagent_work
from stepcheck.record.events import Event, Gap, Place

if TYPE_CHECKING:
    from stepcheck.readers.codex.reader import Reader

_MOST_FOLLOWED = 100
_DEEPEST = 5
_STAMP = rb'"timestamp": ?"([^"]{1,40})"'


class _Followed:
    def __init__(self, file: Path, reader: Reader) -> None:
        self._file, self._reader = file, reader
        self._next_stamp = ""  # when its first unread line was written
        self._size_read = -1

    def read(self, at: Place, until: str) -> Iterator[Event]:
        if until and self._next_stamp > until:
            return
        try:
            if (size := self._file.stat().st_size) != self._size_read:
                with open_source(self._file) as source:
                    lines = self._due(islice(source.lines(), self._reader.line, None), until, size)
                    events = self._reader.read(lines)
                    yield from subagent_work(events, self._file.name, partial(self._within, at))
        except (InputError, OSError) as error:
            self._next_stamp = "never"  # sorts after every date
            yield Gap(self._within(at, Place(self._reader.line + 1)), str(error), damage=True)

    def _due(self, lines: Iterable[bytes], until: str, size: int) -> Iterator[bytes]:
        for line in lines:
            stamp = re.search(_STAMP, line[:200])
            self._next_stamp = stamp[1].decode("ascii", "replace") if stamp else ""
            if (until and self._next_stamp > until) or not line.endswith((b"\n", b"}")):
                return
            yield line
        self._size_read = size

    def _within(self, at: Place, own: Place) -> Place:
        return Place(at.line, own.file or str(self._file), own.file_line or own.line)


class Subagents:
    def __init__(self, path: Path | None, ancestors: tuple[Path, ...] = ()) -> None:
        self.spawned = 0
        self._path, self._ancestors = path, ancestors
        self._followed: dict[str, _Followed] = {}
        self._sought: dict[str, None] = {}

    def expect(self, thread: str) -> None:
        if thread and thread not in self._followed and len(self._sought) < _MOST_FOLLOWED:
            self._sought[thread] = None

    def catch_up(self, parent: Reader, at: Place, until: str) -> Iterator[Event]:
        """What they had done by the time of one of the parent's rows."""
        for thread in list(self._sought):
            self._follow(thread, parent)
        for followed in self._followed.values():
            yield from followed.read(at, until)

    def unseen(self, at: Place) -> Iterator[Event]:
        """For a moment at which the parent hears from them."""
        if self.spawned > len(self._followed):
            yield Gap(at, MISSING_SUBAGENT)

    def _follow(self, thread: str, parent: Reader) -> None:
        del self._sought[thread]
        file = rollout_of(thread, self._path) if self._path else None
        has_room = len(self._followed) < _MOST_FOLLOWED and len(self._ancestors) < _DEEPEST
        if self._path and file and file not in self._ancestors and has_room:
            own = Subagents(file, (*self._ancestors, self._path))
            self._followed[thread] = _Followed(file, parent.for_subagent(own))
