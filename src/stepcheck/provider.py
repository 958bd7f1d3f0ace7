"""The public names that a provider plug-in needs.

docs/reference/providers.md shows how to write one.
"""

from stepcheck.flows.calls import Outcome
from stepcheck.flows.providers.calls import (
    Action,
    Call,
    Plugin,
    Probe,
    Provider,
    failed,
    seen,
    succeeded,
)

__all__ = [
    "Action",
    "Call",
    "Outcome",
    "Plugin",
    "Probe",
    "Provider",
    "failed",
    "seen",
    "succeeded",
    "timed_out",
]


def timed_out(message: str) -> Outcome:
    """Report a call that may have taken effect: the deadline passed, or the answer was lost."""
    return Outcome("timedOut", message=message)
