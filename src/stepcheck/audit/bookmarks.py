"""Reads a transcript on from where the last audit stopped, if it has only grown since."""

from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from stepcheck._util import sources
from stepcheck._util.inputs import MIB
from stepcheck._util.sources import Sources
from stepcheck.audit.cache import Cache, packed
from stepcheck.audit.readers.format import Format, LineStream, Recording
from stepcheck.audit.readers.transcript_file import TranscriptFile, record_lines
from stepcheck.audit.rules import Rules
from stepcheck.audit.sessions import Sessions

SHORTEST = MIB
"""A shorter file is read as soon as its place is stored. And how a file is split into lines is
told by its start, which in a longer one no longer changes."""


class Bookmark:
    """The place in one file: its reader and its fold, as they were after the last whole line."""

    def __init__(self, cache: Cache, key: object, path: str) -> None:
        self._cache, self._key, self._file = cache, ("bookmark", key), str(Path(path))
        self._place = b""

    def read_on(
        self, source: TranscriptFile, known: Format, path: str, rules: Rules
    ) -> Sessions | None:
        """The file's sessions, or nothing if it is not one that can be read a piece at a time."""
        if known.read or not known.line_reader or rules.timeline or not _is_long(source):
            return None
        stream = LineStream(known.line_reader(source.path), source)
        if stream.reader.has_rewinds():
            return None
        lines = record_lines(source)
        if source.document is not None:
            return None
        stored = self._cache.load(self._key, may_grow=self._file.__eq__)
        if stored and type(stored.value[0].reader) is type(stream.reader):
            stream, sessions = stored.value
            sources.depend_on(stored.sources)
            lines = islice(lines, stream.reader.line, None)
        else:
            sessions = Sessions(Recording(()), known, path, rules)
        unended: list[bytes] = []
        sessions.feed(stream.read(_whole(lines, unended)))
        self._place = packed((stream, sessions))
        sessions.feed(stream.read_rest(unended))
        sessions.finish()
        found: Sessions = sessions
        return found

    def save(self, read: Sources) -> None:
        self._cache.save_packed(self._key, self._place, read)


def _is_long(source: TranscriptFile) -> bool:
    """Nobody appends to a packed file."""
    return bool(source.path and not source.is_packed and source.path.stat().st_size >= SHORTEST)


def _whole(lines: Iterator[bytes], unended: list[bytes]) -> Iterator[bytes]:
    for line in lines:
        if line.endswith(b"\n"):
            yield line
        else:
            unended.append(line)
