"""The Python API: audits transcripts and messages, and runs flows.

`runs` is left out here, so that an audit does not load the runner.
"""

from stepcheck.api.audits import Monitor, audit_file, audit_messages
from stepcheck.api.results import (
    Claim,
    Concern,
    Evidence,
    Gap,
    LatestCheck,
    Step,
    Transcript,
    WorkOutcome,
)
from stepcheck.errors import InputError

__all__ = [
    "Claim",
    "Concern",
    "Evidence",
    "Gap",
    "InputError",
    "LatestCheck",
    "Monitor",
    "Step",
    "Transcript",
    "WorkOutcome",
    "audit_file",
    "audit_messages",
]
