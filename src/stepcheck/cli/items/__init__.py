"""The commands for items, and `grade`."""
