"""The append-only, hash-chained store of runs and items."""
