"""Checks a flow's YAML, and turns it into IR. Pure."""
