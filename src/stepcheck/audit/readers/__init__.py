"""Turns each client's transcript format into neutral events."""
