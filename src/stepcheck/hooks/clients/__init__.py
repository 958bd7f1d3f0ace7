"""Reads each client's hook payloads, and words the answers. Each module has a `Client`."""
