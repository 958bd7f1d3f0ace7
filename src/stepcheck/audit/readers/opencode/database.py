"""Reads OpenCode's SQLite database without changing it, also while the client writes to it."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from stepcheck._util import sources
from stepcheck.audit.events import Event, Gap, Place, Session, Unknown
from stepcheck.audit.readers.attribution import subagent_work
from stepcheck.audit.readers.fields import Json, iso_time, mapping, number, text
from stepcheck.audit.readers.format import Recording
from stepcheck.audit.readers.jsonl import too_deep, values_in
from stepcheck.audit.readers.opencode.messages import Messages
from stepcheck.audit.readers.opencode.version_2 import first_folder
from stepcheck.audit.readers.registry import not_a_transcript
from stepcheck.audit.readers.transcript_file import SessionFilter, TranscriptFile
from stepcheck.errors import InputError

if TYPE_CHECKING:
    from sqlite3 import Connection

MAGIC = b"SQLite format 3\0"
_SESSION = {"id", "parent_id", "directory", "time_created", "time_updated"}
_MESSAGE = {"id", "session_id", "time_created", "data"}
# OpenCode 2 copies the sessions of version 1 when it first starts. Both may then go on writing.
_VERSION_1 = {"session": _SESSION, "message": _MESSAGE, "part": {"id", "message_id", "data"}}
_VERSION_2 = {"session_v2": _SESSION, "session_message": _MESSAGE | {"type", "seq"}}


class _Row(NamedTuple):
    id: str
    parent: Any
    directory: Any
    created: Any
    updated: Any
    revert: Any
    is_version_2: bool


class _Session(NamedTuple):
    row: _Row
    descendants: list[_Row]


def discover(project: Path | None) -> Iterator[Path]:
    data = Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local/share") / "opencode"
    chosen = os.environ.get("OPENCODE_DB")
    for path in filter(Path.is_file, [data / chosen] if chosen else data.glob("opencode*.db")):
        found = True  # the audit will say why it cannot be read
        with suppress(InputError), _opened(path) as database:
            wanted = SessionFilter(project, None, 1)
            found = bool(_sessions(database, wanted) or _later_tables(database))
        if found:
            yield path


def recordings(source: TranscriptFile) -> Iterator[Recording]:
    """Each must be read before the next is asked for: the database is closed after the last."""
    with source.as_file() as path, _opened(path) as database:
        for session in _sessions(database, source.wanted or SessionFilter(None, None, None)):
            yield Recording(_events(database, session), session.row.id)
        for table in _later_tables(database):
            yield Recording([Unknown(Place(1), table, like_work=True)], table)


@contextmanager
def _faults() -> Iterator[None]:
    import sqlite3

    try:
        yield
    except (sqlite3.Error, OSError) as error:
        sources.will_read(None)  # the cause may pass, as a lock does
        help = "copy it again along with its -wal file, or audit the output of `opencode export`"
        raise InputError(f"the database cannot be read: {error}", help) from None
    except RecursionError:
        raise too_deep("a row of the database") from None


@contextmanager
def _opened(path: Path) -> Iterator[Connection]:
    import sqlite3

    path = path.resolve()
    with _faults(), ExitStack() as stack:
        # Even read-only, SQLite makes the -wal and -shm files that it does not find.
        wal, shared = Path(f"{path}-wal"), Path(f"{path}-shm")
        for log in filter(sources.is_file, (wal, Path(f"{path}-journal"))):
            sources.will_read(log)
        if wal.exists() and not shared.exists():
            path = stack.enter_context(_copied(path, wal))
        in_use = wal.exists() or Path(f"{path}-journal").exists()
        address = f"{path.as_uri()}?{'mode=ro' if in_use else 'immutable=1'}"
        database = stack.enter_context(closing(sqlite3.connect(address, uri=True)))
        database.text_factory = lambda data: data.decode(errors="replace")
        database.execute("BEGIN")  # one snapshot for all that follows
        is_known = _holds(database, _VERSION_1) or _holds(database, _VERSION_2)
        if not is_known and any("migration" not in name for name in _tables(database)):
            raise not_a_transcript("it is an SQLite database, but not OpenCode's")
        yield database


@contextmanager
def _copied(path: Path, wal: Path) -> Iterator[Path]:
    from shutil import copyfile
    from tempfile import TemporaryDirectory

    with TemporaryDirectory(prefix="stepcheck-") as folder:
        copyfile(wal, Path(folder, "copy-wal"))
        yield copyfile(path, Path(folder, "copy"))


def _tables(database: Connection) -> list[str]:
    query = "SELECT name FROM sqlite_master WHERE type IN ('table', 'view')"
    return [name for (name,) in database.execute(query)]


def _later_tables(database: Connection) -> list[str]:
    """Tables of sessions that a later version has added, which must not be passed over quietly."""
    return [name for name in _tables(database) if re.fullmatch(r"session_v(?!2$)\d+", name)]


def _holds(database: Connection, tables: dict[str, set[str]]) -> bool:
    return all(_columns(database, table) >= needed for table, needed in tables.items())


def _columns(database: Connection, table: str) -> set[str]:
    """Empty for a view, whose query could run for ever."""
    query = "SELECT 1 FROM sqlite_master WHERE type = 'table' AND name = ?"
    if not database.execute(query, (table,)).fetchone():
        return set()
    return {name for (name,) in database.execute("SELECT name FROM pragma_table_info(?)", (table,))}


def _rows(database: Connection) -> list[_Row]:
    """Every session, the most recently changed last. Of two copies, the one that went further."""
    rows: list[_Row] = []
    for table, layout in (("session_v2", _VERSION_2), ("session", _VERSION_1)):
        if _holds(database, layout):
            revert = "revert" if "revert" in _columns(database, table) else "NULL"
            query = (
                "SELECT CAST(id AS TEXT), parent_id, directory, time_created, time_updated, "
                f"{revert}, {int(layout is _VERSION_2)} FROM {table}"
            )
            rows += map(_Row._make, database.execute(query))
    latest = {row.id: row for row in sorted(rows, key=_age)}
    return sorted(latest.values(), key=_age)


def _age(row: _Row) -> tuple[int, str]:
    return number(row.updated) or 0, row.id or ""


def _sessions(database: Connection, wanted: SessionFilter) -> list[_Session]:
    """The top-level sessions that are wanted, the most recently changed last."""
    rows = _rows(database)
    known = {row.id for row in rows}
    children: dict[str, list[_Row]] = {}
    for row in rows:
        children.setdefault(row.parent, []).append(row)
    found = []
    for row in rows:
        is_elsewhere = wanted.project and not Path(_folder(row)).is_relative_to(wanted.project)
        is_recent = wanted.since is None or (number(row.updated) or 0) >= wanted.since * 1_000
        if row.parent in known or is_elsewhere or not is_recent:
            continue
        if any(_has_rows(database, table, row.id) for table in ("message", "session_message")):
            family = [row]
            for member in family:
                family += children.pop(member.id, ())
            found.append(_Session(row, family[1:]))
    return found[-(wanted.last or 0) :]


def _folder(row: _Row) -> str:
    return row.directory if isinstance(row.directory, str) else ""


def _has_rows(database: Connection, table: str, session: str) -> bool:
    if "session_id" not in _columns(database, table):
        return False
    query = f"SELECT 1 FROM {table} WHERE session_id = ? LIMIT 1"
    return database.execute(query, (session,)).fetchone() is not None


def _events(database: Connection, session: _Session) -> Iterator[Event]:
    with _faults():
        row = session.row
        folder = _first_folder(database, row)
        yield Session(folder or None, began=iso_time(row.created), id=row.id)
        reader = Messages(text(_decoded(row.revert), "messageID"), folder)
        children = _Children(database, session.descendants)
        for _, name in _listed(database, row):
            yield from _read(database, row, name, reader, children)
        yield from children.work_until(None, Place(max(reader.position, 1)))
        # Each version has a table that it is moving to, and does not use yet.
        if not reader.position:
            yield Unknown(Place(1), "session_message", like_work=True)
        elif row.is_version_2 and _has_rows(database, "session_part", row.id):
            yield Unknown(Place(1), "session_part", like_work=True)


def _first_folder(database: Connection, row: _Row) -> str:
    query = (
        "SELECT data FROM session_message WHERE session_id = ? AND type = 'location-switched' "
        "ORDER BY seq"
    )
    moves = database.execute(query, (row.id,)) if row.is_version_2 else ()
    return first_folder((_decoded(data) for (data,) in moves), _folder(row))


def _listed(database: Connection, row: _Row) -> list[tuple[int, str]]:
    table, order = ("session_message", "seq") if row.is_version_2 else ("message", "time_created")
    query = f"SELECT time_created, id FROM {table} WHERE session_id = ? ORDER BY {order}, id"
    return [(number(time) or 0, name) for time, name in database.execute(query, (row.id,))]


def _read(
    database: Connection, session: _Row, name: str, reader: Messages, children: _Children
) -> Iterator[Event]:
    if session.is_version_2:
        query = "SELECT CAST(type AS TEXT), data FROM session_message WHERE id = ?"
        kind, data = database.execute(query, (name,)).fetchone() or (None, None)
        message = _decoded(data)
        yield from reader.read(message and message | {"id": name, "type": kind}, children)
        return
    row = database.execute("SELECT data FROM message WHERE id = ?", (name,)).fetchone()
    rows = database.execute("SELECT data FROM part WHERE message_id = ? ORDER BY id", (name,))
    parts = [_decoded(data) for (data,) in rows]
    if not all(parts):
        yield Gap(Place(reader.position + 1), "a part is not valid JSON", damage=True)
    info = _decoded(row and row[0]) | {"id": name}
    yield from reader.read({"info": info, "parts": list(filter(None, parts))}, children)


def _decoded(data: object) -> Json:
    raw = data.encode() if isinstance(data, str) else data
    return mapping(next(iter(values_in(raw)), None)) if isinstance(raw, bytes) else {}


class _Children:
    """Gives subagents' messages in the order of time, so that resumed and background ones fit."""

    def __init__(self, database: Connection, sessions: list[_Row]) -> None:
        self._database = database
        unread = [(*row, session) for session in sessions for row in _listed(database, session)]
        self._unread = sorted(unread, key=lambda row: row[0])[::-1]
        self._readers = {row.id: Messages(folder=_folder(row)) for *_, row in unread}
        self._reading = False

    def holds(self, session: str) -> bool:
        return session in self._readers if session else bool(self._readers)

    def work_until(self, time: int | None, at: Place) -> Iterator[Event]:
        if self._reading:  # a subagent's own subagents are in the same queue
            return
        self._reading = True
        while self._unread and (time is None or self._unread[-1][0] <= time):
            _, name, session = self._unread.pop()
            events = _read(self._database, session, name, self._readers[session.id], self)
            yield from subagent_work(events, session.id, lambda _: at)
        self._reading = False
