"""DURING the work: compiles a flow, runs it, verifies each step, and repeats none blindly."""
