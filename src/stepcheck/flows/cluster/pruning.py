"""Deletes the rows about calls and workers that nothing can need any more. No event is touched."""

from stepcheck.ledger.postgres import PostgresLedger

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
    """In every project: the claims of runs that finished long ago, then workers as long silent."""
    while len(ledger.rows(_CLAIMS, {})) == _BATCH:
        pass
    ledger.rows(_WORKERS, {})
