"""Moves a project's records from one ledger to another, by way of an export."""
