"""Writes small ledgers."""

from stepcheck.ledger.chain import sealed
from stepcheck.ledger.model import Change, Head, Listing


def change(stream, head, payloads=({},), kind="run", status=None, at_ms=1, **more):
    if status or not head.length:
        more.setdefault("listing", Listing(status=status or "running", title=stream))
    entries = sealed(stream, head, [(at_ms, "", payload) for payload in payloads])
    return Change(stream=stream, kind=kind, entries=entries, at_ms=at_ms, **more)


def add(ledger, stream, payloads=({},), **more):
    """Appends to the stream, or makes it, and gives the entries."""
    found = ledger.stream(stream)
    made = change(stream, found.head if found else Head(), payloads, **more)
    ledger.append(made)
    return made.entries
