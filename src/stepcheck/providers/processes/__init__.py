"""Starts the processes of steps, and ends them, even after the death of whoever started them."""

from stepcheck.providers.processes.launching import (
    PIPEFUL,
    NotStartedError,
    Process,
    Sink,
    ending,
    program,
    run,
    variables,
)

__all__ = ["PIPEFUL", "NotStartedError", "Process", "Sink", "ending", "program", "run", "variables"]
