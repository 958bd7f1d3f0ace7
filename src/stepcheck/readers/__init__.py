"""Reads each client's format into the neutral record. Only here are its tools' names known."""
