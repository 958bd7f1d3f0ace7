"""The audit for authors of harnesses: of a file, of a list of messages, or as messages happen.

`runs` is left out here, so that an audit does not load the runner.
"""

from stepcheck.errors import InputError
from stepcheck.library.audits import audit_file, audit_messages
from stepcheck.library.monitor import Monitor
from stepcheck.library.results import Claim, Evidence, Step, Transcript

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
