"""Decides how one command of a shell call ended, for one kind of check."""

import re

from stepcheck.audit.commands import output as lines
from stepcheck.audit.commands.attribution import Attribution
from stepcheck.audit.commands.calls import ParsedShell, ShellResult
from stepcheck.audit.commands.model import CHECKS, COMPILER_KINDS, Kind, Result, Summary
from stepcheck.audit.commands.roles import Purpose, Role
from stepcheck.audit.commands.tasks import kinds_named
from stepcheck.audit.commands.wrappers import Argv, program

Outcome = tuple[Result, str]
"""A result, and the words that show it."""

_KEEPS_LAST_LINES = frozenset({"tail", "cat", "tee"})
_KEEPS_SOME_LINES = _KEEPS_LAST_LINES | {"head"}
_TIMED_OUT = "exited with status 124"  # the status of `timeout`
_UNFINISHED = Result.UNFINISHED, "did not end"
_UNSEEN = Result.UNKNOWN, "neither its summary nor its exit status is shown"


def deciding(summaries: list[Summary]) -> Summary:
    """The last of the worst."""
    rank = (Result.FAILED, Result.PASSED, Result.EMPTY)
    return min(reversed(summaries), key=lambda summary: rank.index(summary.result))


class Outcomes:
    def __init__(self, call: ParsedShell, ending: ShellResult, told: Attribution) -> None:
        self._commands, self._roles, self._active = call.script.commands, call.roles, call.active
        self._ending, self._told = ending, told
        self._failed_tasks = lines.failed_tasks(ending.output)

    def of(self, index: int, kind: Kind, inner: Role | None) -> Outcome:
        """`inner` is the check that the command announced, if it is a task."""
        if summaries := self._told.summaries(index, kind):
            return self._with_summaries(index, kind, summaries)
        if not self._ending.finished:
            return _UNSEEN if self._may_have_moved_on(index, kind) else _UNFINISHED
        if self._left_running(index):
            return _UNFINISHED
        if self._told.succeeded >> index & 1:
            return self._idle(index, kind) or (Result.PASSED, "exited with status 0")
        return (
            self._never_started(index)
            or (self._failure(index, kind) if kind in self._roles[index].kinds else None)
            or self._quiet_pass(index, kind, inner)
            or _UNSEEN
        )

    def _with_summaries(self, index: int, kind: Kind, summaries: list[Summary]) -> Outcome:
        summary, kinds = deciding(summaries), self._roles[index].kinds
        said = summary.result, summary.text
        if summary.result is not Result.PASSED or self._told.succeeded >> index & 1:
            return said
        status = self._failing_status(index, kind)
        if not self._ending.finished or status == _TIMED_OUT:
            complete = any(
                (s.passed or kind is Kind.TYPECHECK) and not s.partial for s in summaries
            )
            return said if complete or self._may_have_moved_on(index, kind) else _UNFINISHED
        if self._roles[index].selectors and lines.misses_coverage(self._ending.output):
            return said  # a part of the suite cannot cover the whole project
        # Where a task runs several checks, another of them may explain its status.
        if status and kinds == (kind,) and not self._shows_failure(index):
            return Result.FAILED, f"{summary.text}, but {status}"
        if all(s.partial or s.passed is None for s in summaries):  # no total vouches for the rest
            if self._end_is_missing(index):
                return Result.UNKNOWN, "the end of its output is missing"
            if kind is Kind.TESTS and any(map(_hides_failures, self._commands[index].filters)):
                return Result.UNKNOWN, "a filter would have hidden a failure"
        return said

    def _may_have_moved_on(self, index: int, kind: Kind) -> bool:
        """Whether what did not end may be a later command, as in `make && ./server`."""
        later = (self._roles[i] for i in self._active if i > index)
        return any(r.purpose is Purpose.UNKNOWN or kind is not Kind.TESTS for r in later)

    def _left_running(self, index: int) -> bool:
        return self._commands[index].detached and all(
            role.purpose is Purpose.INERT and role.tool != "wait"
            for role in self._roles[index + 1 :]
        )

    def _idle(self, index: int, kind: Kind) -> Outcome | None:
        """A task may exit 0 without having checked anything."""
        role, output = self._roles[index], self._ending.output
        if not role.is_task or self._active != [index]:
            return None
        if role.ecosystem == "javascript" and (script := lines.stub_script(output)):
            return Result.EMPTY, f"its script is only `{script}`"
        line = lines.no_tests(output) if kind is Kind.TESTS else None
        return (Result.EMPTY, line) if line else None

    def _never_started(self, index: int) -> Outcome | None:
        word = self._commands[index].argv[0]
        line = lines.never_started(self._ending.output, word)
        is_about_it = line and (self._active[0] == index or program(word) in line)
        return (Result.EMPTY, line) if line and is_about_it else None

    def _failure(self, index: int, kind: Kind) -> Outcome | None:
        for summary in self._told.summaries(index, *COMPILER_KINDS) if kind in CHECKS else ():
            if summary.result is Result.FAILED:
                return Result.FAILED, summary.text
        status = self._failing_status(index, kind) or self._crash(index)
        if status == _TIMED_OUT:
            return _UNFINISHED
        if status and (len(self._roles[index].kinds) == 1 or not self._shows_failure(index)):
            return Result.FAILED, status
        return None

    def _quiet_pass(self, index: int, kind: Kind, inner: Role | None) -> Outcome | None:
        role = self._roles[index]
        if role.purpose is Purpose.VCS and kind not in role.kinds:
            if any(s.result is Result.PASSED for s in self._told.summaries(index, *role.kinds)):
                return Result.PASSED, "its hook let it through"
        if role.ecosystem == "jvm" and role.is_task:  # their last line speaks for every task
            builds = self._told.summaries(index, Kind.BUILD)
            if builds and all(summary.result is Result.PASSED for summary in builds):
                return Result.PASSED, builds[-1].text
        if (inner or role).quiet and self._was_silent(index):
            return Result.PASSED, "printed nothing"
        return None

    def _shows_failure(self, index: int) -> bool:
        return any(summary.result is Result.FAILED for summary in self._told.summaries(index))

    def _failing_status(self, index: int, kind: Kind) -> str | None:
        """The shell's or a task runner's word that this very command failed."""
        role = self._roles[index]
        for task, line in self._failed_tasks.items() if role.is_task else ():
            if task in role.tool.split() or kind in kinds_named(task):
                return line
            if not task and [i for i in self._active if self._roles[i].is_task] == [index]:
                return line
        return self._told.exit_failure(index)

    def _crash(self, index: int) -> str | None:
        """The uncaught error that its output ends in, when a pipe hides its status."""
        filters = self._commands[index].filters
        if self._ending.cut or any(argv[0] not in _KEEPS_LAST_LINES for argv in filters):
            return None
        is_last = self._active == [index] and index + len(filters) + 1 == len(self._commands)
        return lines.final_crash(self._ending.output) if is_last else None

    def _end_is_missing(self, index: int) -> bool:
        heads = [argv for argv in self._commands[index].filters if argv[0] == "head"]
        if self._ending.cut or not heads:
            return self._ending.cut
        limit = int(next(iter(re.findall(r"\d{1,6}", " ".join(heads[0]))), 10))
        return self._ending.output.count("\n") + 1 >= limit

    def _was_silent(self, index: int) -> bool:
        command = self._commands[index]
        if self._ending.cut or command.writes or command.detached or command.optional:
            return False
        if any(argv[0] not in _KEEPS_SOME_LINES for argv in command.filters):
            return False
        rest = [line for line in self._ending.output[:2_000].split("\n") if line.strip()]
        return all(line in self._told.echoes or line.startswith(("$ ", "> ")) for line in rest)


def _hides_failures(argv: Argv) -> bool:
    """As `grep ^ok` and `grep -v FAIL` do."""
    names_failures = "fail" in " ".join(argv).lower()
    return argv[0] in ("grep", "egrep", "rg") and names_failures == any(
        word.startswith("-v") for word in argv
    )
