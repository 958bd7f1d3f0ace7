"""Reads OpenCode's SQLite database without changing it, also while the client writes to it."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from stepcheck.audit.events import Event, Gap, Place, Session, Unknown
from stepcheck.audit.readers.attribution import subagent_work
from stepcheck.audit.readers.fields import Json, iso_time, mapping, number, text
from stepcheck.audit.readers.format import Recording
from stepcheck.audit.readers.jsonl import too_deep, values_in
from stepcheck.audit.readers.opencode.messages import Messages
from stepcheck.audit.readers.registry import not_a_transcript
from stepcheck.audit.readers.transcript_file import SessionFilter, TranscriptFile
from stepcheck.errors import InputError

if TYPE_CHECKING:
    from sqlite3 import Connection

MAGIC = b"SQLite format 3\0"
_COLUMNS = {
    "session": {"id", "parent_id", "directory", "time_created", "time_updated"},
    "message": {"id", "session_id", "time_created", "data"},
    "part": {"id", "message_id", "data"},
}


class _Session(NamedTuple):
    id: str
    directory: str
    created: Any
    undone_from: str
    descendants: list[str]


def discover(project: Path | None) -> Iterator[Path]:
    data = Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local/share") / "opencode"
    chosen = os.environ.get("OPENCODE_DB")
    for path in filter(Path.is_file, [data / chosen] if chosen else data.glob("opencode*.db")):
        found = True  # the audit will say why it cannot be read
        with suppress(InputError), _opened(path) as database:
            found = bool(_sessions(database, SessionFilter(project, None, 1)))
        if found:
            yield path


def recordings(source: TranscriptFile) -> Iterator[Recording]:
    """Each must be read before the next is asked for: the database is closed after the last."""
    with source.as_file() as path, _opened(path) as database:
        for session in _sessions(database, source.wanted or SessionFilter(None, None, None)):
            yield Recording(_events(database, session), session.id)


@contextmanager
def _faults() -> Iterator[None]:
    import sqlite3

    try:
        yield
    except (sqlite3.Error, OSError) as error:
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
        if wal.exists() and not shared.exists():
            path = stack.enter_context(_copied(path, wal))
        in_use = wal.exists() or Path(f"{path}-journal").exists()
        address = f"{path.as_uri()}?{'mode=ro' if in_use else 'immutable=1'}"
        database = stack.enter_context(closing(sqlite3.connect(address, uri=True)))
        database.text_factory = lambda data: data.decode(errors="replace")
        database.execute("BEGIN")  # one snapshot for all that follows
        if not all(_columns(database, table) >= needed for table, needed in _COLUMNS.items()):
            raise not_a_transcript("it is an SQLite database, but not OpenCode's")
        yield database


@contextmanager
def _copied(path: Path, wal: Path) -> Iterator[Path]:
    from shutil import copyfile
    from tempfile import TemporaryDirectory

    with TemporaryDirectory(prefix="stepcheck-") as folder:
        copyfile(wal, Path(folder, "copy-wal"))
        yield copyfile(path, Path(folder, "copy"))


def _columns(database: Connection, table: str) -> set[str]:
    """Empty for a view, whose query could run for ever."""
    query = "SELECT 1 FROM sqlite_master WHERE type = 'table' AND name = ?"
    if not database.execute(query, (table,)).fetchone():
        return set()
    return {name for (name,) in database.execute("SELECT name FROM pragma_table_info(?)", (table,))}


def _sessions(database: Connection, wanted: SessionFilter) -> list[_Session]:
    """The top-level sessions that are wanted, the most recently changed last."""
    revert = "revert" if "revert" in _columns(database, "session") else "NULL"
    rows = database.execute(
        "SELECT CAST(id AS TEXT), parent_id, directory, time_created, time_updated, "
        f"{revert} FROM session ORDER BY time_updated, id"
    ).fetchall()
    known = {row[0] for row in rows}
    children: dict[str, list[str]] = {}
    for name, parent, *_ in rows:
        children.setdefault(parent, []).append(name)
    found = []
    for name, parent, directory, created, updated, undone in rows:
        folder = directory if isinstance(directory, str) else ""
        if parent in known or (wanted.project and not Path(folder).is_relative_to(wanted.project)):
            continue
        is_recent = wanted.since is None or (number(updated) or 0) >= wanted.since * 1_000
        if is_recent and (_has_rows(database, "message", name) or _is_newer(database, name)):
            family = [name]
            for member in family:
                family += children.pop(member, ())
            undone_from = text(_decoded(undone), "messageID")
            found.append(_Session(name, folder, created, undone_from, family[1:]))
    return found[-(wanted.last or 0) :]


def _has_rows(database: Connection, table: str, session: str) -> bool:
    query = f"SELECT 1 FROM {table} WHERE session_id = ? LIMIT 1"
    return database.execute(query, (session,)).fetchone() is not None


def _is_newer(database: Connection, session: str) -> bool:
    """Whether the session is kept in the table that the client is moving to."""
    exists = "session_id" in _columns(database, "session_message")
    return exists and _has_rows(database, "session_message", session)


def _events(database: Connection, session: _Session) -> Iterator[Event]:
    with _faults():
        yield Session(session.directory or None, began=iso_time(session.created), id=session.id)
        reader, children = Messages(session.undone_from), _Children(database, session.descendants)
        for _, name in _listed(database, session.id):
            yield from _read(database, name, reader, children)
        yield from children.work_until(None, Place(max(reader.position, 1)))
        if not reader.position:
            yield Unknown(Place(1), "session_message", like_work=True)


def _listed(database: Connection, session: str) -> list[tuple[int, str]]:
    query = "SELECT time_created, id FROM message WHERE session_id = ? ORDER BY time_created, id"
    return [(number(time) or 0, name) for time, name in database.execute(query, (session,))]


def _read(
    database: Connection, name: str, reader: Messages, children: _Children
) -> Iterator[Event]:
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

    def __init__(self, database: Connection, sessions: list[str]) -> None:
        self._database = database
        unread = [(*row, session) for session in sessions for row in _listed(database, session)]
        self._unread = sorted(unread, key=lambda row: row[0])[::-1]
        self._readers = {session: Messages() for *_, session in unread}
        self._reading = False

    def holds(self, session: str) -> bool:
        return session in self._readers if session else bool(self._readers)

    def work_until(self, time: int | None, at: Place) -> Iterator[Event]:
        if self._reading:  # a subagent's own subagents are in the same queue
            return
        self._reading = True
        while self._unread and (time is None or self._unread[-1][0] <= time):
            _, name, session = self._unread.pop()
            events = _read(self._database, name, self._readers[session], self)
            yield from subagent_work(events, session, lambda _: at)
        self._reading = False
