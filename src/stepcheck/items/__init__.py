"""BEFORE the work: tasks that wait to be clarified and done."""

KIND = "item"
"""Of their streams."""
