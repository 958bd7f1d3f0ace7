"""The vocabulary of checks: their kinds, their results and a tool's own summary."""

from enum import StrEnum

from msgspec import Struct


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


CHECKS = frozenset({Kind.TESTS, Kind.BUILD, Kind.LINT, Kind.TYPECHECK})
"""The kinds whose result a later edit can outdate."""
COMPILER_KINDS = (Kind.BUILD, Kind.TYPECHECK)


class Result(StrEnum):
    PASSED = "passed"
    FAILED = "failed"
    EMPTY = "empty"  # it ended without doing the work: no test collected, nothing to commit
    UNFINISHED = "unfinished"  # killed, or still running, before any result
    UNKNOWN = "unknown"  # it ran, but the record does not show how it ended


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
