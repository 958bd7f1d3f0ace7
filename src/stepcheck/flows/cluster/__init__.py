"""Runs on workers. Temporal queues the work and moves it; the ledger stays the only truth."""
