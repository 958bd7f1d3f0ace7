"""Decides how each check of a shell call ended, from its summaries, status or silence."""

import re
from functools import cached_property

from stepcheck.audit.commands import output as lines
from stepcheck.audit.commands import programs, visible
from stepcheck.audit.commands.model import (
    CHECKS,
    COMPILER_KINDS,
    Kind,
    Purpose,
    Result,
    Role,
    Summary,
)
from stepcheck.audit.commands.programs import kinds_named
from stepcheck.audit.commands.results import Attribution, ParsedShell, ShellResult, speaks_as
from stepcheck.audit.commands.script import positions
from stepcheck.audit.commands.wrappers import program

_Decision = tuple[Result, str]
"""A result, and the words that show it."""

_ONE_TOTAL_EACH = frozenset({"cargo test", "go test", "dotnet test", "mvn", "gradle"})
"""They give a total for each package or target, and none for the whole run."""
_SAY_ERROR = ("cargo ", "tsc", "vue-tsc", "tsgo", "mypy", "dotnet build", "gcc", "clang", "javac")
_SELDOM_FAIL = (Purpose.INERT, Purpose.VIEW, Purpose.FILES, Purpose.FORMAT)
_MUTES = frozenset({"-q", "--quiet", "-s", "--silent"})
_FEW_LINES = 3  # a failing run may end in this many that say nothing
_TIMED_OUT = "exited with status 124"  # the status of `timeout`
_UNFINISHED = Result.UNFINISHED, "did not end"
_UNSEEN = Result.UNKNOWN, "neither its summary nor its exit status is shown"


def deciding(summaries: list[Summary]) -> Summary:
    """The summary that decides a run: the last of the worst."""
    rank = (Result.FAILED, Result.PASSED, Result.EMPTY)
    return min(reversed(summaries), key=lambda summary: rank.index(summary.result))


class ResultReader:
    """Decides how each command of a shell call ended, for each kind of check."""

    def __init__(
        self, call: ParsedShell, shell_result: ShellResult, attribution: Attribution
    ) -> None:
        self._commands, self._roles, self._active = call.script.commands, call.roles, call.active
        self._shell_result, self._attribution = shell_result, attribution
        self._merges_errors = "2>&1" in call.text or "|&" in call.text

    @cached_property
    def _failed_tasks(self) -> dict[str, str]:
        return lines.failed_tasks(self._shell_result.output)

    @cached_property
    def _scripts(self) -> tuple[set[str], str]:
        """The npm scripts that succeeded, and the last one begun."""
        return lines.finished_scripts(self._shell_result.output)

    def of(self, index: int, kind: Kind, inner: Role | None, summaries: list[Summary]) -> _Decision:
        """The result of one check of a command, and the words that show it.

        `inner` is the check that the command announced, if it is a task.
        """
        if summaries:
            return self._with_summaries(index, kind, summaries)
        if inner and self._attribution.announced(index)[inner] in self._scripts[0]:
            return Result.PASSED, "the next script began"
        if not self._shell_result.finished:
            return _UNSEEN if self._may_have_moved_on(index, kind) else _UNFINISHED
        if self._left_running(index):
            return _UNFINISHED
        if self._roles[index].tool in programs.LIST_FILES:
            names_files = any(line.endswith(".go") for line in self._remarks(index))
            if names_files or not self._attribution.succeeded >> index & 1:
                return (None if names_files else self._quiet_pass(index, kind, None)) or _UNSEEN
        if self._attribution.succeeded >> index & 1:
            return self._idle(index, kind) or (Result.PASSED, "exited with status 0")
        if self._is_one_of_several(index, kind, inner):
            return self._quiet_pass(index, kind, inner) or _UNSEEN
        return (
            self._never_started(index)
            or self._stopped_early(index, inner)
            or (self._failure(index, kind) if kind in self._roles[index].kinds else None)
            or self._quiet_pass(index, kind, inner)
            or _UNSEEN
        )

    def _with_summaries(self, index: int, kind: Kind, summaries: list[Summary]) -> _Decision:
        summary, kinds = deciding(summaries), self._roles[index].kinds
        said = summary.result, summary.text
        if summary.result is Result.EMPTY and summary.tool in _ONE_TOTAL_EACH:
            return self._of_the_last_target(index, summary) or said
        if summary.result is not Result.PASSED or lines.is_hook_row(summary):
            return said
        if summary.tool == "node --test" and self._roles[index].selectors:
            is_by_name = any("-name-pattern" in word for word in self._commands[index].argv)
            if is_by_name and lines.ran_only_files(self._attribution.sections.of(index)):
                return Result.EMPTY, "no test matched its filter"
        if self._attribution.succeeded >> index & 1 or self._is_at_script(index, "post"):
            return said
        status = self._failing_status(index, kind)
        if not self._shell_result.finished or status == _TIMED_OUT:
            complete = any(
                (s.passed or kind is Kind.TYPECHECK) and not s.partial for s in summaries
            )
            return said if complete or self._may_have_moved_on(index, kind) else _UNFINISHED
        if self._roles[index].selectors and lines.misses_coverage(self._shell_result.output):
            return said  # a part of the suite cannot cover the whole project
        # Where a task runs several checks, another of them may explain its status.
        if status and kinds == (kind,) and not self._shows_failure(index):
            if any(not speaks_as(r, summary.tool) for r in self._checkers(index, kind)):
                return said
            return Result.FAILED, f"{summary.text}, but {status}"
        if all(s.partial or s.passed is None for s in summaries):  # no total vouches for the rest
            if self._end_is_missing(index):
                return Result.UNKNOWN, "the end of its output is missing"
            if kind is Kind.TESTS and any(
                map(visible.hides_failures, self._commands[index].filters)
            ):
                return Result.UNKNOWN, "a filter would have hidden a failure"
        return said

    def _of_the_last_target(self, index: int, summary: Summary) -> _Decision | None:
        """A target without tests says nothing of those that a filter cut away."""
        command, text = self._commands[index], self._attribution.sections.of(index)
        most = visible.window(command)
        if most is None or text.count("\n") + _FEW_LINES <= most:
            return None
        is_last = summary.tool == "cargo test" and "Doc-tests " in text
        is_tail = all(argv[0] in visible.KEEPS_LAST_LINES for argv in command.filters)
        if is_last and is_tail and not self._roles[index].selectors:
            if not lines.sounds_like_trouble(text):
                return (
                    Result.PASSED,
                    "it reached the doc-tests, which follow the passing of the rest",
                )
        return Result.UNKNOWN, "only a target without tests is shown"

    def _checkers(self, index: int, kind: Kind) -> list[Role]:
        """The checkers of a kind that a task announced."""
        announced = self._attribution.announced(index) if self._roles[index].is_task else ()
        return [role for role in announced if kind in role.kinds and not role.is_task]

    def _is_one_of_several(self, index: int, kind: Kind, inner: Role | None) -> bool:
        """Whether a task's status may be owed to another of its checkers of this kind."""
        others = [role for role in self._checkers(index, kind) if role != inner]
        if inner is None or not (others or self._attribution.summaries(index, kind)):
            return False
        shown = self._attribution.summaries(index, kind)
        is_left = all(any(speaks_as(role, s.tool) for s in shown) for role in others)
        return not is_left or self._shows_failure(index)

    def _is_at_script(self, index: int, prefix: str) -> bool:
        """Whether the last npm script that began is this task's `pre` or `post` script."""
        role = self._roles[index]
        return role.is_task and self._scripts[1] == prefix + role.tool.rpartition(" ")[2]

    def _stopped_early(self, index: int, inner: Role | None) -> _Decision | None:
        """`npm test` runs no test if `pretest` fails."""
        if inner is None and self._is_at_script(index, "pre") and self._shows_failure(index):
            return Result.EMPTY, f"its `{self._scripts[1]}` script failed"
        return None

    def _may_have_moved_on(self, index: int, kind: Kind) -> bool:
        """Whether what did not end may be a later command, as in `make && ./server`."""
        later = (self._roles[i] for i in self._active if i > index)
        return any(
            r.purpose in (Purpose.UNKNOWN, Purpose.OTHER) or kind is not Kind.TESTS for r in later
        )

    def _left_running(self, index: int) -> bool:
        return self._commands[index].detached and all(
            role.purpose is Purpose.INERT and role.tool != "wait"
            for role in self._roles[index + 1 :]
        )

    def _idle(self, index: int, kind: Kind) -> _Decision | None:
        """A task may exit 0 without having checked anything."""
        role, output = self._roles[index], self._shell_result.output
        if not role.is_task or self._active != [index]:
            return None
        if role.ecosystem == "javascript" and (script := lines.stub_script(output)):
            return Result.EMPTY, f"its script is only `{script}`"
        line = lines.no_tests(output) if kind is Kind.TESTS else None
        return (Result.EMPTY, line) if line else None

    def _never_started(self, index: int) -> _Decision | None:
        word = self._commands[index].argv[0]
        line = lines.never_started(self._shell_result.output, word)
        is_about_it = line and (self._active[0] == index or program(word) in line)
        return (Result.EMPTY, line) if line and is_about_it else None

    def _failure(self, index: int, kind: Kind) -> _Decision | None:
        for summary in (
            self._attribution.summaries(index, *COMPILER_KINDS) if kind in CHECKS else ()
        ):
            if summary.result is Result.FAILED:
                return Result.FAILED, summary.text
        status = self._failing_status(index, kind) or self._crash(index)
        if status == _TIMED_OUT:
            return _UNFINISHED
        if status and (len(self._roles[index].kinds) == 1 or not self._shows_failure(index)):
            return Result.FAILED, status
        return None

    def _quiet_pass(self, index: int, kind: Kind, inner: Role | None) -> _Decision | None:
        role = self._roles[index]
        if role.purpose is Purpose.VCS and kind not in role.kinds:
            if any(
                s.result is Result.PASSED for s in self._attribution.summaries(index, *role.kinds)
            ):
                return Result.PASSED, "its hook let it through"
        if role.ecosystem == "jvm" and role.is_task:  # their last line speaks for every task
            builds = self._attribution.summaries(index, Kind.BUILD)
            if builds and all(summary.result is Result.PASSED for summary in builds):
                return Result.PASSED, builds[-1].text
        if kind not in CHECKS or not self._was_heard(index):
            return None
        if kind in (inner or role).kinds and self._was_silent(index, kind, inner or role):
            return Result.PASSED, "printed nothing"
        if kind in role.kinds and self._runner_is_content(index):
            return Result.PASSED, f"{role.tool.partition(' ')[0]} reported no failure"
        return None

    def _shows_failure(self, index: int) -> bool:
        return any(
            summary.result is Result.FAILED for summary in self._attribution.summaries(index)
        )

    def _failing_status(self, index: int, kind: Kind) -> str | None:
        """The shell's or a task runner's word that this very command failed."""
        role = self._roles[index]
        for task, line in self._failed_tasks.items() if role.is_task else ():
            if task in role.tool.split() or kind in kinds_named(task):
                return line
            if not task and [i for i in self._active if self._roles[i].is_task] == [index]:
                return line
        return self._attribution.exit_failure(index)

    def _crash(self, index: int) -> str | None:
        """The uncaught error that its output ends in, when a pipe hides its status."""
        filters = self._commands[index].filters
        if self._shell_result.cut or any(
            argv[0] not in visible.KEEPS_LAST_LINES for argv in filters
        ):
            return None
        is_last = self._active == [index] and index + len(filters) + 1 == len(self._commands)
        return lines.final_crash(self._shell_result.output) if is_last else None

    def _end_is_missing(self, index: int) -> bool:
        heads = [argv for argv in self._commands[index].filters if argv[0] == "head"]
        if self._shell_result.cut or not heads:
            return self._shell_result.cut
        limit = int(next(iter(re.findall(r"\d{1,6}", " ".join(heads[0]))), 10))
        return self._shell_result.output.count("\n") + 1 >= limit

    def _was_heard(self, index: int) -> bool:
        """Whether the command ran to its end, and what it printed last is in the record."""
        command, attribution = self._commands[index], self._attribution
        if self._shell_result.cut or command.detached or command.optional:
            return False
        if "timeout" in command.written[:1] or self._shows_failure(index):
            return False
        if visible.shares_a_filter(self._commands, index):
            most = visible.window(command)
            if most is not None and self._shell_result.output.count("\n") + _FEW_LINES > most:
                return False  # the others' lines may have crowded its own out
        if attribution.summaries(index, *CHECKS) and not self._roles[index].is_task:
            return False
        unproved = positions(command.needs & ~attribution.succeeded)
        doubts = [i for i in unproved if self._roles[i].purpose not in _SELDOM_FAIL]
        return not doubts or (
            not self._shell_result.exit_code and all(map(self._seems_well, doubts))
        )

    def _seems_well(self, index: int) -> bool:
        results = {summary.result for summary in self._attribution.summaries(index)}
        return results == {Result.PASSED} or (not results and self._roles[index].quiet)

    def _remarks(self, index: int) -> list[str]:
        """The lines that may be the command's own."""
        attribution = self._attribution
        text = attribution.sections.of(index)
        if not self._merges_errors:  # they may have been recorded after all the rest
            text = self._shell_result.output
        others = [i for i in attribution.shown if i != index]
        theirs = {summary.text for i in others for summary in attribution.summaries(i)}
        return [
            line
            for line in lines.remarks(text[-40_000:])
            if line not in attribution.echoes and " ".join(line.split()).strip("= ") not in theirs
        ]

    def _was_silent(self, index: int, kind: Kind, checker: Role) -> bool:
        """Every checker complains aloud, unless it is told not to."""
        command = self._commands[index]
        says_error = checker.tool.startswith(_SAY_ERROR) and kind is not Kind.TESTS
        if not visible.shows_complaints(command, says_error=says_error):
            return False
        is_sifted = any(argv[0].endswith(("grep", "rg")) for argv in command.filters)
        is_short = (visible.window(command) or _FEW_LINES) < _FEW_LINES
        remarks = self._remarks(index)
        if not checker.quiet:
            is_muted = not checker.is_task and not _MUTES.isdisjoint(command.argv)
            if is_short or is_muted or (kind is Kind.TESTS and not is_sifted):
                return False
            if not is_sifted and not (checker.is_task and kind is not Kind.BUILD):
                return False  # it would have printed a summary
        elif visible.window(command) == 1 and checker.tool in ("eslint", "stylelint", "bandit"):
            return False  # their findings end in a blank line
        if not remarks:
            return True
        # What stands beside it may be a neighbour's, if nothing in it could be a complaint.
        return (
            checker.quiet
            and not is_short
            and self._has_neighbours(index)
            and not lines.sounds_like_trouble("\n".join(remarks))
        )

    def _has_neighbours(self, index: int) -> bool:
        sections, last = self._attribution.sections, index + len(self._commands[index].filters)
        return any(
            not index <= i <= last
            and role.purpose is not Purpose.INERT
            and (sections.number(i) == sections.number(index) or not self._merges_errors)
            for i, role in enumerate(self._roles)
        )

    def _runner_is_content(self, index: int) -> bool:
        """Some task runners end with a line about any failure, and `tail` keeps it."""
        command, role = self._commands[index], self._roles[index]
        if not role.is_task or role.tool.partition(" ")[0] not in programs.TELL_OF_FAILURE:
            return False
        if self._failed_tasks or command.writes or command.drops_errors:
            return False
        if not _MUTES.isdisjoint(command.argv) or (visible.window(command) or 0) < _FEW_LINES:
            return False
        if any(argv[0] not in visible.KEEPS_LAST_LINES for argv in command.filters):
            return False
        remarks = self._remarks(index)
        return bool(remarks) and not lines.sounds_like_trouble("\n".join(remarks))
