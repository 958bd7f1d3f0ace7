"""What every store does alike with its rows of heads and questions."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import msgspec

from stepcheck.ledger.model import DamagedError, Ledger, Listing, Question, Stream

PAGE_ROWS, PAGE_BYTES = 512, 1 << 20
"""As much as is read, or sent, at a time."""
STREAM_COLUMNS = "number, id, kind, length, hash, created_ms, updated_ms, status, title, summary"
QUESTION_COLUMNS = "id, stream, text, asked_ms, details, is_open"
RESERVED = "reserved/"
"""An id is reserved while `counters` has a row for this and the id."""
_MOST_ROWS = 2**63 - 1
_UNREADABLE = (msgspec.DecodeError, TypeError, UnicodeError, RecursionError)


def stream_from(row: Sequence[Any]) -> Stream:
    number, id, kind, length, digest, created_ms, updated_ms, status, title, summary = row
    try:
        fields = {
            "id": id,
            "kind": kind,
            "number": number,
            "head": {"length": length, "hash": digest},
            "listing": {"status": status, "title": title, "summary": msgspec.json.decode(summary)},
            "created_ms": created_ms,
            "updated_ms": updated_ms,
        }
        return msgspec.convert(fields, Stream)
    except _UNREADABLE as error:
        raise DamagedError(f"the record of `{id}`", f"its head was altered ({error})") from None


def question_from(row: Sequence[Any]) -> Question:
    id, stream, text, asked_ms, details, is_open = row
    try:
        fields = {"id": id, "stream": stream, "text": text, "asked_ms": asked_ms}
        fields |= {"details": msgspec.json.decode(details), "is_open": bool(is_open)}
        return msgspec.convert(fields, Question)
    except _UNREADABLE as error:
        raise DamagedError(f"question `{id}`", f"it was altered ({error})") from None


def question_faults(ledger: Ledger, ids: Iterable[str]) -> Iterator[str]:
    for question in ids:
        try:
            if ledger.question(question) is None:
                yield f"question `{question}` cannot be found by its id"
        except DamagedError as error:
            yield error.message


def listing_columns(listing: Listing) -> list[str]:
    return [listing.status, listing.title, json_column(listing.summary)]


def json_column(value: object) -> str:
    return msgspec.json.encode(value).decode()


def row_limit(limit: int | None) -> int:
    return _MOST_ROWS if limit is None else min(limit, _MOST_ROWS)
