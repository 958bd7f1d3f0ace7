"""Puts the hooks into each client's settings, takes them out again, and proves that they work."""
