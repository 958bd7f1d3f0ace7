"""The calls that a driver hands to other workers. Each is claimed once, and settled once.

Both are unique inserts, so no retry repeats an effect, and no late result replaces another. Every
statement here is safe to send again after a lost connection.
"""

from collections.abc import Collection
from typing import Any

import msgspec
from msgspec import Struct

from stepcheck.flows.calls import Outcome, Request
from stepcheck.flows.providers.processes.identity import Identity
from stepcheck.ledger.postgres.store import PostgresLedger

_THIS_RUN = "project = %(project)s AND run = %(run)s"
_ITS_LOCK = "stepcheck.locks WHERE project = %(project)s AND stream = convert_to(%(run)s, 'UTF8')"
# After a restart of the server, everyone is given the time to be heard from again.
_SILENCE = "extract(epoch FROM now() - greatest(seen, pg_postmaster_start_time()))"


class Work(Struct, frozen=True):
    """All that another worker needs to perform a call."""

    request: Request
    folder: str
    secret_names: tuple[str, ...]
    nonce: str = ""


class Claim(Struct, frozen=True):
    call: str
    worker: Identity
    silent_s: float


class Calls:
    """One run's offers, claims and results in PostgreSQL."""

    def __init__(self, ledger: PostgresLedger, run_id: str) -> None:
        self._ledger, self._run = ledger, {"project": ledger.project_number, "run": run_id}

    def lock_key(self) -> int | None:
        """The key of the run's lock, which changes whenever the run gets another driver."""
        rows = self._rows(f"SELECT key FROM {_ITS_LOCK}")
        return int(rows[0][0]) if rows else None

    def offer(self, call: str, work: Work, lock_key: int | None) -> bool:
        """Offers a call to any worker.

        False for a driver that was replaced: the claim that would bar its call may be pruned.
        """
        rows = self._rows(
            f"""WITH ours AS (SELECT FROM {_ITS_LOCK} AND key = %(key)s),
            offered AS (
                INSERT INTO stepcheck.offers (project, run, call, work)
                SELECT %(project)s, %(run)s, %(call)s, %(work)s FROM ours ON CONFLICT DO NOTHING)
            SELECT FROM ours""",
            call=call,
            work=msgspec.json.encode(work),
            key=lock_key,
        )
        return bool(rows)

    def claim(self, worker: Identity, token: str) -> tuple[str, Work] | None:
        """The oldest offer. `token` is new each time, and finds a claim whose reply was lost."""
        rows = self._rows(
            f"""WITH earlier AS (SELECT call, work FROM stepcheck.claims WHERE token = %(token)s),
            taken AS (
                DELETE FROM stepcheck.offers WHERE number = (
                    SELECT number FROM stepcheck.offers
                    WHERE {_THIS_RUN} AND NOT EXISTS (SELECT FROM earlier)
                    ORDER BY number LIMIT 1 FOR UPDATE SKIP LOCKED)
                RETURNING call, work),
            claimed AS (
                INSERT INTO stepcheck.claims (project, run, call, work, worker, token)
                SELECT %(project)s, %(run)s, call, work, %(worker)s, %(token)s FROM taken
                ON CONFLICT (project, run, call) DO NOTHING RETURNING call, work)
            SELECT * FROM earlier UNION ALL SELECT * FROM claimed""",
            worker=worker.text,
            token=token,
        )
        return (rows[0][0], msgspec.json.decode(rows[0][1], type=Work)) if rows else None

    def withhold(self, call: str) -> bool:
        """Claims it for nobody. True proves that no worker has it, or ever will."""
        self._rows(
            """INSERT INTO stepcheck.claims (project, run, call)
            VALUES (%(project)s, %(run)s, %(call)s) ON CONFLICT DO NOTHING""",
            call=call,
        )
        query = f"SELECT worker IS NULL FROM stepcheck.claims WHERE {_THIS_RUN} AND call = %(call)s"
        return bool(self._rows(query, call=call)[0][0])

    def was_offered(self, call: str) -> bool:
        where = f"WHERE {_THIS_RUN} AND call = %(call)s"
        return bool(
            self._rows(
                f"""SELECT FROM stepcheck.offers {where}
                UNION ALL SELECT FROM stepcheck.claims {where} AND worker IS NOT NULL""",
                call=call,
            )
        )

    def settle(self, call: str, outcome: Outcome) -> None:
        self._rows(
            """INSERT INTO stepcheck.results VALUES (%(project)s, %(run)s, %(call)s, %(outcome)s)
            ON CONFLICT DO NOTHING""",
            call=call,
            outcome=msgspec.json.encode(outcome),
        )

    def results(self, calls: Collection[str]) -> dict[str, Outcome]:
        query = f"""SELECT call, outcome FROM stepcheck.results
            WHERE {_THIS_RUN} AND call = ANY(%(calls)s)"""
        rows = self._rows(query, calls=list(calls))
        return {call: msgspec.json.decode(outcome, type=Outcome) for call, outcome in rows}

    def claims(self, calls: Collection[str]) -> list[Claim]:
        rows = self._rows(
            f"""SELECT call, worker, {_SILENCE} FROM stepcheck.claims
            LEFT JOIN stepcheck.workers USING (worker)
            WHERE {_THIS_RUN} AND call = ANY(%(calls)s) AND worker IS NOT NULL""",
            calls=list(calls),
        )
        return [Claim(call, Identity.parse(who), float(silent)) for call, who, silent in rows]

    def ask_to_stop(self, call: str) -> None:
        query = (
            f"UPDATE stepcheck.claims SET is_stopped = true WHERE {_THIS_RUN} AND call = %(call)s"
        )
        self._rows(query, call=call)

    def is_unwanted(self, call: str) -> bool:
        """It has been given up, or its run cancelled."""
        where = f"WHERE {_THIS_RUN} AND call = %(call)s"
        query = f"""SELECT FROM stepcheck.claims {where} AND NOT is_stopped
            AND NOT EXISTS (SELECT FROM stepcheck.results {where})"""
        return not self._rows(query, call=call)

    def clear_away(self) -> None:
        """Deletes the calls of a finished run, whose events hold every result."""
        self._rows(f"DELETE FROM stepcheck.offers WHERE {_THIS_RUN}")
        self._rows(
            f"""UPDATE stepcheck.claims SET work = NULL, is_stopped = true
            WHERE {_THIS_RUN} AND work IS NOT NULL"""
        )
        self._rows(f"DELETE FROM stepcheck.results WHERE {_THIS_RUN}")

    def _rows(self, query: str, **values: object) -> list[Any]:
        return self._ledger.rows(query, self._run | values)


def report_alive(ledger: PostgresLedger, worker: Identity) -> None:
    query = """INSERT INTO stepcheck.workers VALUES (%(worker)s, now())
        ON CONFLICT (worker) DO UPDATE SET seen = now()"""
    ledger.rows(query, {"worker": worker.text})


def silence_of(ledger: PostgresLedger, worker: Identity) -> float | None:
    """The seconds since a worker last reported. None for a process that is no worker."""
    query = f"SELECT {_SILENCE} FROM stepcheck.workers WHERE worker = %(worker)s"
    rows = ledger.rows(query, {"worker": worker.text})
    return float(rows[0][0]) if rows else None


KEPT_DAYS = 30
_BATCH = 5_000
"""Rows, so that no statement comes near its time limit."""
_LONG_AGO = f"now() - interval '{KEPT_DAYS} days'"
_CLAIMS = f"""DELETE FROM stepcheck.claims WHERE (project, run, call) IN (
    SELECT claims.project, run, call FROM stepcheck.claims JOIN stepcheck.streams
        ON streams.project = claims.project AND id = convert_to(run, 'UTF8')
    WHERE status IN ('passed', 'failed', 'unknown', 'cancelled') AND work IS NULL
        AND updated_ms < 1000 * extract(epoch FROM {_LONG_AGO})
        AND NOT EXISTS (SELECT FROM stepcheck.offers
            WHERE (offers.project, offers.run) = (claims.project, claims.run))
    LIMIT {_BATCH}) RETURNING true"""
# A stalled worker's silence is what breaks its locks, so none goes while it may hold one.
_WORKERS = f"""DELETE FROM stepcheck.workers WHERE seen < {_LONG_AGO}
    AND NOT EXISTS (SELECT FROM stepcheck.claims WHERE claims.worker = workers.worker)
    AND NOT EXISTS (SELECT FROM stepcheck.locks JOIN stepcheck.streams
        ON streams.project = locks.project AND id = stream
        WHERE stepcheck.is_held(key) AND updated_ms < 1000 * extract(epoch FROM {_LONG_AGO}))"""


def prune(ledger: PostgresLedger) -> None:
    """Deletes, in every project, the claims of long-finished runs and long-silent workers."""
    while len(ledger.rows(_CLAIMS, {})) == _BATCH:
        pass
    ledger.rows(_WORKERS, {})
