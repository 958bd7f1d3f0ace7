"""The commands that keep, show and share a ledger."""
