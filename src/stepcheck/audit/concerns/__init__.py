"""Checks that were made easier, and unfinished work that is called finished. Pure."""
