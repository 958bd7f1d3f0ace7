"""The state machine: from a flow and its events, to the next events and commands. It is pure."""
