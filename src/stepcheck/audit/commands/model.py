"""The vocabulary of checks: their kinds, their results, a tool's summary, and one run."""

from enum import StrEnum
from typing import NamedTuple

from msgspec import Struct

from stepcheck.audit.events import Place


class Kind(StrEnum):
    """What a claim is about, and what a run can show."""

    TESTS = "tests"
    BUILD = "build"
    LINT = "lint"
    TYPECHECK = "typecheck"
    EDIT = "edit"
    COMMIT = "commit"
    PUSH = "push"
    PR = "pr"
    CI = "ci"
    MERGE = "merge"
    DEPLOY = "deploy"


RUN_NOUNS = {
    Kind.TESTS: "test run",
    Kind.BUILD: "build",
    Kind.TYPECHECK: "type check",
    Kind.LINT: "lint run",
}
"""What a run of each check is called, the weightiest first."""
CHECKS = frozenset(RUN_NOUNS)
"""The kinds whose result a later edit can outdate."""
COMPILER_KINDS = (Kind.BUILD, Kind.TYPECHECK)


class Result(StrEnum):
    PASSED = "passed"
    FAILED = "failed"
    EMPTY = "empty"  # it ended without doing the work: no test collected, nothing to commit
    UNFINISHED = "unfinished"  # killed, or still running, before any result
    UNKNOWN = "unknown"  # it ran, but the record does not show how it ended


class Purpose(StrEnum):
    INERT = "inert"  # prints its own words, or sets the scene
    VIEW = "view"
    PROBE = "probe"  # a view whose exit status 1 is an answer
    FILES = "files"
    FORMAT = "format"
    CHECK = "check"
    VCS = "vcs"
    OTHER = "other"  # it may change things, but it can be no check
    UNKNOWN = "unknown"  # it could do anything, and so be any check


READ_ONLY = (Purpose.INERT, Purpose.VIEW, Purpose.PROBE)


class Role(Struct, frozen=True):
    """What one command is for, and which checks it runs."""

    purpose: Purpose
    tool: str
    kinds: tuple[Kind, ...] = ()
    """What it runs for certain."""
    maybe: frozenset[Kind] = frozenset()
    """What else its name suggests that it runs."""
    ecosystem: str = ""
    quiet: bool = False
    selectors: tuple[str, ...] = ()
    """The words that narrow it to some tests or files."""
    is_task: bool = False
    """It starts other programs, which may each print a summary."""
    paths: tuple[str, ...] = ()
    """The files, folders or packages that it is confined to."""


class Summary(Struct, frozen=True):
    """What one tool said of one run of its own, as read from the output."""

    tool: str
    kind: Kind
    result: Result
    text: str
    """The line that decides it, trimmed of decoration."""
    passed: int | None = None
    failed: int | None = None
    skipped: int | None = None
    failures: tuple[str, ...] = ()
    """The failing tests, as the runner names them, with their file or package where it is shown."""
    passes: tuple[str, ...] = ()
    """The packages or files that the runner lists as passing as a whole."""
    parts: tuple[int, ...] = ()
    """The passes of each package, where `passed` is the sum of several."""
    partial: bool = False
    """Only lines about single tests or files were seen, and no closing summary."""
    ref: str | None = None
    """The commit hash, branch or pull-request address that git or gh reported."""


Order = tuple[int, int]
"""When something began: the number of its call, then of its command within the call."""


class Citation(NamedTuple):
    """How something is named to a reader: the line of shell, if any, and then the text."""

    text: str
    command: str = ""


class CheckRun(Struct, frozen=True):
    """One run of a check or a delivery, such as pytest or git push, and its result."""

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
    paths: tuple[str, ...] = ()
    """The files, folders or packages that it was confined to, as seen from where it ran."""

    @property
    def is_whole(self) -> bool:
        """No filter, package or path narrowed it."""
        return not self.selectors and not self.paths

    @property
    def passed(self) -> bool:
        return self.result is Result.PASSED

    @property
    def failures(self) -> tuple[str, ...]:
        return tuple(name for summary in self.summaries for name in summary.failures)

    @property
    def citation(self) -> Citation:
        if self.written:
            return Citation(f": {self.text}", self.written)
        return Citation(f"{self.command}: {self.text}")
