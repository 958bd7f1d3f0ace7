"""Exports a ledger, verifying it on the way: what is exported can be imported."""

from collections.abc import Iterator
from itertools import tee

import msgspec

from stepcheck.ledger import chain
from stepcheck.ledger.model import DamagedError, Head, Ledger
from stepcheck.ledger.transfer.format import (
    Asked,
    Evidence,
    Happened,
    Opened,
    Record,
    Totals,
    carrying,
    written,
)
from stepcheck.ledger.transfer.snapshot import snapshot_of
from stepcheck.ledger.verifying import cited


def exported(ledger: Ledger, totals: Totals) -> Iterator[bytes]:
    """Its lines. `totals` grows as they are taken."""
    return written(_records(ledger, totals))


def _records(ledger: Ledger, totals: Totals) -> Iterator[Record]:
    for name in ledger.strays():
        raise chain.BrokenChainError(name, "it has events that belong to no head")
    with snapshot_of(ledger) as snapshot:
        for digest in snapshot.evidence():
            content = ledger.evidence(digest)
            if content is None or chain.content_hash(content) != digest:
                raise DamagedError(f"evidence {digest}", "it was altered")
            totals.evidence += 1
            yield from carrying(Evidence, digest, content)
        for place, (stream, questions) in enumerate(snapshot.streams(), 1):
            totals.streams += 1
            totals.questions += len(questions)
            totals.events += stream.head.length
            yield Opened(msgspec.structs.replace(stream, number=place))
            yield from map(Asked, questions)
            entries, copies = tee(ledger.entries(stream.id))
            for event, _ in chain.verified(stream.id, entries, Head(), stream.head):
                for digest in cited(msgspec.json.decode(event.payload)):
                    if not snapshot.has_evidence(digest):
                        raise chain.BrokenChainError(stream.id, f"evidence {digest} is missing")
                entry = next(copies)
                yield from carrying(Happened, entry.hash, entry.body)
