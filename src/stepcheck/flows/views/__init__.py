"""Runs as text for people. Nothing here reads or writes anything."""
