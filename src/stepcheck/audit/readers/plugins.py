"""Readers from other packages. They give chat messages, so the record's own types stay private."""

from collections.abc import Callable, Iterable, Iterator
from functools import cache, partial
from pathlib import Path
from typing import Any

from msgspec import Struct

from stepcheck._util import sources
from stepcheck.audit.events import Event, Gap, Missing, Place
from stepcheck.audit.readers.format import Format, Recording
from stepcheck.audit.readers.transcript_file import TranscriptFile, documents
from stepcheck.errors import InputError

ENTRY_POINTS = "stepcheck.readers"


class Reader(Struct, frozen=True, kw_only=True):
    """A transcript format, to be named by a `stepcheck.readers` entry point."""

    name: str
    recognises: Callable[[Any], bool]
    """Whether a JSON value (the whole file, or one of its first lines) is of this format."""
    read: Callable[[Iterator[Any]], Iterable[Any]]
    """Turns the file's JSON values into OpenAI, Anthropic or LangChain messages."""
    cannot_show: tuple[str, ...] = ()
    discover: Callable[[Path | None], Iterable[Path]] = lambda project: ()
    """The transcripts of one project, or of all."""


@cache
def plug_ins() -> list[Format]:
    from importlib.metadata import entry_points

    found = []
    for entry in sorted(entry_points(group=ENTRY_POINTS), key=lambda entry: entry.name):
        try:
            found.append(_format(entry.load()))
        except Exception as error:  # somebody else's code
            help = f"mend or uninstall the package that provides {entry.value}"
            raise InputError(f"the reader `{entry.name}` cannot be loaded: {error}", help) from None
    return found


def _format(reader: object) -> Format:
    if not isinstance(reader, Reader):
        raise TypeError("it is not a `stepcheck.Reader`")
    return Format(
        name=reader.name,
        recognises=partial(_recognises, reader),
        read=lambda source: [Recording(_events(reader, source))],
        missing=frozenset(map(Missing, reader.cannot_show)),
        discover=reader.discover,
    )


def _recognises(reader: Reader, value: Any) -> bool:
    sources.will_read(None)  # what a plug-in depends on is not known, and its code may be edited
    try:
        return bool(reader.recognises(value))
    except (AttributeError, LookupError, TypeError):  # it was written with its own files in mind
        return False


def _events(reader: Reader, source: TranscriptFile) -> Iterator[Event]:
    from stepcheck.audit.readers.messages import Conversation

    conversation, line = Conversation(), 1
    gaps: list[Gap] = []

    def values() -> Iterator[Any]:
        nonlocal line
        for item in documents(source):
            if isinstance(item, Gap):
                gaps.append(item)
            else:
                line = item[0]
                yield item[1]

    for message in reader.read(values()):
        yield from gaps
        gaps.clear()
        yield from conversation.feed(message, Place(line) if line > 1 else None)
    yield from gaps
    yield from conversation.finish()
