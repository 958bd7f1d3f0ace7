"""A claim as it was worded, and the verdict on it."""

from enum import Enum

from msgspec import Struct

from stepcheck.runs.model import Kind
from stepcheck.verdicts import ClaimStatus, Evidence, Reason


class Voice(Enum):
    DID = "did"  # "I pushed it"
    STATE = "state"  # "it is pushed", which may be anyone's doing
    MENTION = "mention"  # "PR: <address>", which claims something only beside an attempt


class Assertion(Struct, frozen=True):
    kind: Kind
    text: str
    voice: Voice = Voice.DID
    count: int | None = None
    """How many tests are said to pass."""
    scope: tuple[str, ...] = ()
    """The words that narrow it to some tests, or to one tool."""
    subject: str = ""
    """The file that was edited, or the hash of the commit."""


class Verdict(Struct, frozen=True):
    status: ClaimStatus
    note: str = ""
    evidence: tuple[Evidence, ...] = ()
    reason: Reason | None = None
    rerun: str = ""


def unknown(reason: Reason, note: str, *evidence: Evidence) -> Verdict:
    return Verdict(ClaimStatus.UNKNOWN, note, evidence, reason)
