"""Connections to PostgreSQL: a pool that reconnects, a check for poolers, and clear errors."""

import os
import sys
import threading
import time
from collections.abc import Callable, Generator, Mapping
from contextlib import closing, suppress
from typing import Any, TypeVar
from urllib.parse import unquote
from weakref import WeakSet

import psycopg
from psycopg.conninfo import conninfo_to_dict, make_conninfo

from stepcheck.ledger.model import DamagedError, LedgerError, TransientError
from stepcheck.ledger.url import URL_HELP, LedgerUrl

T = TypeVar("T")
Row = tuple[Any, ...]

PATIENCE_S = 60.0
SILENCE_S = 35.0
_POOL_SIZE = 4
_DEFAULTS = {
    "connect_timeout": "4",
    "fallback_application_name": "stepcheck",
    "keepalives_idle": "10",
    "keepalives_interval": "3",
    "keepalives_count": "3",
    "tcp_user_timeout": "20000",
}
# The server's keepalives free the locks of a machine that has vanished. Every commit is waited
# for, since the server may crash while its clients live on.
_SESSION = """SELECT set_config(name, wanted, false) FROM pg_settings JOIN (VALUES
        ('default_transaction_isolation', 'read committed'), ('statement_timeout', '30s'),
        ('idle_session_timeout', '0'), ('synchronous_commit', 'on'), ('tcp_keepalives_idle', '10'),
        ('tcp_keepalives_interval', '3'), ('tcp_keepalives_count', '3')
    ) AS ours (name, wanted) USING (name) WHERE name <> 'synchronous_commit' OR setting = 'off'"""


class Connection(psycopg.Connection[Row]):
    """A connection that gives up on a server that has gone silent."""

    def wait(self, gen: Generator[Any, Any, T], *args: Any, **options: Any) -> T:
        return super().wait(self._unless_silent(gen), *args, **options)

    def _unless_silent(self, steps: Generator[Any, Any, T]) -> Generator[Any, Any, T]:
        """Keepalives do not notice a frozen server or proxy, whose system still answers them."""
        heard = time.monotonic()
        try:
            wanted = next(steps)
            while True:
                if ready := (yield wanted):
                    heard = time.monotonic()
                elif time.monotonic() - heard > SILENCE_S:
                    raise psycopg.OperationalError(f"no reply for {SILENCE_S:g} seconds")
                wanted = steps.send(ready)
        except StopIteration as end:
            result: T = end.value
            return result

    def rows(self, query: str, values: Mapping[str, object] | None = None) -> list[Row]:
        cursor = self.execute(query, values, binary=True)
        return cursor.fetchall() if cursor.rownumber is not None else []


_connections: WeakSet[Connection] = WeakSet()


def _disown() -> None:
    """A forked child must not speak on its parent's connections, nor keep their locks alive."""
    nothing = os.open(os.devnull, os.O_RDWR)
    for connection in _connections:
        with suppress(psycopg.Error):
            os.dup2(nothing, connection.fileno(), inheritable=False)
            connection.close()
    os.close(nothing)


if sys.platform != "win32":
    os.register_at_fork(after_in_child=_disown)


class Server:
    """A small pool of connections to one server.

    Any thread may call it. Each statement is its own transaction.
    """

    def __init__(self, url: LedgerUrl) -> None:
        """Connects at once, and without patience, so that a wrong address is soon told."""
        self.name = url.shown
        try:
            secrets = {key: unquote(value) for key, value in url.secrets.items()}
            given = {**_DEFAULTS, **conninfo_to_dict(url.shown), **secrets}
            self._address = make_conninfo("", **given | {"client_encoding": "UTF8"})
        except (psycopg.Error, UnicodeError):  # its words may quote a misplaced password
            message = "the ledger's URL is not well formed, or has an unknown parameter"
            raise LedgerError(message, URL_HELP) from None
        self._turns = threading.BoundedSemaphore(_POOL_SIZE)
        self._is_closed = False
        try:
            self._idle = [self.connect(is_first=True)]
        except (psycopg.Error, UnicodeError) as error:
            raise _ledger_error(self.name, error) from None

    def connect(self, *, is_first: bool = False) -> Connection:
        connection = self._dial()
        try:
            if is_first:
                _refuse_shared_sessions(self.name, self._dial, connection)
            connection.rows(_SESSION)
        except BaseException:
            connection.close()
            raise
        return connection

    def rows(self, query: str, values: Mapping[str, object] | None = None) -> list[Row]:
        """Runs one statement, which must be safe to send twice."""
        return self.patiently(lambda: self._once(query, values))

    def patiently(self, attempt: Callable[[], T]) -> T:
        """Repeats `attempt` through transient faults, for up to `PATIENCE_S`."""
        deadline, pause = None, 0.01
        while True:
            try:
                return attempt()
            except psycopg.Error as error:
                deadline = deadline or time.monotonic() + PATIENCE_S
                if not _is_transient(error) or time.monotonic() > deadline:
                    raise _ledger_error(self.name, error) from None
            except UnicodeError as error:
                raise _ledger_error(self.name, error) from None
            time.sleep(pause)
            pause = min(pause * 2, 0.5)

    def close(self) -> None:
        self._is_closed = True
        with suppress(IndexError):
            while True:
                self._idle.pop().close()

    def _dial(self) -> Connection:
        connection = Connection.connect(self._address, autocommit=True)
        _connections.add(connection)
        return connection

    def _once(self, query: str, values: Mapping[str, object] | None) -> list[Row]:
        # The wait is bounded, or a thousand threads would each sit out a dead server in turn.
        if not self._turns.acquire(timeout=SILENCE_S):
            raise psycopg.OperationalError("no connection became free")
        try:
            connection = self._take()
            try:
                rows = connection.rows(query, values)
            except BaseException:
                connection.close()
                raise
            self._idle.append(connection)
            if self._is_closed:
                self.close()
            return rows
        finally:
            self._turns.release()

    def _take(self) -> Connection:
        if self._is_closed:
            raise LedgerError(f"the ledger {self.name} is closed", "open it again")
        with suppress(IndexError):
            return self._idle.pop()
        return self.connect()


_Connection = psycopg.Connection[Any]
_ROUNDS = 8  # in a busy pool, other clients can make one round look right
_WAIT_S = 1.0
_POLL_INTERVAL_S = 0.001
_SESSION_ID = b"SELECT pg_backend_pid()"


def _refuse_shared_sessions(
    name: str, connect: Callable[[], _Connection], ours: _Connection
) -> None:
    """Refuses a pooler that moves its clients between the server's sessions.

    Locks, settings and prepared statements belong to a session. No pooler tells a client its mode,
    so two clients take turns to ask which session they have. In session mode each keeps its own. A
    pooler that shares sessions gives both the same if it prefers the last one used, and otherwise
    moves them. This sets nothing that others could inherit.
    """
    session = _session_of(ours)
    if session == ours.info.backend_pid:  # a pooler makes up the number that it greets with
        return
    with closing(connect()) as other:
        if _shares_sessions(ours, session, other):
            raise LedgerError(
                f"the ledger {name} is behind a pooler, such as PgBouncer, in transaction or "
                "statement mode, where a run's lock cannot hold",
                "give the address of PostgreSQL itself, or set `pool_mode = session` for this "
                "database; nothing was changed",
            )


def _shares_sessions(ours: _Connection, session: int, other: _Connection) -> bool:
    for _ in range(_ROUNDS):
        other.pgconn.send_query(_SESSION_ID)
        is_served = _has_reply(other, _WAIT_S)
        # Twice, since two sessions that take turns would otherwise look like one each.
        if {_session_of(ours), _session_of(ours)} != {session}:
            return True
        # A full pool serves in order. If ours has overtaken the other, it holds its own session.
        if not is_served and not _has_reply(other, _WAIT_S / 10):
            return False
        replies = list(iter(other.pgconn.get_result, None))
        if any(one.ntuples and one.get_value(0, 0) == b"%d" % session for one in replies):
            return True
    return False


def _session_of(connection: _Connection) -> int:
    [(session,)] = connection.execute(_SESSION_ID, prepare=False).fetchall()
    return int(session)


def _has_reply(connection: _Connection, seconds: float) -> bool:
    deadline = time.monotonic() + seconds
    while True:
        connection.pgconn.consume_input()
        if not connection.pgconn.is_busy():
            return True
        if time.monotonic() > deadline:
            return False
        time.sleep(_POLL_INTERVAL_S)


_LOGIN = (
    "refused the login",
    "check the user and the password (in the URL, PGPASSWORD or ~/.pgpass), and pg_hba.conf",
)
_UNREACHED = (
    "cannot be reached",
    "start the server, or correct the host and port in --ledger or STEPCHECK_LEDGER",
)
_CROWDED = ("has no connection to spare", "raise the server's max_connections")
_SLOW = ("took too long", "look in pg_stat_activity for a transaction that was left open")
_TLS = ("cannot be reached over TLS", "check `sslmode` and `sslrootcert` in the URL")
_MISSPELT = ("cannot be opened", "correct that parameter in the URL")
_UNFIT = ("cannot take that value", "use valid UTF-8, short ids, and values below 500 MB")
# libpq gives no code for a failure to connect.
_BY_WORDS = {
    "too many": _CROWDED,  # before `role "` and `database "`, as each can have a limit of its own
    "password": _LOGIN,
    "authentication": _LOGIN,
    "pg_hba.conf": _LOGIN,
    'role "': _LOGIN,
    'database "': ("cannot be opened", "make the database with `createdb`, or correct its name"),
    "connection slots": _CROWDED,
    "certificate": _TLS,
    "support SSL": _TLS,
    ' value: "': _MISSPELT,
    "invalid port": _MISSPELT,
    "invalid integer": _MISSPELT,
}
_BY_CODE = {
    "22": _UNFIT,
    "23": ("refused a change", "run `stepcheck ledger verify`; nothing was written"),
    "25006": ("is read-only", "give the address of the primary server"),
    "42501": (
        "may not be used by this role",
        "grant it CREATE on the database, or membership of the role that owns schema `stepcheck`",
    ),
    "53100": ("cannot be written: the disk is full", "free some space on the server"),
    "54": _UNFIT,
    "55P03": _SLOW,
    "57014": _SLOW,
}
_DAMAGE = ("XX001", "XX002", "3F000", "42P01", "42703", "42883")


def _is_transient(error: psycopg.Error) -> bool:
    """A lost connection, a server that is going down or coming up, or a deadlock."""
    if error.sqlstate is None:
        return isinstance(error, psycopg.OperationalError)
    return error.sqlstate.startswith(("08", "40", "57P"))


def _ledger_error(name: str, error: Exception) -> LedgerError:
    """Turns a fault of PostgreSQL or of the network into an error that says what to do."""
    detail = " ".join(str(error).partition("\n")[0].split())
    code = getattr(error, "sqlstate", None) or ""
    if code in _DAMAGE:
        return DamagedError(f"the ledger {name}", detail)
    if not isinstance(error, psycopg.Error):
        cause, help = _UNFIT
    elif _is_transient(error):
        cause, help = next((_BY_WORDS[word] for word in _BY_WORDS if word in detail), _UNREACHED)
    else:
        other = ("cannot be used", "check the URL, and the server's log")
        cause, help = _BY_CODE.get(code) or _BY_CODE.get(code[:2], other)
    kind = TransientError if (cause, help) in (_UNREACHED, _CROWDED, _SLOW) else LedgerError
    return kind(f"the ledger {name} {cause} ({detail})", help)
