"""The ledger in a PostgreSQL database, which many machines and projects share."""

from stepcheck.ledger.postgres.store import PostgresLedger

__all__ = ["PostgresLedger"]
