"""A range of commits, the records that may lie behind it, and the result of a review."""

from typing import Literal, NamedTuple

from msgspec import Struct

from stepcheck.audit.findings import Concern, Evidence, Report, WorkState

FileStatus = Literal["added", "modified", "deleted", "renamed"]


class Commit(Struct, frozen=True):
    hash: str
    message: str
    authored: float
    """In seconds since 1970. A rebase leaves it as it was."""
    paths: frozenset[str]
    """The files that it changed. None for a merge."""


class Line(NamedTuple):
    number: int
    """In the file as it now is. For a removed line, that of the line which took its place."""
    text: str


class FileDiff(Struct, frozen=True):
    """What the whole range did to one file. A binary or very large one has no text or lines."""

    path: str
    """From the top of the repository, with forward slashes."""
    status: FileStatus
    old_path: str
    """The same as `path`, unless it was renamed."""
    before: str = ""
    after: str = ""
    added: tuple[Line, ...] = ()
    removed: tuple[Line, ...] = ()
    is_uncommitted: bool = False
    """The work tree or the index differs from the last commit."""


class Changeset(Struct, frozen=True):
    """What is under review."""

    base: str
    """The hash that the diff starts from; empty if it starts from nothing."""
    head: str
    began: float
    """When the base was committed, in seconds since 1970."""
    commits: tuple[Commit, ...]
    """The oldest first."""
    files: tuple[FileDiff, ...]

    @property
    def range(self) -> str:
        return f"{self.base[:7]}..{self.head[:7]}"


class Record(Struct, frozen=True):
    """A transcript file that may lie behind the range."""

    file: str
    """Where to read it."""
    label: str
    """What to call it: its path, or for a checkpoint the name that `git show` takes."""
    written: float
    """When it was last written, in seconds since 1970."""
    is_checkpoint: bool = False
    """A commit of the range names it."""
    is_given: bool = False
    """The user named it, or its folder."""
    first_line: int = 0
    """The lines before this one belong to checkpoints outside the range."""
    touched: frozenset[str] = frozenset()
    """The files that the checkpoints of the range say that it changed."""
    labels: tuple[tuple[str, str], ...] = ()
    """Each subagent's file that was extracted beside it, with what to call that."""


class ReviewedFile(Struct, frozen=True):
    path: str
    status: FileStatus
    state: WorkState
    """`UNCHANGED` means that no code changed in it. With no record, it is `UNKNOWN`."""
    why: str
    added: int
    removed: int
    sessions: tuple[str, ...] = ()
    """The keys in `Review.sessions` of those that wrote it, the earliest first."""
    unrecorded: int = 0
    """How many of its changed lines no record accounts for."""
    line: int | None = None
    """Its first changed line."""
    evidence: tuple[Evidence, ...] = ()
    judged_by: str | None = None
    """The session whose lines `evidence` cites."""


class PlacedConcern(Struct, frozen=True):
    """A concern that still holds for the range, at its place in the source if it has one."""

    concern: Concern
    """Its `path` is from the top of the repository. Without a session, its `at` means nothing."""
    session: str | None
    """None if it was read from a part of the diff that has no record. Then it is a note."""
    file_line: int | None = None
    excerpt: tuple[str, ...] = ()
    """A few lines of the diff there, each after `+` or `-`."""


class Review(Struct, frozen=True):
    range: str
    commits: int
    report: Report
    """Each session once, cut to the range, the earliest first; and what could not be read."""
    sessions: tuple[str, ...]
    """A key for each of `report.transcripts`: the client's id for it, or else `s1`, `s2`…"""
    files: tuple[ReviewedFile, ...]
    concerns: tuple[PlacedConcern, ...]
    """Those of sessions are in their transcripts too."""
