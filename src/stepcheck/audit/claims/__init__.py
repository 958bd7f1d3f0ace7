"""Finds an agent's claims, and judges them by the record. Pure."""
