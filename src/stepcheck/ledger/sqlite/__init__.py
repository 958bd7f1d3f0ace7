"""The ledger in one SQLite file, which needs no set-up."""

from stepcheck.ledger.sqlite.store import SqliteLedger

__all__ = ["SqliteLedger"]
