"""The commands for flows and their runs."""
