"""Fuzzing of the parsers. `run.py` is the entry, and the only module that needs atheris."""
