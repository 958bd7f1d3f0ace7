"""Calls Python functions, in a child process."""
