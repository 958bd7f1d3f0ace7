"""Holds a range of commits against the sessions that made it."""
