"""Holds the index, which lists and inboxes read, against the events that it was made from."""

import json
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

import msgspec
from msgspec import Struct

from stepcheck.ledger.model import DamagedError, Ledger, Listing, Question, Stream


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


class IndexCheck:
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
    return ", ".join(sorted(names.difference(loose)))


def _plain(row: Struct) -> dict[str, Any]:
    """An event's canonical JSON writes a large float as digits, so all numbers are read alike."""
    fields: dict[str, Any] = json.loads(msgspec.json.encode(row), parse_int=float)
    return fields
