"""Imports a ledger: first into a temporary one, which is verified, and only then into the real."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, nullcontext
from itertools import islice
from pathlib import Path
from typing import Any

import msgspec
from msgspec import field
from msgspec.structs import replace

from stepcheck._util.inputs import Input
from stepcheck.errors import InputError
from stepcheck.ledger import chain
from stepcheck.ledger.model import Change, ConflictError, Entry, Head, Ledger, Question, Stream
from stepcheck.ledger.rows import PAGE_BYTES, PAGE_ROWS
from stepcheck.ledger.sqlite.store import SqliteLedger
from stepcheck.ledger.transfer.format import (
    EXPORT_AGAIN,
    EventLine,
    EvidenceLine,
    QuestionLine,
    Record,
    StreamLine,
    Totals,
    read,
)
from stepcheck.ledger.transfer.snapshot import Snapshot, snapshot_of
from stepcheck.ledger.verifying import Verification

# The fields that name a run, an item or a question, at the top of a payload or of an index's row.
_NAMING_FIELDS = ("id", "run", "item", "after", "question", "questions", "requestId")
_LONGEST_STEM = 50

NewIds = dict[str, str]
"""By the old id."""


def _new_id(source: Ledger, stream: str, old: str) -> str:
    """As in `r7-3fa2c1`, for a stream or its question. Every import of it gives the same."""
    first = next(source.entries(stream))
    return f"{old[:_LONGEST_STEM]}-{first.hash.removeprefix('sha256:')[:6]}"


def _renumbered(
    source: Ledger, stream: Stream, questions: list[Question], ids: NewIds
) -> tuple[Stream, Iterator[Entry], list[Question]]:
    """Copies a stream with new ids in place of those that the ledger has for others.

    The stream, its events and its questions. Its head has the right length, but no hash.
    """
    name = ids.get(stream.id, stream.id)
    listing = replace(stream.listing, summary=_renamed(stream.listing.summary, ids))
    asked = [
        replace(one, id=ids.get(one.id, one.id), stream=name, details=_renamed(one.details, ids))
        for one in questions
    ]
    moved = replace(stream, id=name, listing=listing, head=Head(stream.head.length))
    return moved, _renumbered_entries(source, stream, name, ids), asked


def _renumbered_entries(source: Ledger, stream: Stream, name: str, ids: NewIds) -> Iterator[Entry]:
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


_MOST_NAMED = 5


class Imported(Totals):
    """What was written."""

    skipped: int = 0
    """Streams that the ledger held already, as far as the export goes or further."""
    renumbered: NewIds = field(default_factory=dict)


@contextmanager
def staged(path: Path | None) -> Iterator[Ledger]:
    """The export at `path`, or on standard input, as a sound ledger."""
    with closing(SqliteLedger(None)) as stage:
        try:
            with Input.open(path) as source:
                _Loader(stage, read(source.start, source.lines())).load()
            for damage in Verification(stage).damage():
                where = f"`{damage.stream}`: " if damage.stream else ""
                raise InputError(where + damage.message, EXPORT_AGAIN)
        except InputError as error:
            message = f"cannot import {path or 'standard input'}: {error.message}"
            raise InputError(message, error.help) from None
        yield stage


def copy(source: Ledger, target: Ledger) -> Imported:
    """Copies the streams and evidence that `target` lacks.

    A stream arrives whole or not at all: half a run, if resumed, would repeat its steps.

    The ids are reserved first, so that nothing takes one before an interrupted copy is repeated.
    """
    done = Imported()
    with snapshot_of(source) as snapshot:
        if clashes := list(islice(_clashes(source, snapshot, target), _MOST_NAMED + 1)):
            names = ", ".join(f"`{name}`" for name in clashes[:_MOST_NAMED])
            more = " and more" * (len(clashes) > _MOST_NAMED)
            raise InputError(
                f"the ledger {target.name} has other records under the ids {names}{more}",
                "add --renumber to import these under new ids, or import into an empty ledger or "
                "project; nothing was changed",
            )
        target.reserve(ids := [name for name, _ in _ids(snapshot)])
        for digest in snapshot.evidence():
            if target.evidence(digest) is None:
                target.keep(source.evidence(digest) or b"")
                done.evidence += 1
        for stream, questions in snapshot.streams():
            _copy_stream(source, target, stream, questions, done)
        target.release(ids)
    return done


def copy_renumbering(source: Ledger, target: Ledger) -> Imported:
    """As `copy`, but whatever clashes gets a new id, and what names it is changed to match."""
    with snapshot_of(source) as snapshot:
        spare = {name: _new_id(source, stream.id, name) for name, stream in _ids(snapshot)}
        # A stream that only names a new id differs from the export too, once it is imported. So
        # the ids that are plainly another's go first, and what still clashes after that.
        ids = {old: spare[old] for old in _plainly_taken(snapshot, target, spare)}
        while True:
            with closing(SqliteLedger(None)) as stage:
                _restage(source, snapshot, target, ids, stage)
                with snapshot_of(stage) as restaged:
                    more = (set(_clashes(stage, restaged, target)) & spare.keys()) - ids.keys()
                if not more:
                    return replace(copy(stage, target), renumbered=ids)
            ids |= {old: spare[old] for old in sorted(more)}


def _ids(snapshot: Snapshot) -> Iterator[tuple[str, Stream]]:
    """Of the streams and the questions, each with its stream."""
    for stream, questions in snapshot.streams():
        yield stream.id, stream
        yield from ((one.id, stream) for one in questions)


def _plainly_taken(snapshot: Snapshot, target: Ledger, spare: NewIds) -> Iterator[str]:
    """Ids that the ledger has for something made at another time, or has renumbered before."""
    for stream, questions in snapshot.streams():
        there = target.stream(stream.id)
        if (there and there.created_ms != stream.created_ms) or target.stream(spare[stream.id]):
            yield stream.id
        for one in questions:
            known = target.question(one.id)
            if (known and known.asked_ms != one.asked_ms) or target.question(spare[one.id]):
                yield one.id


def _restage(
    source: Ledger, snapshot: Snapshot, target: Ledger, ids: NewIds, stage: Ledger
) -> None:
    for digest in snapshot.evidence():
        stage.keep(source.evidence(digest) or b"")
    for stream, questions in snapshot.streams():
        there = target.stream(stream.id)
        is_held = there and there.head.length >= stream.head.length
        if there and is_held and _is_same_history(source, stream, target, there):
            changes = _changes(stream, source.entries(stream.id), questions)
        else:
            changes = _changes(*_renumbered(source, stream, questions, ids))
        for change in changes:
            stage.append(change)


def _clashes(source: Ledger, snapshot: Snapshot, target: Ledger) -> Iterator[str]:
    for stream, questions in snapshot.streams():
        there = target.stream(stream.id)
        if there and not _is_same_history(source, stream, target, there):
            yield stream.id
        elif there and there.head.length < stream.head.length:
            with target.lock(stream.id):  # refuses now, rather than halfway, if it is being driven
                pass
        for question in questions:
            known = target.question(question.id)
            if known and (known.stream, known.asked_ms) != (question.stream, question.asked_ms):
                yield question.id


def _is_same_history(source: Ledger, ours: Stream, target: Ledger, theirs: Stream) -> bool:
    """One may go further. A hash stands for all the events before it."""
    last, longer = (
        (ours.head, target) if ours.head.length <= theirs.head.length else (theirs.head, source)
    )
    entry = next(longer.entries(ours.id, last.length - 1), None)
    return ours.kind == theirs.kind and entry is not None and entry.hash == last.hash


def _copy_stream(
    source: Ledger, target: Ledger, stream: Stream, questions: list[Question], done: Imported
) -> None:
    raced = InputError(
        f"`{stream.id}` was written to by someone else during the import",
        "stop what else uses this ledger, and import again",
    )
    there = target.stream(stream.id)
    if there and not _is_same_history(source, stream, target, there):
        raise raced
    after = there.head.length if there else 0
    if after >= stream.head.length:
        done.skipped += 1
        return
    asked = [one for one in questions if not (there and target.question(one.id))]
    closed = [one.id for one in questions if there and not one.is_open]
    try:
        with target.lock(stream.id) if there else nullcontext():
            target.append_all(
                lambda: _changes(stream, source.entries(stream.id, after), asked, closed)
            )
    except ConflictError:
        raise raced from None
    done.streams += 1
    done.events += stream.head.length - after
    done.questions += len(asked)


def _changes(
    stream: Stream, entries: Iterable[Entry], asked: Sequence[Question], closed: Sequence[str] = ()
) -> Iterator[Change]:
    """The first event goes alone, as it sets when the stream was made."""
    batch, size = [], 0
    for entry in entries:
        batch.append(entry)
        size += len(entry.body)
        is_last = entry.seq == stream.head.length
        if entry.seq == 1 or is_last or len(batch) == PAGE_ROWS or size > PAGE_BYTES:
            yield Change(
                stream=stream.id,
                kind=stream.kind,
                entries=batch,
                at_ms=stream.created_ms if entry.seq == 1 else stream.updated_ms,
                listing=stream.listing,
                asked=asked if is_last else (),
                closed=closed if is_last else (),
                sync=False,
            )
            batch, size = [], 0


class _Loader:
    """Writes an export's records to a ledger as they come, with one of them in hand."""

    _record: Record | None

    def __init__(self, stage: Ledger, records: Iterator[tuple[int, Record, bytes]]) -> None:
        self._stage, self._records = stage, records
        self._advance()

    def load(self) -> None:
        while isinstance(evidence := self._record, EvidenceLine):
            if self._stage.keep(self._content) != evidence.hash:
                raise self._fault(f"evidence {evidence.hash} was altered")
            self._advance()
        while isinstance(opened := self._record, StreamLine):
            if self._stage.stream(opened.stream.id):
                raise self._fault(f"`{opened.stream.id}` comes twice")
            self._advance()
            asked = list(self._questions(opened.stream))
            for change in _changes(opened.stream, self._entries(opened.stream), asked):
                self._stage.append(change)
        if self._record is not None:
            raise self._fault("it is out of place")

    def _questions(self, stream: Stream) -> Iterator[Question]:
        met = set()
        while isinstance(self._record, QuestionLine):
            one = self._record.question
            if one.stream != stream.id or one.id in met or self._stage.question(one.id):
                raise self._fault(f"question `{one.id}` is out of place")
            met.add(one.id)
            yield one
            self._advance()

    def _entries(self, stream: Stream) -> Iterator[Entry]:
        last = None
        for seq in range(1, stream.head.length + 1):
            if not isinstance(self._record, EventLine):
                raise self._fault(f"`{stream.id}` has only {seq - 1} of its events")
            last = self._record.hash
            yield Entry(seq, self._content, last)
            self._advance()
        if last is None or last != stream.head.hash:
            raise self._fault(f"the last event of `{stream.id}` is not the one that its head names")

    def _advance(self) -> None:
        self._line, self._record, self._content = next(self._records, (0, None, b""))

    def _fault(self, cause: str) -> InputError:
        return InputError(f"line {self._line}: {cause}" if self._line else cause, EXPORT_AGAIN)
