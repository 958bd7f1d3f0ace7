"""How anything is shown on a terminal: diagnostics, tables, progress, escaping and masking."""
