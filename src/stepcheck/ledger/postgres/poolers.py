"""Refuses a pooler that moves its clients between the server's sessions.

Locks, settings and prepared statements belong to a session. No pooler tells a client its mode, so
two clients take turns to ask which session they have. In session mode each keeps its own. A pooler
that shares sessions gives both the same if it prefers the last one used, and otherwise moves them.
"""

import time
from collections.abc import Callable
from contextlib import closing
from typing import Any

import psycopg

from stepcheck.ledger.model import LedgerError

_Connection = psycopg.Connection[Any]
_ROUNDS = 8  # in a busy pool, other clients can make one round look right
_WAIT_S = 1.0
_POLL_INTERVAL_S = 0.001
_WHICH = b"SELECT pg_backend_pid()"


def refuse_shared_sessions(
    name: str, connect: Callable[[], _Connection], ours: _Connection
) -> None:
    """Raises unless `ours` has a session to itself. It sets nothing that others could inherit."""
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
        other.pgconn.send_query(_WHICH)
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
    [(session,)] = connection.execute(_WHICH, prepare=False).fetchall()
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
