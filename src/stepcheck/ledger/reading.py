"""Reads one stream's events, verified against the chain and decoded."""

from collections.abc import Callable, Iterator
from typing import TypeVar

import msgspec

from stepcheck.ledger import chain
from stepcheck.ledger.model import Head, Ledger, TooNewError

T = TypeVar("T")


def read_events(
    ledger: Ledger, kind: str, name: str, after: Head, decode: Callable[[msgspec.Raw], T]
) -> Iterator[tuple[chain.Event, T, Head]]:
    """Each with its payload, and the head that it makes. A stream of another kind has none."""
    if (stream := ledger.stream(name)) is None or stream.kind != kind:
        return
    for event, head in chain.verified(name, ledger.entries(name, after.length), after, stream.head):
        try:
            payload = decode(event.payload)
        except msgspec.ValidationError as error:
            message = f"event {event.seq} of {kind} `{name}` cannot be read: {error}"
            raise TooNewError(message, "a newer stepcheck wrote it; upgrade this one") from None
        yield event, payload, head
