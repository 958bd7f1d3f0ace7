"""Drives the machine, with a ledger and providers."""
