"""Reads English prose: its sentences, words and checkboxes."""
