"""The commands `audit` and `stats`."""
