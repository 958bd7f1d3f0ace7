"""Starts the processes of steps, and ends them, even after the death of whoever started them."""

from stepcheck.flows.providers.processes.launching import (
    PIPEFUL,
    Process,
    Sink,
    ending,
    run,
    variables,
)
from stepcheck.flows.providers.processes.spawning import NotStartedError, program

__all__ = ["PIPEFUL", "NotStartedError", "Process", "Sink", "ending", "program", "run", "variables"]
