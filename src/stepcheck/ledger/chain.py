"""Writes and reads events and evidence with their hashes, so that any alteration shows.

Each event holds the hash of the one before it, and evidence is kept under its own hash.
"""

from collections.abc import Callable, Iterable, Iterator
from hashlib import sha256
from typing import Any, TypeVar

import msgspec
from msgspec import Raw, Struct

from stepcheck._util.canonical_json import canon_bytes
from stepcheck.ledger.model import (
    RESTORE,
    Attachment,
    DamagedError,
    Entry,
    Head,
    Ledger,
    LedgerError,
    TooNewError,
)

_TAG = b"stepcheck/1/event\n"


class Event(Struct, frozen=True, rename="camel"):
    """A decoded entry, whose payload is still JSON."""

    run_id: str
    seq: int
    at_ms: int
    run_path: str
    prev_hash: str | None
    payload: Raw


class BrokenChainError(DamagedError):
    def __init__(self, stream: str, cause: str) -> None:
        super().__init__(f"the record of `{stream}`", cause)


_decode = msgspec.json.Decoder(Event).decode


def content_hash(content: bytes) -> str:
    return "sha256:" + sha256(content).hexdigest()


def sealed(stream: str, head: Head, drafts: Iterable[tuple[int, str, Any]]) -> list[Entry]:
    """Chains new events onto `head`, as entries to store.

    A draft is a time, a path and a payload.
    """
    entries = []
    seq, last = head.length, head.hash
    for at_ms, path, payload in drafts:
        seq += 1
        event = {"runId": stream, "seq": seq, "atMs": at_ms, "runPath": path}
        body = canon_bytes(event | {"prevHash": last, "payload": payload})
        last = content_hash(_TAG + body)
        entries.append(Entry(seq, body, last))
    return entries


def unsealed(entry: Entry) -> Event | None:
    """Decodes an entry, or gives None if it was altered."""
    try:
        return _decode(entry.body) if content_hash(_TAG + entry.body) == entry.hash else None
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
        return None


def verified(
    stream: str, entries: Iterable[Entry], start: Head, end: Head
) -> Iterator[tuple[Event, Head]]:
    """The events after `start`, up to the stored head `end`, each with the head that it makes."""
    head = start
    for entry in entries:
        if head.length >= end.length:
            break  # written since the head was read
        number = head.length + 1
        if entry.seq != number:
            raise BrokenChainError(stream, f"event {number} is missing")
        event = unsealed(entry)
        if event is None:
            raise BrokenChainError(stream, f"event {number} was altered")
        if (event.run_id, event.seq, event.prev_hash) != (stream, number, head.hash):
            raise BrokenChainError(stream, f"event {number} does not follow from the one before")
        head = Head(number, entry.hash)
        yield event, head
    if head.length < end.length:
        raise BrokenChainError(stream, f"it is cut off after event {head.length} of {end.length}")
    if head != end:
        raise BrokenChainError(stream, "its last event is not the one that its head names")


T = TypeVar("T")


def read_events(
    ledger: Ledger, kind: str, name: str, after: Head, decode: Callable[[msgspec.Raw], T]
) -> Iterator[tuple[Event, T, Head]]:
    """Reads one stream's events, verified against the chain and decoded.

    Each with its payload, and the head that it makes. A stream of another kind has none.
    """
    if (stream := ledger.stream(name)) is None or stream.kind != kind:
        return
    for event, head in verified(name, ledger.entries(name, after.length), after, stream.head):
        try:
            payload = decode(event.payload)
        except msgspec.ValidationError as error:
            message = f"event {event.seq} of {kind} `{name}` cannot be read: {error}"
            raise TooNewError(message, "a newer stepcheck wrote it; upgrade this one") from None
        yield event, payload, head


def attach(ledger: Ledger, name: str, content: bytes, media_type: str) -> Attachment:
    """Stores evidence, and gives the reference that an event holds."""
    return Attachment(name, ledger.keep(content), len(content), media_type)


def fetch(ledger: Ledger, digest: str) -> bytes:
    """Reads evidence, checked against its hash."""
    content = ledger.evidence(digest)
    if content is None or content_hash(content) != digest:
        message = f"the evidence {digest} {'is missing' if content is None else 'was altered'}"
        raise LedgerError(message, RESTORE)
    return content
