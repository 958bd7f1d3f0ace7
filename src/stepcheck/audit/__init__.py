"""AFTER the work: checks what an agent said against its record."""
