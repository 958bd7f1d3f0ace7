"""The `${{ }}` language: its parser, its static types and its evaluator."""
