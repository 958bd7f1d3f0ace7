"""A ledger's heads and questions, held still in a temporary file while its runs go on."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager

import msgspec

from stepcheck.ledger.model import DamagedError, Ledger, LedgerError, Question, Stream

_MOST_ROUNDS = 200
_TABLES = """
    CREATE TABLE streams (id TEXT UNIQUE, stream BLOB);
    CREATE TABLE questions (id TEXT UNIQUE, stream TEXT, question BLOB);
    CREATE INDEX by_stream ON questions (stream);
    CREATE TABLE unsettled (id TEXT PRIMARY KEY);
    CREATE TABLE evidence (hash TEXT PRIMARY KEY);
"""


class Snapshot:
    """A consistent copy of a ledger's index.

    Each stream is as it stood at one moment, with its questions and evidence of that moment.

    Questions are only ever added and closed. So if a stream's are the same before and after its
    head is read, they belong with that head. Otherwise the head is read again.
    """

    def __init__(self, ledger: Ledger, notes: sqlite3.Connection) -> None:
        self._ledger, self._notes = ledger, notes
        notes.executescript(_TABLES)
        notes.executemany("INSERT INTO streams VALUES (?, NULL)", zip(ledger.stream_ids()))
        self._note_questions()
        self._settle()
        # Last, since evidence is kept before the event that cites it.
        notes.executemany("INSERT INTO evidence VALUES (?)", zip(ledger.evidence_hashes()))

    def streams(self) -> Iterator[tuple[Stream, list[Question]]]:
        """Oldest first."""
        query = "SELECT question FROM questions WHERE stream = ? ORDER BY rowid"
        for name, stream in self._notes.execute("SELECT id, stream FROM streams ORDER BY rowid"):
            rows = self._notes.execute(query, (name,))
            questions = [msgspec.json.decode(row, type=Question) for (row,) in rows]
            yield msgspec.json.decode(stream, type=Stream), questions

    def evidence(self) -> Iterator[str]:
        return (digest for (digest,) in self._notes.execute("SELECT * FROM evidence ORDER BY 1"))

    def has_evidence(self, digest: str) -> bool:
        query = "SELECT 1 FROM evidence WHERE hash = ?"
        return bool(self._notes.execute(query, (digest,)).fetchall())

    def _settle(self) -> None:
        notes, unsettled = self._notes, "SELECT id FROM unsettled"
        notes.execute("INSERT INTO unsettled SELECT id FROM streams")
        for _ in range(_MOST_ROUNDS):
            for (name,) in notes.execute(unsettled):
                if (stream := self._ledger.stream(name)) is None:
                    raise DamagedError(f"the record of `{name}`", "its head cannot be found")
                row = msgspec.json.encode(stream), name
                notes.execute("UPDATE streams SET stream = ? WHERE id = ?", row)
            changed = self._note_questions(only_unsettled=True)
            if not changed:
                return
            notes.execute("DELETE FROM unsettled")
            notes.executemany("INSERT INTO unsettled VALUES (?)", zip(changed))
        message = f"the questions of `{min(changed)}` change faster than they can be read"
        raise LedgerError(message, "try again when it is quieter")

    def _note_questions(self, *, only_unsettled: bool = False) -> set[str]:
        """Gives the unsettled streams whose questions have changed."""
        upsert = """INSERT INTO questions SELECT ?1, ?2, ?3
            WHERE NOT ?4 OR ?2 IN (SELECT id FROM unsettled)
            ON CONFLICT (id) DO UPDATE SET question = ?3 WHERE question != ?3"""
        changed = set()
        for question in self._ledger.questions():
            row = question.id, question.stream, msgspec.json.encode(question), only_unsettled
            if self._notes.execute(upsert, row).rowcount and only_unsettled:
                changed.add(question.stream)
        return changed


@contextmanager
def snapshot_of(ledger: Ledger) -> Iterator[Snapshot]:
    try:
        with closing(sqlite3.connect("")) as notes:  # private, on disk, and gone once closed
            yield Snapshot(ledger, notes)
    except sqlite3.OperationalError as error:
        message = f"cannot keep notes in a temporary file: {error}"
        raise LedgerError(message, "free some space, or set TMPDIR to another folder") from None
