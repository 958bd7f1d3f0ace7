"""Gives a task to a coding agent, and audits what it prints."""
