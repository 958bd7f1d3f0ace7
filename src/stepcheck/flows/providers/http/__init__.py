"""Sends HTTP requests, as actions and as probes."""
