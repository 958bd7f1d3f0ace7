"""The ledger in one SQLite file, which needs no set-up."""
