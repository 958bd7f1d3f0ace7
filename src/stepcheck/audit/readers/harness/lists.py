"""Finds the transcripts in a file: one document, a list of them, one a line, or a record a line."""

from collections.abc import Callable, Iterable, Iterator
from itertools import chain, islice
from typing import Any

from msgspec.structs import replace

from stepcheck.audit.events import Gap, Place
from stepcheck.audit.readers.fields import Json, mapping, text
from stepcheck.audit.readers.format import Recording
from stepcheck.audit.readers.transcript_file import TranscriptFile, documents

Records = Iterable[tuple[Place, Any] | Gap]
RecordsOf = Callable[[Any], list[Any] | None]
"""The records in a value that is a whole transcript; None for any other value."""

_FIRST = 200


def wholes_in(value: Any, records_of: RecordsOf) -> list[Any]:
    if records_of(value) is not None:
        return [value]
    items = value if isinstance(value, list) else []
    return [item for item in items if records_of(item) is not None]


def recordings(
    source: TranscriptFile, records_of: RecordsOf, read: Callable[[Json, Records], Recording]
) -> Iterator[Recording]:
    """`read` is given what surrounds a transcript's records, and the records."""

    def recordings_in(value: Any) -> Iterator[tuple[Json, Recording]]:
        for whole in wholes_in(value, records_of):
            placed = ((Place(n), record) for n, record in enumerate(records_of(whole) or (), 1))
            yield mapping(whole), read(mapping(whole), placed)

    items = documents(source)
    opening = []
    for item in islice(items, _FIRST):
        opening.append(item)
        if not isinstance(item, Gap) and wholes_in(item[1], records_of):
            yield from each_recording(chain(opening, items), recordings_in)
            return
    lines = chain(opening, items)
    yield read({}, (one if isinstance(one, Gap) else (Place(one[0]), one[1]) for one in lines))


def each_recording(
    items: Iterable[tuple[int, Any] | Gap],
    recordings_in: Callable[[Any], Iterable[tuple[Json, Recording]]],
) -> Iterator[Recording]:
    """The transcripts in a file's documents, each with a name if there are several."""
    held: Recording | None = None  # until it is known whether it needs a name
    lost: list[Gap] = []
    count = 0
    for item in items:
        if isinstance(item, Gap):
            lost.append(item)
            continue
        for whole, recording in recordings_in(item[1]):
            if held is not None:
                yield held
            count += 1
            name = text(whole, "instance_id", "session_id", "thread_id", "id")
            held = replace(recording, name=name or f"#{count}")
    if held is not None:
        # A damaged line was another transcript: it earns a warning, after all is judged.
        yield replace(held, events=chain(held.events, lost), name=held.name if count > 1 else None)
