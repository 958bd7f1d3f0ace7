"""What a reader tells the rest of stepcheck about its format."""

from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

from msgspec import Struct

from stepcheck.audit.events import (
    AgentMessage,
    Call,
    Edit,
    Event,
    Missing,
    Prompt,
    Session,
    TurnEnd,
)
from stepcheck.audit.readers.jsonl import LineReader
from stepcheck.audit.readers.transcript_file import TranscriptFile, record_lines


class Recording(Struct, frozen=True):
    """One transcript. A file may hold several."""

    events: Iterable[Event]
    name: str | None = None
    """Tells it from the others in its file."""
    agent: str | None = None
    """The client that made it, where the format serves many."""
    missing: frozenset[Missing] = frozenset()
    """What this one cannot show, beyond what its format cannot."""


class Format(Struct, frozen=True, kw_only=True):
    """One transcript format: how to recognise it, read it and find its files."""

    name: str
    read: Callable[[TranscriptFile], Iterable[Recording]] | None = None
    line_reader: Callable[[Path | None], LineReader[Any]] | None = None
    """In place of `read`, for a format of one record a line. It is given the file's path."""
    recognises: Callable[[Any], bool] = lambda value: False
    """Whether a JSON value shows the file to be of this format: all of it, or an early line."""
    magic: bytes = b""
    """How the file opens, if it is not text."""
    title: str = ""
    """What people call it."""
    agent: str = ""
    """The client that writes it, if that is not its name."""
    newest_tried: str = ""
    """The newest version of that client which was run, and whose transcripts were read."""
    missing: frozenset[Missing] = frozenset()
    has_lines: bool = True
    """False if `Place.line` is, or may be, a position in a list instead."""
    discover: Callable[[Path | None], Iterable[Path]] = lambda project: ()
    """The client's transcripts of one project, or of all."""
    found_in: str = ""
    """Where `discover` looks, for the manual."""
    is_part: Callable[[Path], bool] = lambda path: False
    """Whether the file is read along with another one in its folder, as a subagent's is."""
    pieces: Callable[[Path], list[Path]] = lambda folder: []
    """If the folder is one transcript with a file for each record: those files, in order."""

    def recordings(self, source: TranscriptFile) -> Iterator[Recording]:
        if self.read is not None:
            yield from self.read(source)
        elif self.line_reader is not None:
            stream = LineStream(self.line_reader(source.path), source)
            yield Recording(stream.read_all(record_lines(source)))


class LineStream:
    """A line reader's events, in which a printed stream that may have been resumed is marked so.

    A resumed session prints only its new turn. So one is taken as continued if the agent reports
    before it has edited anything: an edit outdates all earlier checks. It holds only data.
    """

    def __init__(self, reader: LineReader[Any], source: TranscriptFile) -> None:
        self.reader = reader
        self._may_be_resumed = reader.is_printed and not source.is_from_start
        self._has_spoken = self._has_edited = False

    def read(self, lines: Iterable[bytes]) -> Iterator[Event]:
        return self._marked(self.reader.read(lines), is_last=False)

    def read_rest(self, lines: Iterable[bytes]) -> Iterator[Event]:
        return self._marked(self.reader.read_rest(lines), is_last=True)

    def read_all(self, lines: Iterable[bytes]) -> Iterator[Event]:
        return self._marked(self.reader.read_all(lines), is_last=True)

    def _marked(self, events: Iterator[Event], *, is_last: bool) -> Iterator[Event]:
        return self._marking(events, is_last=is_last) if self._may_be_resumed else events

    def _marking(self, events: Iterable[Event], *, is_last: bool) -> Iterator[Event]:
        for event in events:
            is_fresh = isinstance(event, Session) and event.fresh
            if isinstance(event, AgentMessage):
                self._has_spoken = True
            elif isinstance(event, Call):
                self._has_edited |= isinstance(event.action, Edit)
            elif is_fresh or isinstance(event, Prompt | TurnEnd):
                yield from self._end_turn()
                self._has_edited &= not is_fresh
            yield event
        yield from self._end_turn() if is_last else ()

    def _end_turn(self) -> Iterator[Event]:
        if self._has_spoken and not (self._has_edited or self.reader.shows_start):
            yield Session(continued=True)
        self._has_spoken = False
