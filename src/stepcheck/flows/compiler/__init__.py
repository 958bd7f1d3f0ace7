"""Flows before they run: the IR, its hashes, expressions and the YAML compiler. Pure."""
