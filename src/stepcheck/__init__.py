"""Done is what the record shows."""
