"""Starts the processes of steps, and ends them, even after the death of whoever started them."""

from stepcheck.flows.providers.processes.launching import (
    PIPE_BYTES,
    NotStartedError,
    Process,
    Sink,
    ending,
    program,
    run,
    variables,
)

__all__ = [
    "PIPE_BYTES",
    "NotStartedError",
    "Process",
    "Sink",
    "ending",
    "program",
    "run",
    "variables",
]
