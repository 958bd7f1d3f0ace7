"""Rates over many transcripts: how they are counted, and their views."""
