"""The audit for authors of harnesses: of a file, of a list of messages, or as messages happen.

`runs` is left out here, so that an audit does not load the runner.
"""

from stepcheck.api.audits import Monitor, audit_file, audit_messages
from stepcheck.api.results import Claim, Evidence, Step, Transcript
from stepcheck.errors import InputError

__all__ = [
    "Claim",
    "Evidence",
    "InputError",
    "Monitor",
    "Step",
    "Transcript",
    "audit_file",
    "audit_messages",
]
