"""DURING the work: runs a procedure, and verifies each step."""
