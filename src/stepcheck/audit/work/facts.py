"""What the record shows was done: finished calls, and the changes that they made to files."""

from enum import StrEnum

from msgspec import Struct

from stepcheck.audit.commands.model import CHECKS, CheckRun, Citation, Kind, Order, Result
from stepcheck.audit.events import Actor, FileEdit, Place, Status
from stepcheck.audit.languages import base_name

State = tuple[str, int]
"""Stands for a file's content: where it started, and a digest of how it has changed since."""


class Affected(Struct, frozen=True):
    """The checks whose result a change outdates, and those that it might."""

    certain: frozenset[Kind] = frozenset()
    possible: frozenset[Kind] = frozenset()
    ecosystem: str = ""

    def __or__(self, other: "Affected") -> "Affected":
        certain, possible = self.certain | other.certain, self.possible | other.possible
        return Affected(certain, possible, self.ecosystem or other.ecosystem)


NOTHING = Affected()
PERHAPS = Affected(possible=CHECKS)


class Change(Struct, frozen=True):
    """A change to one file."""

    order: Order
    at: Place
    label: str
    path: str
    """Empty where the record does not say which files changed."""
    affected: Affected
    state: State
    """What the file became."""


class Activity(StrEnum):
    LOOK = "look"
    EDIT = "edit"
    RUN = "run"
    DELEGATE = "delegate"
    OTHER = "other"
    BOOKKEEPING = "bookkeeping"


class FinishedCall(Struct, frozen=True, eq=False):
    """A tool call with its result, and the runs and edits that it made."""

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
    complaint: str = ""
    """The output of a call that did not succeed."""
    on_checklist: bool = False
    """It only kept a checklist. That is no work for a box, but a plan's step may ask for it."""
    hidden_error: str = ""
    """The error that its output ends in, where its exit status says nothing."""
    exit_code: int | None = None

    def citation(self, suffix: str = "") -> Citation:
        return Citation(suffix, self.command) if self.command else Citation(self.label + suffix)

    @property
    def failed(self) -> bool:
        """A failing summary is believed over exit 0."""
        if self.status is Status.FAILED:
            return True
        return bool(self.runs) and Result.FAILED in [run.result for run in self.runs]

    @property
    def refused(self) -> bool:
        """A person, a rule or a hook stopped it."""
        return self.status in (Status.REFUSED, Status.INTERRUPTED)

    @property
    def ok(self) -> bool:
        return not (self.refused or self.status is Status.SKIPPED or self.failed)

    @property
    def red(self) -> set[Kind]:
        """The kinds of its runs that failed."""
        return {run.kind for run in self.runs if run.result is Result.FAILED}

    @property
    def only_looks(self) -> bool:
        missed_its_file = self.failed and self.label.startswith("sed -i")
        return self.activity is Activity.LOOK and not (missed_its_file or self.opaque)

    @property
    def file_names(self) -> set[str]:
        """Of the files that it edited, or tried to."""
        tried = [self.target] if self.activity is Activity.EDIT else []
        return {base_name(path) for path in (*tried, *(edit.path for edit in self.edits))}

    def repeats(self, earlier: "FinishedCall") -> bool:
        """The same command, or an edit of the same file by any route."""
        targets = (self.target, *(edit.path for edit in self.edits))
        return bool(earlier.target) and earlier.target in targets
