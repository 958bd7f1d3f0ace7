"""The events that a reader yields, the actions that a call can ask for, and what a format lacks."""

from collections.abc import Iterable, Iterator
from enum import StrEnum
from typing import Literal

from msgspec import Struct
from msgspec.structs import force_setattr, replace


class Shell(Struct, frozen=True):
    command: str
    cwd: str = ""


class Mode(StrEnum):
    REPLACE = "replace"  # `old` became `new`
    WRITE = "write"  # the whole file became `new`
    APPEND = "append"  # `new` was added
    DELETE = "delete"
    SCRIPT = "script"  # a program changed it; `new` is that program, where it is known


class FileEdit(Struct, frozen=True):
    path: str
    mode: Mode
    old: str | None = None
    new: str | None = None
    everywhere: bool = False
    """Every occurrence of `old` was replaced, not only the first."""


class Edit(Struct, frozen=True):
    edits: tuple[FileEdit, ...]


class Look(Struct, frozen=True):
    """Reads a file, or searches; changes nothing."""

    path: str = ""
    query: str = ""


class Delegate(Struct, frozen=True):
    """Hands work to a subagent."""

    brief: str


class Publish(Struct, frozen=True):
    """Commits, pushes or opens a pull request through a service instead of the shell."""

    what: tuple[Literal["commit", "push", "pr"], ...]
    body: str = ""


class Bookkeeping(Struct, frozen=True):
    """Keeps the plan or the session in order. It is not work."""


class Other(Struct, frozen=True):
    """A tool of no known kind."""

    name: str
    detail: str = ""
    opaque: bool = False
    """It may run commands or write files in a way that the record does not show."""
    resembles: Literal["", "command", "edit", "result"] = ""
    """What a reader could not make out, though it has that shape. A "result" has lost its call."""


Action = Shell | Edit | Look | Delegate | Publish | Bookkeeping | Other


STEM = "stepcheck:"
"""Opens all that stepcheck itself tells an agent, so that it is never taken for evidence."""


UNREAD = "\n[the middle of this long output was not read]\n"
_LONGEST_OUTPUT, _START, _END = 500_000, 40_000, 90_000  # characters


def without_middle(output: str) -> str:
    """Puts `UNREAD` for the middle of a huge output. No half line is left beside it."""
    if len(output) <= _LONGEST_OUTPUT:
        return output
    start, end = output[:_START], output[-_END:]
    return (start.rpartition("\n")[0] or start) + UNREAD + (end.partition("\n")[2] or end)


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
    id: str | None = None
    """The client's name for the session, by which its copies are known."""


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

    def __post_init__(self) -> None:
        force_setattr(self, "text", without_middle(self.text))


class Call(Struct, frozen=True):
    """A tool call, as it was asked for. Its result is a later `Reply`."""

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

    def __post_init__(self) -> None:
        if len(self.output) > _LONGEST_OUTPUT:
            force_setattr(self, "output", without_middle(self.output))
            force_setattr(self, "cut", True)


class Progress(Struct, frozen=True):
    """News of a call that went on in the background."""

    at: Place
    id: str
    status: Status | None
    """None while it is still running."""
    output: str | None = None
    exit_code: int | None = None

    def __post_init__(self) -> None:
        force_setattr(self, "output", self.output and without_middle(self.output))


class StepChange(Struct, frozen=True):
    """The new text or status of one step of a plan."""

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


class Missing(StrEnum):
    """What a format cannot show. Whatever rests on that is unknown, and never a flag."""

    RESULTS = "results"
    EXIT_CODES = "exit codes"
    """A command's success does not mean that it exited 0. A code that is shown still counts."""
    REFUSALS = "refusals"
    PLANS = "plans"
    STEP_START = "a step's start"


def as_seen(events: Iterable[Event], missing: frozenset[Missing]) -> Iterator[Event]:
    """The events, with nothing in them that the format could not have shown."""
    for event in events:
        if Missing.RESULTS in missing and isinstance(event, Reply):
            continue
        if Missing.STEP_START in missing and isinstance(event, PlanChange):
            steps = (
                replace(step, status=StepStatus.PENDING)
                if step.status is StepStatus.IN_PROGRESS
                else step
                for step in event.steps
            )
            event = replace(event, steps=tuple(steps))
        yield event
        if Missing.RESULTS in missing and isinstance(event, Call):
            yield Reply(event.at, event.id, Status.UNSEEN)
