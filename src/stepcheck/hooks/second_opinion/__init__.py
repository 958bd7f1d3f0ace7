"""Asks a model about clean landings that look odd. Only its verdict leaves this package."""
