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
            reader = self.line_reader(source.path)
            events = reader.read_all(record_lines(source))
            may_be_resumed = reader.is_printed and not source.is_from_start
            yield Recording(_perhaps_resumed(events, reader) if may_be_resumed else events)


def _perhaps_resumed(events: Iterable[Event], reader: LineReader[Any]) -> Iterator[Event]:
    """Marks a stream as continued if the agent reports before it has edited anything.

    A resumed session prints only its new turn. An edit in that turn outdates all earlier checks.
    """
    has_spoken = has_edited = False
    for event in events:
        is_fresh = isinstance(event, Session) and event.fresh
        if isinstance(event, AgentMessage):
            has_spoken = True
        elif isinstance(event, Call):
            has_edited |= isinstance(event.action, Edit)
        elif is_fresh or isinstance(event, Prompt | TurnEnd):
            if has_spoken and not (has_edited or reader.shows_start):
                yield Session(continued=True)
            has_spoken, has_edited = False, has_edited and not is_fresh
        yield event
    if has_spoken and not (has_edited or reader.shows_start):
        yield Session(continued=True)
