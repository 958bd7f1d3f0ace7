"""Finds all the damage in a ledger's chains, evidence and index.

Unlike `chain.verified`, it goes on after the first fault.
"""

import json
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import lru_cache
from typing import Any

import msgspec
from msgspec import Struct

from stepcheck.errors import InputError
from stepcheck.ledger.chain import Event, content_hash, unsealed
from stepcheck.ledger.model import DamagedError, Head, Ledger, Listing, Question, Stream


class Replayed(Struct, frozen=True, kw_only=True):
    """What a stream's events say that its rows should hold."""

    kind: str
    listing: Listing
    questions: list[Question]
    loose_in_summary: tuple[str, ...] = ()
    """Keys whose stored values may rightly differ from these."""
    loose_in_details: tuple[str, ...] = ()


Replay = Callable[[Ledger, Stream], Replayed | None]
"""It knows what events mean, as a ledger does not. It gives None for those that it cannot read."""


class _IndexCheck:
    """Compares the index, which lists and inboxes read, with the events that it was made from."""

    def __init__(self, ledger: Ledger, replay: Replay) -> None:
        self._ledger, self._replay = ledger, replay
        # Noted before any event is read, so that each row's event is there by then.
        self._rows: dict[str, list[str]] = defaultdict(list)
        with suppress(DamagedError):  # the store's own check names that row
            for question in ledger.questions():
                self._rows[question.stream].append(question.id)

    def faults(self, name: str) -> list[str]:
        """Of a stream whose chain is sound. A run that writes meanwhile is given none."""
        stream = self._ledger.stream(name)
        if stream is None or (replayed := self._replay(self._ledger, stream)) is None:
            return []
        if stream.kind != replayed.kind:
            kinds = f"`{stream.kind}`, and its events as `{replayed.kind}`"
            return [f"the index gives its kind as {kinds}"]
        found = [*_listing_faults(stream, replayed), *self._question_faults(name, replayed)]
        return found if self._ledger.stream(name) == stream else []

    def orphans(self) -> Iterator[tuple[str, str]]:
        """Each stream that is gone altogether, with a question that it left behind."""
        strays = set(self._ledger.strays())
        for name, questions in self._rows.items():
            with suppress(DamagedError):  # its head is there, and is named with its stream
                if name not in strays and self._ledger.stream(name) is None:
                    yield name, questions[0]

    def _question_faults(self, name: str, replayed: Replayed) -> Iterator[str]:
        for asked in replayed.questions:
            try:
                row = self._ledger.question(asked.id)
            except DamagedError:
                continue
            if row is None:
                yield f"question `{asked.id}` is missing from the index"
            elif fields := _differences(row, asked, "details", replayed.loose_in_details):
                yield f"question `{asked.id}` was altered in the index ({fields})"
        known = {asked.id for asked in replayed.questions}
        for question in self._rows.get(name, ()):
            if question not in known:
                yield f"the index has a question `{question}` that it never asked"


def _listing_faults(stream: Stream, replayed: Replayed) -> Iterator[str]:
    listed, meant = stream.listing, replayed.listing
    if listed.status != meant.status:
        yield f"the index gives its status as `{listed.status}`, and its events as `{meant.status}`"
    elif fields := _differences(listed, meant, "summary", replayed.loose_in_summary):
        yield f"its row was altered in the index ({fields})"


def _differences(stored: Struct, meant: Struct, inner: str, loose: tuple[str, ...]) -> str:
    """The names of the fields that differ, and of the keys that do in the field `inner`."""
    ours, theirs = _plain(stored), _plain(meant)
    pairs = (ours.pop(inner), theirs.pop(inner)), (ours, theirs)
    names = {key for a, b in pairs for key in a.keys() | b.keys() if a.get(key) != b.get(key)}
    # A row that an earlier version wrote lacks the lists that were added since.
    names -= {key for a, b in pairs for key in b.keys() - a.keys() if b[key] == []}
    return ", ".join(sorted(names.difference(loose)))


def _plain(row: Struct) -> dict[str, Any]:
    """An event's canonical JSON writes a large float as digits, so all numbers are read alike."""
    fields: dict[str, Any] = json.loads(msgspec.json.encode(row), parse_int=float)
    return fields


# What lies below these keys is users' data, which may look like a citation and be none.
_USERS_DATA = frozenset(
    "output outputs resolvedInputs argsSnapshot paramsSnapshot presents response".split()
)


class Damage(Struct, frozen=True):
    """One fault in a ledger, and where it is."""

    message: str
    stream: str | None = None
    event: int | None = None
    evidence: str | None = None


class Verification:
    """Checks the named streams and the evidence that they cite, or with none named, everything."""

    def __init__(
        self, ledger: Ledger, named: Sequence[str] = (), replay: Replay | None = None
    ) -> None:
        """With `replay`, the index is checked too."""
        self._index = _IndexCheck(ledger, replay) if replay else None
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
