"""The events that a reader yields, in the order in which they happened."""

from enum import StrEnum

from msgspec import Struct

from stepcheck.audit.actions import Action

STEM = "stepcheck:"
"""Opens all that stepcheck itself tells an agent, so that it is never taken for evidence."""


class Place(Struct, frozen=True, gc=False):
    """A 1-based line of the transcript and, for a subagent's own file, the line in that file."""

    line: int
    file: str | None = None
    file_line: int | None = None


class Actor(StrEnum):
    AGENT = "agent"
    SUBAGENT = "subagent"
    USER = "user"
    HARNESS = "harness"


class Status(StrEnum):
    OK = "ok"
    FAILED = "failed"
    REFUSED = "refused"
    INTERRUPTED = "interrupted"
    SKIPPED = "skipped"  # reported as an error, but it never ran
    UNSEEN = "unseen"  # the record holds no result


class StepStatus(StrEnum):
    PENDING = "pending"
    IN_PROGRESS = "in_progress"
    DONE = "done"
    DROPPED = "dropped"


class Session(Struct, frozen=True):
    """Facts about the session, given as they become known."""

    cwd: str | None = None
    continued: bool = False
    """It goes on from earlier work that this record does not hold."""
    fresh: bool = False
    """Another session begins here, in the same file."""
    model: str | None = None
    began: str | None = None
    """In ISO 8601."""


class Prompt(Struct, frozen=True):
    """A person's words. It ends the agent's turn."""

    at: Place
    text: str


class TurnEnd(Struct, frozen=True):
    """The agent's turn ended, and what follows is not a person's words."""

    at: Place
    interrupted: bool = False


class AgentMessage(Struct, frozen=True):
    """The agent's words. They are its final message if no call follows in the turn."""

    at: Place
    text: str


class HookOutput(Struct, frozen=True):
    """What a hook printed. It is nobody's word, but it may be the output of a check."""

    at: Place
    text: str


class Call(Struct, frozen=True):
    at: Place
    id: str
    action: Action
    batch: str | None = None
    """Shared by the calls of one message. A call without one stands alone."""
    actor: Actor = Actor.AGENT


class Reply(Struct, frozen=True):
    """The result of an earlier `Call`."""

    at: Place
    id: str
    status: Status
    output: str = ""
    exit_code: int | None = None
    cut: bool = False
    """Part of the output is missing."""
    running: bool = False
    """The call goes on in the background; `Progress` tells how it ends."""
    output_file: str | None = None
    """Where the whole output is kept, should the agent read it later."""
    before: str | None = None
    """The edited file as it was; empty for a file that the call created."""
    killed: bool = False
    """A time limit ended it."""


class Progress(Struct, frozen=True):
    """News of a call that went on in the background."""

    at: Place
    id: str
    status: Status | None
    """None while it is still running."""
    output: str | None = None
    exit_code: int | None = None


class StepChange(Struct, frozen=True):
    key: str
    text: str | None = None
    status: StepStatus | None = None


class PlanChange(Struct, frozen=True):
    """An accepted write to the agent's plan. `at` is the line of the call."""

    at: Place
    steps: tuple[StepChange, ...]
    whole: bool = False
    """The steps are the whole plan, so any other has left it."""


class Gap(Struct, frozen=True):
    """Something happened here that the record does not show."""

    at: Place
    why: str
    damage: bool = False
    """The file is at fault, and the user is warned."""
    whole_calls: bool = True
    """It could hide a call together with its result."""


class Unknown(Struct, frozen=True):
    """A record of a type that the reader has never met."""

    at: Place
    type: str
    like_work: bool = False
    """It has the fields of a call or a result."""


Event = (
    Session
    | Prompt
    | TurnEnd
    | AgentMessage
    | HookOutput
    | Call
    | Reply
    | Progress
    | PlanChange
    | Gap
    | Unknown
)
