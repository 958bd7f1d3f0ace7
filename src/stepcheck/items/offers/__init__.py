"""Draws a check from a task and its project, for a person to accept."""
