"""Keeps a reader and its fold between hook calls, so that each reads only what is new.

It is only a cache: whatever is wrong with it, the record is read from its start.
"""

import os
import pickle
import time
import zlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, Generic, TypeVar

import stepcheck
from stepcheck._util.folders import cache_folder
from stepcheck.audit.live.watch import Watch
from stepcheck.audit.rules import Rules
from stepcheck.hooks.state import SessionState, digest, private_folder, prune

_KEPT_DAYS = 7
_Reader = TypeVar("_Reader")
_Mark = TypeVar("_Mark")


class Bookmark(Generic[_Reader, _Mark]):
    """A reader and what it has found, stopped at some point of the record."""

    def __init__(self, reader: _Reader, watch: Watch, mark: _Mark) -> None:
        self.reader, self.watch = reader, watch
        self.mark = mark
        """How far the record has been read."""


class Follower:
    """Loads and saves the bookmark of one transcript."""

    def __init__(self, name: str, rules: Rules, state: SessionState, until: float) -> None:
        self.state = state
        self._rules, self._until = rules, until
        self._path = cache_folder() / "hooks" / digest(name)
        # What is stored is this very code's own objects, so no other release may open it.
        code = (stepcheck.__version__, Path(stepcheck.__file__).stat().st_mtime_ns)
        settings = (rules.checks, rules.ignored_paths, sorted(rules.switched_off), rules.require)
        self._stamp = digest(repr((name, code, settings))).encode()
        self._bookmark: Bookmark[Any, Any] = Bookmark(None, Watch(rules), None)
        self._saved: object = None

    @property
    def watch(self) -> Watch:
        return self._bookmark.watch

    @property
    def is_late(self) -> bool:
        return time.monotonic() > self._until

    def resume(
        self, fits: Callable[[_Mark], bool], new_reader: Callable[[], _Reader], start: _Mark
    ) -> Bookmark[_Reader, _Mark]:
        """The stored bookmark if its mark still fits the record, or else a new one."""
        stored = self._load()
        is_usable = stored is not None and fits(stored.mark)
        self._bookmark = (
            stored if stored and is_usable else Bookmark(new_reader(), self.watch, start)
        )
        self._saved = self._bookmark.mark
        return self._bookmark

    def save(self) -> None:
        """Stores the bookmark. Call it before feeding anything that the record lacks yet."""
        if self._bookmark.mark == self._saved:
            return
        self.watch.forget_old_entries()
        data = pickle.dumps(self._bookmark, pickle.HIGHEST_PROTOCOL)
        draft = self._path.with_name(f"{self._path.name}.{os.getpid()}")
        with suppress(OSError):
            prune(private_folder(self._path.parent), _KEPT_DAYS)
            with os.fdopen(
                os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600), "wb"
            ) as file:
                file.writelines((self._seal(data), data))
            draft.replace(self._path)
            return
        with suppress(OSError):  # on a full disk, each call would leave one more
            draft.unlink()

    def _seal(self, data: bytes) -> bytes:
        return self._stamp + b"%08x" % zlib.crc32(data)

    def _load(self) -> Bookmark[Any, Any] | None:
        try:
            with self._path.open("rb") as file:
                if not _is_the_users_alone(os.fstat(file.fileno())):
                    return None
                seal, data = file.read(len(self._seal(b""))), file.read()
            stored = pickle.loads(data) if seal == self._seal(data) else None
        except Exception:  # unpickling can raise anything
            return None
        return stored if isinstance(stored, Bookmark) else None


def _is_the_users_alone(status: os.stat_result) -> bool:
    """Whoever can write a pickle can run code."""
    if not hasattr(os, "getuid"):
        return True
    return status.st_uid == os.getuid() and not status.st_mode & 0o022
