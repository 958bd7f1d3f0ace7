"""Tracks changes to files, and the runs that checked them. Pure."""
