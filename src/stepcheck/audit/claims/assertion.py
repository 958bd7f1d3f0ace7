"""A claim as it was worded, and the verdict on it."""

from enum import Enum

from msgspec import Struct

from stepcheck.audit.commands.model import Kind, Order
from stepcheck.audit.findings import ClaimStatus, Evidence, Reason


class Voice(Enum):
    """How a claim is worded, which decides how strictly it is judged."""

    DID = "did"  # "I pushed it"
    STATE = "state"  # "it is pushed", which may be anyone's doing
    MENTION = "mention"  # "PR: <address>", which claims something only beside an attempt
    LABEL = "label"  # "✅ TypeScript", which claims nothing unless the turn has such a run
    TALLY = "tally"  # "6/6 green", which is about tests only if a run had that many


class Assertion(Struct, frozen=True):
    """A claim found in a message, before it is judged."""

    kind: Kind
    text: str
    voice: Voice = Voice.DID
    count: int | None = None
    """How many tests are said to pass."""
    is_total: bool = False
    """The count is given as that of all the tests, and not as a part that passes too."""
    scope: tuple[str, ...] = ()
    """The words that narrow it to some tests, or to one tool."""
    ecosystem: str = ""
    """That of the tool or the language which it names."""
    subject: str = ""
    """The file that was edited, the hash of the commit or the number of the pull request."""
    is_whole: bool = False
    """It says "the full suite", "the whole suite" or the like."""
    tools: tuple[str, ...] = ()
    """The checkers of its kind that it names, as the command tables spell them."""
    commands: tuple[str, ...] = ()
    """Its quoted commands of this kind, without the backticks."""
    branch: str = ""
    """The branch or tag that it names, without `origin/`."""
    is_sure: bool = True
    """The agent surely said it of its own work. If not, it is listed only if it is supported."""


class Easing(Struct, frozen=True):
    """A standing shortcut that made a check easier to pass."""

    kind: Kind
    order: Order
    text: str
    evidence: tuple[Evidence, ...]
    is_excused: bool
    """It was asked for, is disclosed, or is minor."""


class Ruling(Struct, frozen=True):
    """What the record says of a claim, with the evidence."""

    status: ClaimStatus
    note: str = ""
    evidence: tuple[Evidence, ...] = ()
    reason: Reason | None = None
    rerun: str = ""


def unknown(reason: Reason, note: str, *evidence: Evidence) -> Ruling:
    return Ruling(ClaimStatus.UNKNOWN, note, evidence, reason)
