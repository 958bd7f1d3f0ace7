"""Terminal output: diagnostics, tables, escaping and masking."""
