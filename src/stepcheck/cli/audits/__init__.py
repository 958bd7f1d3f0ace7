"""`audit` and `stats`."""
