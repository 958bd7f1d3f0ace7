"""The ledger in one SQLite file.

Any column may hold any type, so what is read is either cast or checked.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, closing
from functools import partial
from itertools import count
from pathlib import Path
from sqlite3 import Connection
from typing import Any, TypeVar

from stepcheck.ledger.chain import content_hash
from stepcheck.ledger.model import (
    Change,
    ConflictError,
    DamagedError,
    Entry,
    LedgerError,
    Question,
    Stream,
)
from stepcheck.ledger.rows import (
    PAGE_BYTES,
    PAGE_ROWS,
    QUESTION_COLUMNS,
    RESERVED,
    STREAM_COLUMNS,
    json_column,
    listing_columns,
    question_faults,
    question_from,
    row_limit,
    stream_from,
)
from stepcheck.ledger.sqlite import locks
from stepcheck.ledger.sqlite.connection import Database

T = TypeVar("T")

_STREAMS = f"SELECT {STREAM_COLUMNS} FROM streams"
_QUESTIONS = f"SELECT {QUESTION_COLUMNS} FROM questions"
_ENTRIES = """SELECT position & 0xFFFFFFFF, CAST(ifnull(seq, 0) AS INTEGER),
        CAST(ifnull(body, '') AS BLOB), CAST(ifnull(events.hash, '') AS TEXT)
    FROM streams CROSS JOIN events
    WHERE id = ? AND position > (number << 32) + ? AND position < (number + 1) << 32
    ORDER BY position"""


class SqliteLedger:
    """A `Ledger` in a local file."""

    is_shared = False

    def __init__(self, path: Path | None, *, create: bool = True) -> None:
        """`path` is absolute, with its links resolved.

        With none, the ledger is a temporary file that ends with the process. It has no locks.
        """
        self._database = Database(path, create=create)
        self.name = self._database.name
        self._locks = Path(f"{path}-locks")

    def append(self, change: Change) -> None:
        self._write(partial(_append, change), sync=change.sync)

    def append_all(self, changes: Callable[[], Iterable[Change]]) -> None:
        def append_each(connection: Connection) -> None:
            for change in changes():
                _append(change, connection)

        self._write(append_each, sync=True)

    def reserve(self, ids: Sequence[str]) -> None:
        self._for_each_reserved("INSERT OR IGNORE INTO counters VALUES (?, 0)", ids)

    def release(self, ids: Sequence[str]) -> None:
        self._for_each_reserved("DELETE FROM counters WHERE prefix = ?", ids)

    def is_reserved(self, id: str) -> bool:
        query = "SELECT 1 FROM counters WHERE prefix = ?"
        return bool(self._database.rows(query, (RESERVED + id,)))

    def _for_each_reserved(self, statement: str, ids: Sequence[str]) -> None:
        keys = [(RESERVED + one,) for one in ids]
        self._write(lambda connection: connection.executemany(statement, keys), sync=True)

    def entries(self, stream: str, after: int = 0) -> Iterator[Entry]:
        while page := self._database.use(partial(_page, stream, after)):
            if page[-1][0] <= after:
                raise DamagedError(f"the record of `{stream}`", "its events are out of order")
            after = page[-1][0]
            for _, seq, body, digest in page:
                yield Entry(seq, body, digest)

    def stream(self, stream: str) -> Stream | None:
        rows = self._database.rows(f"{_STREAMS} WHERE id = ?", (stream,))
        return stream_from(rows[0]) if rows else None

    def streams(
        self,
        kind: str | None = None,
        *,
        statuses: Sequence[str] = (),
        before: int | None = None,
        limit: int | None = None,
    ) -> list[Stream]:
        # One arm for each status: SQLite merges them in order, where `IN` might have it sort.
        arms: list[str] = []
        values: list[object] = []
        for status in set(statuses) or (None,):
            tests = {"kind = ?": kind, "status = ?": status, "number < ?": before}
            wanted = {test: value for test, value in tests.items() if value is not None}
            arms.append(f"{_STREAMS} WHERE {' AND '.join(wanted) or 1}")
            values += wanted.values()
        query = f"{' UNION ALL '.join(arms)} ORDER BY number DESC LIMIT ?"
        return list(map(stream_from, self._database.rows(query, (*values, row_limit(limit)))))

    def stream_ids(self) -> Iterator[str]:
        return self._column("streams", "id")

    def strays(self) -> list[str]:
        query = """SELECT DISTINCT CAST(ifnull(stream, '') AS TEXT) FROM events WHERE NOT EXISTS
            (SELECT 1 FROM streams WHERE number = position >> 32 AND id = stream)"""
        return [stream for (stream,) in self._database.rows(query)]

    def question(self, question: str) -> Question | None:
        rows = self._database.rows(f"{_QUESTIONS} WHERE id = ?", (question,))
        return question_from(rows[0]) if rows else None

    def questions(self) -> Iterator[Question]:
        return filter(None, map(self.question, self._column("questions", "id")))

    def open_questions(self, *, limit: int | None = None) -> list[Question]:
        query = f"{_QUESTIONS} WHERE is_open ORDER BY asked_ms, number LIMIT ?"
        return list(map(question_from, self._database.rows(query, (row_limit(limit),))))

    def next_id(self, prefix: str) -> str:
        return self._write(partial(_next_id, prefix), sync=False)

    def keep(self, content: bytes) -> str:
        digest = content_hash(content)
        query = "INSERT OR IGNORE INTO evidence VALUES (?, ?)"
        # The log is written in order, so syncing a later event syncs this too.
        self._write(lambda connection: connection.execute(query, (digest, content)), sync=False)
        return digest

    def evidence(self, digest: str) -> bytes | None:
        query = "SELECT CAST(ifnull(content, '') AS BLOB) FROM evidence WHERE hash = ?"
        rows = self._database.rows(query, (digest,))
        return rows[0][0] if rows else None

    def evidence_hashes(self) -> Iterator[str]:
        return self._column("evidence", "hash")

    def store_faults(self) -> Iterator[str]:
        if self._database.ends_mid_page():
            yield "the file is cut off in the middle of a page"
        for (report,) in self._database.rows("PRAGMA integrity_check"):
            if report != "ok":
                yield from str(report).removeprefix("*** in database main ***\n").splitlines()
        yield from question_faults(self, self._column("questions", "id"))

    def lock(self, stream: str) -> AbstractContextManager[None]:
        self._must_exist()
        return locks.holding(self._locks, stream)

    def is_locked(self, stream: str) -> bool:
        return locks.is_held(self._locks, stream)

    def close(self) -> None:
        self._database.close()

    def _write(self, action: Callable[[Connection], T], *, sync: bool) -> T:
        self._must_exist()
        return self._database.write(action, sync=sync)

    def _must_exist(self) -> None:
        if not self._database.exists:
            help = "check --ledger and the current folder; `stepcheck run` makes one"
            raise LedgerError(f"there is no ledger at {self.name}", help)

    def _column(self, table: str, column: str) -> Iterator[str]:
        """Oldest first, a page at a time."""
        query = f"""SELECT rowid, CAST(ifnull({column}, '') AS TEXT) FROM {table}
            WHERE rowid > ? ORDER BY rowid LIMIT {PAGE_ROWS}"""
        after = -(2**63)
        while page := self._database.rows(query, (after,)):
            if page[-1][0] <= after:
                raise DamagedError(f"the ledger {self.name}", f"`{table}` is out of order")
            after = page[-1][0]
            yield from (value for _, value in page)


def _append(change: Change, connection: Connection) -> None:
    stream, entries = change.stream, change.entries
    head = (entries[-1].seq, entries[-1].hash, change.at_ms, stream)
    if entries[0].seq == 1:
        assert change.listing
        moved = connection.execute(
            """INSERT INTO streams
            (length, hash, updated_ms, id, created_ms, kind, status, title, summary)
            VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT (id) DO NOTHING""",
            (*head, change.at_ms, change.kind, *listing_columns(change.listing)),
        )
    else:
        moved = connection.execute(
            "UPDATE streams SET length = ?, hash = ?, updated_ms = ? WHERE id = ? AND length = ?",
            (*head, entries[0].seq - 1),
        )
        if change.listing is not None:  # apart, because it writes to the indexes too
            connection.execute(
                "UPDATE streams SET status = ?, title = ?, summary = ? WHERE id = ?",
                (*listing_columns(change.listing), stream),
            )
    if moved.rowcount != 1:
        raise ConflictError(f"event {entries[0].seq} is not the next of `{stream}`")
    connection.executemany(
        """INSERT INTO events
        VALUES (((SELECT number FROM streams WHERE id = ?) << 32) + ?, ?, ?, ?, ?)""",
        [(stream, entry.seq, stream, entry.seq, entry.hash, entry.body) for entry in entries],
    )
    for one in change.asked:
        connection.execute(
            "INSERT INTO questions VALUES (NULL, ?, ?, ?, ?, ?, ?)",
            (one.id, one.stream, one.asked_ms, one.is_open, one.text, json_column(one.details)),
        )
    for question in change.closed:
        connection.execute("UPDATE questions SET is_open = 0 WHERE id = ?", (question,))


def _page(stream: str, after: int, connection: Connection) -> list[Any]:
    rows, size = [], 0
    with closing(connection.execute(_ENTRIES, (stream, after))) as cursor:
        for row in cursor:
            rows.append(row)
            size += len(row[2])
            if len(rows) == PAGE_ROWS or size > PAGE_BYTES:
                break
    return rows


def _next_id(prefix: str, connection: Connection) -> str:
    counter = "SELECT ifnull(max(CAST(last AS INTEGER)), 0) FROM counters WHERE prefix = ?"
    taken = f"""SELECT 1 FROM streams WHERE id = :id
        UNION ALL SELECT 1 FROM questions WHERE id = :id
        UNION ALL SELECT 1 FROM counters WHERE prefix = '{RESERVED}' || :id"""
    (last,) = connection.execute(counter, (prefix,)).fetchone()
    number = next(
        number
        for number in count(last + 1)
        if not connection.execute(taken, {"id": f"{prefix}{number}"}).fetchall()
    )
    connection.execute("INSERT OR REPLACE INTO counters VALUES (?, ?)", (prefix, number))
    return f"{prefix}{number}"
