"""The state machine that decides what a run does next. Pure."""
