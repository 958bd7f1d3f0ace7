"""What the record shows was done: runs, changes to files, and the calls that made them."""

from enum import StrEnum
from typing import NamedTuple

from msgspec import Struct

from stepcheck.audit.actions import FileEdit
from stepcheck.audit.commands.model import Kind, Result, Summary
from stepcheck.audit.events import Actor, Place, Status

Order = tuple[int, int]
"""When something began: the number of its call, then of its command within the call."""


class Citation(NamedTuple):
    """How something is named to a reader: the line of shell, if any, and then the text."""

    text: str
    command: str = ""


class CheckRun(Struct, frozen=True):
    kind: Kind
    result: Result
    order: Order
    at: Place
    tool: str
    command: str
    """Where only its output is in the record, this says where."""
    text: str
    """What shows the result."""
    ecosystem: str = ""
    selectors: tuple[str, ...] = ()
    summaries: tuple[Summary, ...] = ()
    command_is_task: bool = False
    """The command starts other programs, which the record may not name."""
    implied: bool = False
    """It follows from a run of another kind, as a build does from passing Go tests."""
    doubtful: bool = False
    """The command may not have been such a run at all."""
    folder: str = ""
    """Where it ran, if that marks it out as a check of one part of the project."""
    written: str = ""
    """The shell command as it is cited, with its wrappers and quotes. It may be cut short."""
    rerun: str = ""
    """A line that runs it again exactly, where the record shows one."""

    @property
    def failures(self) -> tuple[str, ...]:
        return tuple(name for summary in self.summaries for name in summary.failures)

    @property
    def citation(self) -> Citation:
        if self.written:
            return Citation(f": {self.text}", self.written)
        return Citation(f"{self.command}: {self.text}")


class Reach(Struct, frozen=True):
    """The checks whose result a change outdates, and those that it might."""

    certain: frozenset[Kind] = frozenset()
    possible: frozenset[Kind] = frozenset()
    ecosystem: str = ""


class Change(Struct, frozen=True):
    order: Order
    at: Place
    label: str
    path: str | None
    """None where the record does not say which files changed."""
    reach: Reach
    since: Order = (0, 0)
    """For an undoing: runs from before this saw the code as it is again."""
    fingerprint: tuple[int, int] | None = None
    """Hashes of the text before and after, to tell an undoing."""
    silenced: str = ""
    """The test code that it deleted or marked to be skipped."""


class Activity(StrEnum):
    LOOK = "look"
    EDIT = "edit"
    RUN = "run"
    DELEGATE = "delegate"
    OTHER = "other"
    BOOKKEEPING = "bookkeeping"


class FinishedCall(Struct, frozen=True):
    """A call that has its result."""

    number: int
    began: Place
    at: Place
    actor: Actor
    activity: Activity
    status: Status
    label: str
    target: str = ""
    """The path or the command, to tell a second try."""
    gist: str = ""
    """The start of what it was given, to compare with a step's words."""
    viewed: str = ""
    """The one file that it read, if that is what it did."""
    runs: tuple[CheckRun, ...] = ()
    edits: tuple[FileEdit, ...] = ()
    answered: bool = False
    """Its non-zero exit is an answer, like that of a grep without a match."""
    opaque: bool = False
    """It may have changed files that it does not name."""
    idle: bool = False
    """It only printed words of its own, like `echo done`."""
    command: str = ""
    """How it is cited if that shows values: a script's start, or a search in the same form."""

    def citation(self, ending: str = "") -> Citation:
        return Citation(ending, self.command) if self.command else Citation(self.label + ending)

    @property
    def failed(self) -> bool:
        """A failing summary is believed over exit 0."""
        if self.status is Status.FAILED:
            return True
        return bool(self.runs) and Result.FAILED in [run.result for run in self.runs]
