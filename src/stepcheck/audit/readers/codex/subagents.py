"""Brings subagents' calls into their parent's record, from rollouts of their own."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from pathlib import Path

from stepcheck.audit.events import Event, Gap, Place
from stepcheck.audit.readers.codex.places import rollout_of
from stepcheck.audit.readers.fields import Json
from stepcheck.audit.readers.following import Followed, within
from stepcheck.audit.readers.jsonl import LineReader
from stepcheck.audit.readers.voices import MISSING_SUBAGENT, subagent_work

_NewReader = Callable[["Subagents"], LineReader[Json]]
_MOST_FOLLOWED = 100
_DEEPEST = 5


class Subagents:
    def __init__(self, path: Path | None, ancestors: tuple[Path, ...] = ()) -> None:
        self.spawned = 0
        self._path, self._ancestors = path, ancestors
        self._followed: dict[str, Followed] = {}
        self._sought: dict[str, None] = {}

    def expect(self, thread: str) -> None:
        if thread and thread not in self._followed and len(self._sought) < _MOST_FOLLOWED:
            self._sought[thread] = None

    def catch_up(self, new_reader: _NewReader, at: Place, until: str) -> Iterator[Event]:
        """What they had done by the time of one of the parent's rows."""
        for thread in list(self._sought):
            self._follow(thread, new_reader)
        for followed in self._followed.values():
            file = followed.file
            yield from subagent_work(followed.read(until), file.name, within(at, file))

    def unseen(self, at: Place) -> Iterator[Event]:
        """For a moment at which the parent hears from them."""
        if self.spawned > len(self._followed):
            yield Gap(at, MISSING_SUBAGENT)

    def _follow(self, thread: str, new_reader: _NewReader) -> None:
        del self._sought[thread]
        file = rollout_of(thread, self._path) if self._path else None
        has_room = len(self._followed) < _MOST_FOLLOWED and len(self._ancestors) < _DEEPEST
        if self._path and file and file not in self._ancestors and has_room:
            own = Subagents(file, (*self._ancestors, self._path))
            self._followed[thread] = Followed(file, new_reader(own))
