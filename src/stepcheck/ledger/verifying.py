"""Finds all the damage in a ledger. Unlike `chain.verified`, it goes on after the first."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import lru_cache
from typing import Any

import msgspec
from msgspec import Struct

from stepcheck.errors import InputError
from stepcheck.ledger.chain import Event, content_hash, unsealed
from stepcheck.ledger.index_check import IndexCheck, Replay
from stepcheck.ledger.model import DamagedError, Head, Ledger

# What lies below these keys is users' data, which may look like a citation and be none.
_USERS_DATA = frozenset(
    "output outputs resolvedInputs argsSnapshot paramsSnapshot presents response".split()
)


class Damage(Struct, frozen=True):
    message: str
    stream: str | None = None
    event: int | None = None
    evidence: str | None = None


class Verification:
    """Of the named streams and the evidence that they cite, or with none named, of everything."""

    def __init__(
        self, ledger: Ledger, named: Sequence[str] = (), replay: Replay | None = None
    ) -> None:
        """With `replay`, the index is checked too."""
        self._index = IndexCheck(ledger, replay) if replay else None
        self._ledger, self._named = ledger, list(dict.fromkeys(named))
        self._evidence_fault = lru_cache(4096)(self._examine)
        self.streams = self.events = 0
        self.heads: dict[str, Head] = {}
        """Of the named streams that are sound."""

    def damage(self) -> Iterator[Damage]:
        self._refuse_unknown()
        parts = [self._streams(), self._strays(), map(Damage, self._ledger.store_faults())]
        for part in parts if self._named else [*parts, self._orphans(), self._all_evidence()]:
            try:
                yield from part
            except DamagedError as error:
                yield Damage(f"part of the ledger cannot be read: {error.cause}")

    def _refuse_unknown(self) -> None:
        for name in self._named:
            with suppress(DamagedError):  # it is met again, and reported
                if self._ledger.stream(name) is None and name not in self._ledger.strays():
                    message = f"there is no run or item `{name}` in {self._ledger.name}"
                    raise InputError(message, "`stepcheck runs` lists the runs; check --ledger too")

    def _streams(self) -> Iterator[Damage]:
        for name in self._named or self._ledger.stream_ids():
            self.streams += 1
            try:
                for damage in self._chain_then_index(name):
                    self.heads.pop(name, None)
                    yield damage
            except DamagedError as error:
                self.heads.pop(name, None)
                yield Damage(f"its record cannot be read: {error.cause}", name)

    def _chain_then_index(self, name: str) -> Iterator[Damage]:
        is_sound = True
        for damage in self._chain(name):
            is_sound = False
            yield damage
        if is_sound and self._index:
            yield from (Damage(fault, name) for fault in self._index.faults(name))

    def _chain(self, name: str) -> Iterator[Damage]:
        stream = self._ledger.stream(name)
        if stream is None:
            if not self._named:
                yield Damage("its head cannot be found by its id", name)
            return
        end, last, is_intact = stream.head, Head(), True
        if self._named:
            self.heads[name] = end
        for entry in self._ledger.entries(name):
            number = entry.seq
            if number > end.length and (now := self._ledger.stream(name)) and now.head != end:
                break  # the run is alive, and has written since its head was read
            self.events += 1
            event = unsealed(entry)
            if event is None or (event.run_id, event.seq) != (name, number):
                # Its number is in doubt too, so it is taken for the next in line.
                if not last.length < number <= end.length:
                    number = last.length + 1
                event = None
            if number > last.length + 1:
                yield Damage(f"{_span(last.length + 1, number - 1)} missing", name, last.length + 1)
            elif event and is_intact and event.prev_hash != last.hash:
                yield Damage(f"event {number} does not follow from the one before", name, number)
            if event is None:
                yield Damage(f"event {number} was altered", name, number)
            else:
                if number == end.length and entry.hash != end.hash:
                    yield Damage(f"event {number} is not the one that the head names", name, number)
                yield from self._citations(event)
            last, is_intact = Head(number, entry.hash), event is not None
        if last.length < end.length:
            cause = f"it is cut off after event {last.length} of {end.length}"
            yield Damage(cause, name, last.length + 1)
        elif last.length > end.length:
            cause = f"{_span(end.length + 1, last.length)} beyond the head"
            yield Damage(cause, name, end.length + 1)
        elif not last.length:
            yield Damage("it has a head, but no events", name)

    def _citations(self, event: Event) -> Iterator[Damage]:
        name, number = event.run_id, event.seq
        try:
            payload = msgspec.json.decode(event.payload)
        except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
            yield Damage(f"event {number} cannot be read", name, number)
            return
        for digest in sorted(cited(payload)):
            if fault := self._evidence_fault(digest):
                cause = f"event {number} cites evidence {digest}, which {fault}"
                yield Damage(cause, name, number, digest)

    def _strays(self) -> Iterator[Damage]:
        for name in self._ledger.strays():
            if not self._named or name in self._named:
                self.heads.pop(name, None)
                yield Damage("it has events that belong to no head", name)

    def _orphans(self) -> Iterator[Damage]:
        for name, question in self._index.orphans() if self._index else ():
            yield Damage(f"it is gone, though the index has its question `{question}`", name)

    def _all_evidence(self) -> Iterator[Damage]:
        for digest in self._ledger.evidence_hashes():
            if fault := self._evidence_fault(digest):
                yield Damage(f"evidence {digest} {fault}", evidence=digest)

    def _examine(self, digest: str) -> str | None:
        try:
            content = self._ledger.evidence(digest)
        except DamagedError:
            return "cannot be read"
        if content is None:
            return "is missing"
        return None if content_hash(content) == digest else "was altered"


def cited(payload: Any) -> set[str]:
    """The hash of everything that has the shape of an `Attachment`."""
    digests, waiting = set(), [payload]
    while waiting:
        value = waiting.pop()
        if isinstance(value, list):
            waiting += value
        elif isinstance(value, dict):
            if isinstance(value.get("hash"), str) and "name" in value and "size" in value:
                digests.add(value["hash"])
            waiting += (inner for key, inner in value.items() if key not in _USERS_DATA)
    return digests


def _span(first: int, last: int) -> str:
    return f"event {first} is" if first == last else f"events {first} to {last} are"
