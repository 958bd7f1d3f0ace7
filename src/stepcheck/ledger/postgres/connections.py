"""Connections that neither hang nor outlive their process, and a pool that outlasts their loss."""

import os
import sys
import threading
import time
from collections.abc import Callable, Generator, Mapping
from contextlib import suppress
from typing import Any, TypeVar
from urllib.parse import unquote
from weakref import WeakSet

import psycopg
from psycopg.conninfo import conninfo_to_dict, make_conninfo

from stepcheck.ledger.model import LedgerError
from stepcheck.ledger.postgres.faults import explained, is_passing
from stepcheck.ledger.postgres.poolers import refuse_shared_sessions
from stepcheck.settings.ledger_url import URL_HELP, LedgerUrl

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
    """Any thread may call it. Each statement is its own transaction."""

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
            raise explained(self.name, error) from None

    def connect(self, *, is_first: bool = False) -> Connection:
        connection = self._dial()
        try:
            if is_first:
                refuse_shared_sessions(self.name, self._dial, connection)
            connection.rows(_SESSION)
        except BaseException:
            connection.close()
            raise
        return connection

    def rows(self, query: str, values: Mapping[str, object] | None = None) -> list[Row]:
        """The statement must be safe to send twice."""
        return self.patiently(lambda: self._once(query, values))

    def patiently(self, attempt: Callable[[], T]) -> T:
        deadline, pause = None, 0.01
        while True:
            try:
                return attempt()
            except psycopg.Error as error:
                deadline = deadline or time.monotonic() + PATIENCE_S
                if not is_passing(error) or time.monotonic() > deadline:
                    raise explained(self.name, error) from None
            except UnicodeError as error:
                raise explained(self.name, error) from None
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
