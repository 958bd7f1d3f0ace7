"""Keeps a reader and its fold in the cache, so that each hook call reads only what is new."""

import time
from collections.abc import Callable
from typing import Any, Generic, TypeVar

from stepcheck._util import sources
from stepcheck._util.sources import Sources
from stepcheck.audit.cache import Cache
from stepcheck.audit.live.watch import Watch
from stepcheck.audit.rules import Rules
from stepcheck.hooks.state import SessionState

_Reader = TypeVar("_Reader")
_Mark = TypeVar("_Mark")


class Progress(Generic[_Reader, _Mark]):
    """A reader and what it has found, stopped at some point of the record."""

    def __init__(self, reader: _Reader, watch: Watch, mark: _Mark) -> None:
        self.reader, self.watch = reader, watch
        self.mark = mark
        """How far the record has been read."""


class Follower:
    """Loads and saves the progress in one transcript."""

    def __init__(
        self, name: str, rules: Rules, state: SessionState, until: float, read: Sources
    ) -> None:
        """`read` is being told of the files beside the record that its reader opens."""
        self.state, self.read = state, read
        self._until, self._cache, self._key = until, Cache(), ("hook", name, rules.key)
        self._progress: Progress[Any, Any] = Progress(None, Watch(rules), None)
        self._saved: object = None

    @property
    def watch(self) -> Watch:
        return self._progress.watch

    @property
    def is_late(self) -> bool:
        return time.monotonic() > self._until

    def resume(
        self, fits: Callable[[_Mark], bool], new_reader: Callable[[], _Reader], start: _Mark
    ) -> Progress[_Reader, _Mark]:
        """The stored progress if its mark still fits the record, or else a new start."""
        stored = self._cache.load(self._key, may_grow=lambda path: True)
        if stored and fits(stored.value.mark):
            self._progress = stored.value
            sources.depend_on(stored.sources)
        else:
            self._progress = Progress(new_reader(), self.watch, start)
        self._saved = self._progress.mark
        return self._progress

    def save(self) -> None:
        """Stores the progress. Call it before feeding anything that the record lacks yet."""
        if self._progress.mark != self._saved and self.read.seal():
            self.watch.forget_old_entries()
            self._cache.save(self._key, self._progress, self.read)
