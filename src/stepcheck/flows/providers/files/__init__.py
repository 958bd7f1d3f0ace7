"""Reads, changes and checks files."""
