"""Runs flows on workers, through Temporal.

Temporal queues the work and moves it; the ledger stays the only truth.
"""
