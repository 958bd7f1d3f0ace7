"""Counts and shows rates over many transcripts."""
