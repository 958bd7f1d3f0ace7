"""Parses, types and evaluates `${{ }}` expressions."""
