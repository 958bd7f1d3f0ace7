"""The ledger in a PostgreSQL database, which many machines and projects share."""
