"""A stream is locked while its row in `locks` names an advisory lock that some session holds.

Each holder picks a new key, and holds it on a connection of its own. So after a lost connection it
can always take its key again, which counts for nothing if the row has since been taken or deleted.
And to break a lock needs no right over the holder's session.
"""

import os
import socket
import threading
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager, suppress

import psycopg

from stepcheck.ledger.model import busy
from stepcheck.ledger.postgres.connections import Connection, Server

_POLL_INTERVAL_S = 0.1
_ROW = "stepcheck.locks WHERE project = %(project)s AND stream = %(stream)s"
_TAKE = """INSERT INTO stepcheck.locks AS old VALUES (%(project)s, %(stream)s, %(key)s, %(holder)s)
    ON CONFLICT (project, stream) DO UPDATE SET key = excluded.key, holder = excluded.holder
    WHERE old.key = excluded.key OR NOT stepcheck.is_held(old.key) RETURNING true"""

HOLDER = f"SELECT holder FROM {_ROW} AND stepcheck.is_held(key)"
BREAK = f"DELETE FROM {_ROW}"


@contextmanager
def holding(server: Server, stream: str, row: Mapping[str, object]) -> Iterator[None]:
    with closing(_Key(server)) as key:
        holder = os.fsencode(f"process {os.getpid()} on {socket.gethostname()}")
        values = {**row, "key": key.number, "holder": holder}
        if not server.rows(_TAKE, values):
            found = server.rows(HOLDER, row)
            raise busy(stream, found[0][0].decode("utf-8", "replace") if found else None)
        try:
            yield
        finally:
            # Closing frees it too, but the server may take a moment to notice.
            key.send_last(f"{BREAK} AND key = %(key)s", values)


class _Key:
    """An advisory lock that is taken again whenever its connection is lost."""

    def __init__(self, server: Server) -> None:
        self.number = int.from_bytes(os.urandom(8)) >> 1
        self._server, self._done = server, threading.Event()
        self._connection = server.patiently(self._take)
        self._keeper = threading.Thread(target=self._keep, daemon=True)
        self._keeper.start()

    def send_last(self, query: str, values: Mapping[str, object]) -> None:
        self._stop_keeping()
        with suppress(psycopg.Error):
            self._connection.rows(query, values)

    def close(self) -> None:
        self._stop_keeping()
        self._connection.close()

    def _stop_keeping(self) -> None:
        self._done.set()
        self._keeper.join()

    def _take(self) -> Connection:
        connection = self._server.connect()
        try:
            # Shared, since the server may not yet know that the last connection is lost.
            connection.rows("SELECT FROM pg_advisory_lock_shared(%(key)s)", {"key": self.number})
        except BaseException:
            connection.close()
            raise
        return connection

    def _keep(self) -> None:
        while not self._done.wait(_POLL_INTERVAL_S):
            try:
                self._connection.pgconn.consume_input()
            except psycopg.Error:
                self._connection.close()
                with suppress(psycopg.Error):
                    self._connection = self._take()
