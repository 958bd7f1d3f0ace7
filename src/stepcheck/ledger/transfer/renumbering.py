"""Copies an export's records, with new ids in place of those that the ledger has for others."""

from collections.abc import Iterator
from typing import Any

import msgspec
from msgspec.structs import replace

from stepcheck.ledger import chain
from stepcheck.ledger.model import Entry, Head, Ledger, Question, Stream

# The fields that name a run, an item or a question, at the top of a payload or of an index's row.
_NAMING_FIELDS = ("id", "run", "item", "after", "question", "questions", "requestId")
_LONGEST_STEM = 50

NewIds = dict[str, str]
"""By the old id."""


def new_id(source: Ledger, stream: str, old: str) -> str:
    """As in `r7-3fa2c1`, for a stream or its question. Every import of it gives the same."""
    first = next(source.entries(stream))
    return f"{old[:_LONGEST_STEM]}-{first.hash.removeprefix('sha256:')[:6]}"


def renumbered(
    source: Ledger, stream: Stream, questions: list[Question], ids: NewIds
) -> tuple[Stream, Iterator[Entry], list[Question]]:
    """The stream, its events and its questions. Its head has the right length, but no hash."""
    name = ids.get(stream.id, stream.id)
    listing = replace(stream.listing, summary=_renamed(stream.listing.summary, ids))
    asked = [
        replace(one, id=ids.get(one.id, one.id), stream=name, details=_renamed(one.details, ids))
        for one in questions
    ]
    moved = replace(stream, id=name, listing=listing, head=Head(stream.head.length))
    return moved, _entries(source, stream, name, ids), asked


def _entries(source: Ledger, stream: Stream, name: str, ids: NewIds) -> Iterator[Entry]:
    head = Head()
    for event, _ in chain.verified(stream.id, source.entries(stream.id), Head(), stream.head):
        payload = _renamed(msgspec.json.decode(event.payload), ids)
        if event.seq == 1 and name != stream.id:
            payload = {"firstId": stream.id} | payload
        [entry] = chain.sealed(name, head, [(event.at_ms, event.run_path, payload)])
        head = Head(entry.seq, entry.hash)
        yield entry


def _renamed(fields: dict[str, Any], ids: NewIds) -> dict[str, Any]:
    def one(value: object) -> object:
        if isinstance(value, list):
            return list(map(one, value))
        return ids.get(value, value) if isinstance(value, str) else value

    return fields | {key: one(fields[key]) for key in _NAMING_FIELDS if key in fields}
