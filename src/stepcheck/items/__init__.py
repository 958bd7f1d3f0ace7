"""Tasks that wait to be clarified and done, kept as events in the ledger."""

KIND = "item"
"""Of their streams."""
