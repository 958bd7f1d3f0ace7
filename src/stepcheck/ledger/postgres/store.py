"""One project's part of a PostgreSQL ledger. Every statement here is safe to send twice."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, closing
from functools import cached_property
from typing import Any, Self

from stepcheck.ledger.chain import content_hash
from stepcheck.ledger.model import (
    Change,
    ConflictError,
    Entry,
    LedgerError,
    Question,
    Stream,
)
from stepcheck.ledger.postgres import locks, schema
from stepcheck.ledger.postgres.connections import Row, Server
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
from stepcheck.ledger.url import LedgerUrl

_NO_PROJECT = 0
_OURS = "project = %(project)s"
_STREAMS = f"SELECT {STREAM_COLUMNS} FROM stepcheck.streams WHERE {_OURS}"
_QUESTIONS = f"SELECT {QUESTION_COLUMNS} FROM stepcheck.questions WHERE {_OURS}"
_ENTRIES = f"""SELECT seq, body, hash FROM (
        SELECT *, sum(length(body)) OVER (ORDER BY seq) - length(body) AS bytes_before FROM (
            SELECT seq, body, hash FROM stepcheck.events
            WHERE {_OURS} AND stream = %(stream)s AND seq > %(after)s
            ORDER BY seq LIMIT {PAGE_ROWS}) AS page
    ) AS sized WHERE bytes_before < {PAGE_BYTES} ORDER BY seq"""
# It leaps from each stream to the next, rather than read every event.
_STRAYS = f"""WITH RECURSIVE seen (id) AS (
        (SELECT stream FROM stepcheck.events WHERE {_OURS} ORDER BY stream LIMIT 1)
        UNION ALL SELECT (SELECT stream FROM stepcheck.events
            WHERE {_OURS} AND stream > seen.id ORDER BY stream LIMIT 1)
        FROM seen WHERE id IS NOT NULL)
    SELECT id FROM seen WHERE id IS NOT NULL
        AND NOT EXISTS (SELECT FROM stepcheck.streams WHERE {_OURS} AND id = seen.id)"""
_RESERVATION = f"SELECT 1 FROM stepcheck.counters WHERE {_OURS} AND prefix = %(reserved)s"
# Moves the counter to the end of the reserved ids that follow it.
_SKIP_RESERVED = f"""WITH RECURSIVE skipped (number) AS (
        SELECT last FROM stepcheck.counters WHERE {_OURS} AND prefix = %(prefix)s
        UNION ALL SELECT number + 1 FROM skipped, LATERAL (
            {_RESERVATION} || convert_to((number + 1)::text, 'SQL_ASCII') LIMIT 1) AS found)
    UPDATE stepcheck.counters SET last = greatest(last, (SELECT max(number) FROM skipped))
    WHERE {_OURS} AND prefix = %(prefix)s"""
_APPEND = """SELECT stepcheck.append(
    %(project)s, %(stream)s, %(kind)s, %(token)s, %(at_ms)s, %(first)s, %(hashes)b, %(bodies)b,
    %(listing)s, %(asked)s, %(asked_ms)s, %(are_open)s, %(closed)s)"""


class PostgresLedger:
    """A `Ledger` for one project in a shared database."""

    is_shared = True

    def __init__(self, server: Server, identity: str, project_number: int) -> None:
        self.name, self.identity, self.project_number = server.name, identity, project_number
        self._server = server

    @classmethod
    def open(cls, url: LedgerUrl, project: str, *, create: bool = True) -> Self:
        server = Server(url)
        try:
            identity = schema.prepare(server, create=create)
            number = _project_number(server, project, create=create) if identity else _NO_PROJECT
        except BaseException:
            server.close()
            raise
        ledger = cls(server, identity or "", number)
        ledger.project = project
        return ledger

    @cached_property
    def project(self) -> str:
        for (name,) in self._read("SELECT name FROM stepcheck.projects WHERE number = %(project)s"):
            return _text(name)
        message = f"the ledger {self.name} has no project number {self.project_number}"
        raise LedgerError(message, "give every machine the same ledger")

    def of_project(self, number: int) -> "PostgresLedger":
        """Another project's ledger. It shares this one's connections, and is not to be closed."""
        return PostgresLedger(self._server, self.identity, number)

    def rows(self, query: str, values: Mapping[str, object]) -> list[Row]:
        """One statement, which is sent again if the connection is lost."""
        return self._server.rows(query, values)

    def append(self, change: Change) -> None:
        self._append(change, os.urandom(12), self.rows)

    def append_all(self, changes: Callable[[], Iterable[Change]]) -> None:
        token = os.urandom(12)

        def attempt() -> None:
            with closing(self._server.connect()) as connection, connection.transaction():
                for change in changes():
                    self._append(change, token, connection.rows)

        self._server.patiently(attempt)

    def reserve(self, ids: Sequence[str]) -> None:
        query = """INSERT INTO stepcheck.counters
            SELECT %(project)s, unnest(%(keys)s::bytea[]), 0 ON CONFLICT DO NOTHING"""
        self._write(query, keys=[RESERVED + one for one in sorted(ids)])

    def release(self, ids: Sequence[str]) -> None:
        query = f"DELETE FROM stepcheck.counters WHERE {_OURS} AND prefix = ANY (%(keys)s::bytea[])"
        self._write(query, keys=[RESERVED + one for one in ids])

    def is_reserved(self, id: str) -> bool:
        return bool(self._read(_RESERVATION, reserved=RESERVED + id))

    def _append(
        self, change: Change, token: bytes, send: Callable[[str, Mapping[str, object]], list[Row]]
    ) -> None:
        first, listed, asked = change.entries[0].seq, change.listing, change.asked
        self._must_exist()
        values = {
            "stream": change.stream,
            "kind": change.kind,
            "token": token,
            "at_ms": change.at_ms,
            "first": first,
            "hashes": [entry.hash for entry in change.entries],
            "bodies": [entry.body for entry in change.entries],
            "listing": listed and listing_columns(listed),
            "asked": [[q.id, q.stream, q.text, json_column(q.details)] for q in asked],
            "asked_ms": [one.asked_ms for one in asked],
            "are_open": [one.is_open for one in asked],
            "closed": list(change.closed),
        }
        [(has_landed,)] = send(_APPEND, self._values(values))
        if not has_landed:
            raise ConflictError(f"event {first} is not the next of `{change.stream}`")

    def entries(self, stream: str, after: int = 0) -> Iterator[Entry]:
        while page := self._read(_ENTRIES, stream=stream, after=after):
            after = page[-1][0]
            for seq, body, digest in page:
                yield Entry(seq, body, _text(digest))

    def stream(self, stream: str) -> Stream | None:
        rows = self._read(f"{_STREAMS} AND id = %(id)s", id=stream)
        return stream_from(_texts(rows[0])) if rows else None

    def streams(
        self,
        kind: str | None = None,
        *,
        statuses: Sequence[str] = (),
        before: int | None = None,
        limit: int | None = None,
    ) -> list[Stream]:
        tests = {" AND kind = %(kind)s": kind, " AND number < %(before)s": before}
        query = _STREAMS + "".join(test for test, value in tests.items() if value is not None)
        newest = "ORDER BY number DESC LIMIT %(limit)s"
        if statuses:  # each is read in its index's order, where `= ANY` might sort them all
            query = f"""SELECT found.* FROM unnest(%(statuses)s::bytea[]) AS wanted,
                LATERAL ({query} AND status = wanted {newest}) AS found"""
        rows = self._read(
            f"{query} {newest}",
            kind=kind,
            before=before,
            statuses=list(set(statuses)),
            limit=row_limit(limit),
        )
        return [stream_from(_texts(row)) for row in rows]

    def stream_ids(self) -> Iterator[str]:
        return self._column("streams", "id", order="number", after=0)

    def strays(self) -> list[str]:
        return [_text(stream) for (stream,) in self._read(_STRAYS)]

    def question(self, question: str) -> Question | None:
        rows = self._read(f"{_QUESTIONS} AND id = %(id)s", id=question)
        return question_from(_texts(rows[0])) if rows else None

    def questions(self) -> Iterator[Question]:
        ids = self._column("questions", "id", order="number", after=0)
        return filter(None, map(self.question, ids))

    def open_questions(self, *, limit: int | None = None) -> list[Question]:
        query = f"{_QUESTIONS} AND is_open ORDER BY asked_ms, number LIMIT %(limit)s"
        return [question_from(_texts(row)) for row in self._read(query, limit=row_limit(limit))]

    def next_id(self, prefix: str) -> str:
        query = "SELECT stepcheck.next_id(%(project)s, %(prefix)s)"
        while self.is_reserved(id := _text(self._write(query, prefix=prefix)[0][0])):
            self._write(_SKIP_RESERVED, prefix=prefix, reserved=RESERVED + prefix)
        return id

    def keep(self, content: bytes) -> str:
        digest = content_hash(content)
        query = """INSERT INTO stepcheck.evidence VALUES (%(project)s, %(hash)s, %(content)s)
            ON CONFLICT DO NOTHING"""
        self._write(query, hash=digest, content=content)
        return digest

    def evidence(self, digest: str) -> bytes | None:
        query = f"SELECT content FROM stepcheck.evidence WHERE {_OURS} AND hash = %(hash)s"
        rows = self._read(query, hash=digest)
        return rows[0][0] if rows else None

    def evidence_hashes(self) -> Iterator[str]:
        return self._column("evidence", "hash", order="hash", after=b"")

    def store_faults(self) -> Iterator[str]:
        """The server's pages are its own to check."""
        return question_faults(self, self._column("questions", "id", order="id", after=b""))

    def lock(self, stream: str) -> AbstractContextManager[None]:
        self._must_exist()
        return locks.holding(self._server, stream, self._values({"stream": stream}))

    def is_locked(self, stream: str) -> bool:
        return bool(self._read(locks.HOLDER, stream=stream))

    def break_lock(self, stream: str) -> None:
        """Its holder is not told. It finds out when a rival has appended before it."""
        self._write(locks.BREAK, stream=stream)

    def close(self) -> None:
        self._server.close()

    def _read(self, query: str, **values: object) -> list[Row]:
        if self.project_number == _NO_PROJECT:
            return []
        return self.rows(query, self._values(values))

    def _write(self, query: str, **values: object) -> list[Row]:
        self._must_exist()
        return self.rows(query, self._values(values))

    def _values(self, values: Mapping[str, object]) -> dict[str, object]:
        try:
            return {"project": self.project_number} | {k: _stored(v) for k, v in values.items()}
        except UnicodeError as error:
            message = f"the ledger {self.name} cannot take that value ({error})"
            raise LedgerError(message, "use valid UTF-8") from None

    def _must_exist(self) -> None:
        if self.project_number == _NO_PROJECT:
            message = f"there is no ledger at {self.name} for the project `{self.project}`"
            help = "check --ledger and STEPCHECK_PROJECT; `stepcheck run` makes one"
            raise LedgerError(message, help)

    def _column(self, table: str, column: str, *, order: str, after: object) -> Iterator[str]:
        query = f"""SELECT {order} AS place, {column} FROM stepcheck.{table}
            WHERE {_OURS} AND {order} > %(after)s ORDER BY place LIMIT {PAGE_ROWS}"""
        while page := self._read(query, after=after):
            after = page[-1][0]
            yield from (_text(value) for _, value in page)


def _project_number(server: Server, project: str, *, create: bool) -> int:
    name = {"name": project.encode("utf-8", "surrogateescape")}
    find = "SELECT number FROM stepcheck.projects WHERE sha256(name) = sha256(%(name)s)"
    add = "INSERT INTO stepcheck.projects (name) VALUES (%(name)s) ON CONFLICT DO NOTHING"
    while not (rows := server.rows(find, name)) and create:
        server.rows(add, name)
    return rows[0][0] if rows else _NO_PROJECT


def _stored(value: object) -> object:
    if isinstance(value, list):
        return list(map(_stored, value))
    return value.encode() if isinstance(value, str) else value


def _text(stored: bytes) -> str:
    return stored.decode("utf-8", "replace")


def _texts(row: Row) -> list[Any]:
    return [_text(value) if isinstance(value, bytes) else value for value in row]
