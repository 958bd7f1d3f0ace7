"""Runs flows: a pure state machine, and the driver that gives it a ledger and providers."""
