"""Reads each client's format into the neutral record. What judges it sees no tool's name."""
