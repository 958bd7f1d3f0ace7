"""Done is what the record shows."""

__version__ = "0.1.0"
