"""Runs generated flows on the pure machine, with a made-up world, clock and person."""
