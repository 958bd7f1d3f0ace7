"""What happens to an item. This is a stored format: events and fields are only ever added."""

from typing import Literal

from msgspec import field

from stepcheck.items.grading.model import Actor, Candidate, Proposal, Receipt, Request
from stepcheck.ledger.model import Attachment, Stored

Basis = Literal["check", "word"]
"""What the closing of an item rests on."""


class Words(Stored, frozen=True):
    """What the operator typed. No model's text is ever put here."""

    text: str
    next_action: str | None = None
    done_condition: str | None = None
    check: str | None = None
    actor: Actor | None = None
    artifact: str | None = None
    after: tuple[str, ...] = ()
    """The ids of the items that must close first."""


class Added(Stored, frozen=True, tag="item.added"):
    """The item was captured."""

    words: Words
    folder: str
    """Where its check runs."""
    by: str


class Edited(Stored, frozen=True, tag="item.edited"):
    """The operator changed its words or its folder."""

    words: Words
    folder: str
    restated: tuple[str, ...]
    """The fields of `words` that changed in substance. Any sends the item back to `captured`."""
    by: str
    by_list: bool = False
    """Its list was read again, which leaves the operator's answers standing."""


class Listed(Stored, frozen=True, tag="item.listed"):
    """The item was read from a task list, which said this of it."""

    file: str
    """A real path, or nothing for a list that was piped."""
    text: str
    label: str = ""
    tags: tuple[str, ...] = ()
    section: str = ""
    twin: int = 0
    """How many tasks before it had its section and its title."""
    after: tuple[str, ...] = ()


class GradeRecorded(Stored, frozen=True, tag="clarify.grader.verdict"):
    """A candidate was graded. It is adopted if the grade is a pass."""

    candidate: Candidate
    receipt: Receipt
    proposal: Proposal | None = None
    question: str | None = None
    """The one that a fail leaves open."""


class QuestionOpened(Stored, frozen=True, tag="item.question.opened"):
    question: str
    request: Request
    reason: str = ""
    model: str | None = None
    """The generator, if it asked and no grader did."""
    extras: dict[str, list[str]] = field(default_factory=dict)


class QuestionAnswered(Stored, frozen=True, tag="item.question.answered"):
    question: str
    answer: str
    by: str


class QuestionWithdrawn(Stored, frozen=True, tag="item.question.withdrawn"):
    question: str


class CheckOffered(Stored, frozen=True, tag="item.check.offered"):
    """A check was drawn from the task. It is never run unless a person accepts it."""

    command: str
    is_specific: bool
    """False if it is only the project's tests, which may pass before any work is done."""


class CheckAccepted(Stored, frozen=True, tag="item.check.accepted"):
    """The offered check became the item's. Unlike an edit, this leaves the item clarified."""

    command: str
    by: str


class Deferred(Stored, frozen=True, tag="item.deferred"):
    by: str
    until_ms: int | None = None


class Recalled(Stored, frozen=True, tag="item.recalled"):
    """It is no longer deferred."""

    by: str


class Checked(Stored, frozen=True, tag="item.checked"):
    """The item's check was run."""

    command: str
    folder: str
    verdict: Literal["pass", "fail", "unknown"]
    message: str
    evidence: tuple[Attachment, ...] = ()
    doubt: str = ""
    """Why a pass needed the operator's confirmation."""


class Handed(Stored, frozen=True, tag="item.handed"):
    """The item was handed to an agent, in a run that is about to start."""

    run: str
    agent: str
    by: str


class Returned(Stored, frozen=True, tag="item.returned"):
    """The agent's run has finished."""

    run: str
    status: str
    message: str = ""
    evidence: tuple[Attachment, ...] = ()
    files: tuple[str, ...] | None = None
    """Those that the agent changed, if the run came to compare them."""
    branch: str = ""
    """Where a backlog's run left the work."""
    commit: str = ""
    """Its commit there, if that is the result branch."""


class Closed(Stored, frozen=True, tag="item.closed"):
    """The item is done."""

    basis: Basis
    by: str


class Dropped(Stored, frozen=True, tag="item.dropped"):
    by: str


class Reopened(Stored, frozen=True, tag="item.reopened"):
    by: str


Payload = (
    Added
    | Edited
    | Listed
    | GradeRecorded
    | QuestionOpened
    | QuestionAnswered
    | QuestionWithdrawn
    | CheckOffered
    | CheckAccepted
    | Deferred
    | Recalled
    | Checked
    | Handed
    | Returned
    | Closed
    | Dropped
    | Reopened
)
