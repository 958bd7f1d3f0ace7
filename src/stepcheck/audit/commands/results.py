"""Decides how each command of a shell call ended, from its summaries and the exit status."""

import re

from msgspec import Struct
from msgspec.structs import replace

from stepcheck.audit.commands import output as lines
from stepcheck.audit.commands import programs
from stepcheck.audit.commands.model import (
    CHECKS,
    COMPILER_KINDS,
    Kind,
    Purpose,
    Result,
    Role,
    Summary,
)
from stepcheck.audit.commands.output import summaries_in
from stepcheck.audit.commands.programs import kinds_named
from stepcheck.audit.commands.script import Command, Exit, Script, positions
from stepcheck.audit.commands.wrappers import Argv, program
from stepcheck.audit.events import Place

_RUNS_THINGS = (Purpose.CHECK, Purpose.UNKNOWN, Purpose.FORMAT)


class ParsedShell(Struct, frozen=True):
    """A shell call, parsed, with a role for each of its commands."""

    number: int
    script: Script
    roles: tuple[Role, ...]
    text: str

    @property
    def active(self) -> list[int]:
        """The positions of the commands that can show a run."""
        roles = enumerate(self.roles)
        return [i for i, role in roles if role.kinds or role.maybe or role.purpose in _RUNS_THINGS]


class ShellResult(Struct, frozen=True):
    """What the record shows of how a call went."""

    at: Place
    output: str
    exit_code: int | None = None
    cut: bool = False
    finished: bool = True


_MOST_ECHOES = 40  # each costs a search of the output
_NEVER_FAIL = frozenset({"echo", "printf", "true", "tail", "head", "tee"})


class Attribution:
    """Gives each summary and exit status in a shell call to the command that it speaks of."""

    def __init__(self, call: ParsedShell, shell_result: ShellResult) -> None:
        self._commands, self._roles, self._active = call.script.commands, call.roles, call.active
        self.shown: dict[int, dict[Kind, list[Summary]]] = {}
        self.echoes: set[str] = set()
        """The lines that the script printed in its own words."""
        self.succeeded = 0
        self._failures: list[tuple[int, int | None]] = []  # the suspects, and the status if shown
        self._read_echoes(shell_result.output)
        if shell_result.exit_code is not None:
            self._note(call.script.exit, shell_result.exit_code)
        self._share_out(summaries_in(shell_result.output))

    def summaries(self, index: int, *kinds: Kind) -> list[Summary]:
        """One command's summaries: of these kinds, or else of all."""
        shown = self.shown.get(index, {})
        return [summary for kind in kinds or shown for summary in shown.get(kind, ())]

    def exit_failure(self, index: int) -> str | None:
        """The words for a failing status that no other command explains, if there is one."""
        needs = self._commands[index].needs
        for suspects, code in self._failures:
            suspects &= ~self.succeeded
            if suspects >> index & 1:
                if not any(i != index and self._can_fail(i, needs) for i in positions(suspects)):
                    return f"exited with status {code}" if code else "exited with a failing status"
        return None

    def _can_fail(self, index: int, needed: int) -> bool:
        role = self._roles[index]
        if needed >> index & 1:  # it came first, and such commands seldom fail
            return role.purpose not in (Purpose.INERT, Purpose.FILES) and role.tool != "git add"
        return role.tool not in _NEVER_FAIL

    def _note(self, status: Exit, code: int) -> None:
        if code:
            self._failures.append((status.suspects, code))
        else:
            self.succeeded |= status.proves

    def _read_echoes(self, output: str) -> None:
        """`cmd && echo OK`, `cmd || echo FAILED` and `cmd; echo $?` put a status in the output."""
        speakers: dict[str, list[Command]] = {}
        for command in self._commands:
            if said := _said(command):
                speakers.setdefault(said, []).append(command)
        for said, commands in list(speakers.items())[-_MOST_ECHOES:]:
            before, marker, after = said.partition("$?")
            pattern = re.escape(before) + (r"(\d{1,3})" if marker else "()") + re.escape(after)
            seen = re.findall(f"(?m)^{pattern}$", output)
            self.echoes.update(f"{before}{code}{after}" for code in seen[-_MOST_ECHOES:])
            # Lines that read alike can be told apart only if each command printed one.
            paired = len(seen) == len(commands)
            for command, code in zip(commands, seen, strict=True) if paired else ():
                self.succeeded |= command.needs
                if command.reports and code:
                    self._note(command.reports, int(code))
                elif command.rescues:
                    self._failures.append((command.rescues, None))

    def _share_out(self, summaries: list[Summary]) -> None:
        by_kind: dict[Kind, list[Summary]] = {}
        echoed = "\n".join(self.echoes)
        for summary in summaries:
            if summary.text not in echoed:
                by_kind.setdefault(summary.kind, []).append(summary)
        for kind, group in by_kind.items():
            owners = [i for i in self._active if kind in self._roles[i].kinds]
            paired = len(owners) == len(group)
            alike = {} if paired else {(s.tool, s.result): s for s in group}
            guessed = {key: self._owner(summary, owners) for key, summary in alike.items()}
            for place, summary in enumerate(group):
                owner = owners[place] if paired else guessed[summary.tool, summary.result]
                if owner is None:
                    continue
                role = self._roles[owner]
                if kind not in role.kinds and role.kinds == (Kind.LINT,) and not role.is_task:
                    summary = replace(summary, kind=Kind.LINT)  # clippy speaks like the compiler
                self.shown.setdefault(owner, {}).setdefault(summary.kind, []).append(summary)
                # With several candidates, only the first is sure to have started.
                sure = owner if paired or not owners else owners[0]
                if owners or len(self._active) == 1:
                    self.succeeded |= self._commands[sure].needs

    def _owner(self, summary: Summary, owners: list[int]) -> int | None:
        roles = self._roles
        if summary.kind not in CHECKS and not owners:
            owners = [i for i in self._active if roles[i].purpose is not Purpose.PROBE]
            # Tests of git tools print git's lines too.
            owners = [i for i in owners if summary.kind in roles[i].maybe or not roles[i].kinds]
            return owners[-1] if owners and summary.result is Result.PASSED else None
        ecosystem = programs.ecosystem_of(summary.tool)
        for candidates in (
            [i for i in owners if roles[i].tool.startswith(summary.tool)],
            [i for i in owners if roles[i].is_task],
            owners,
            [i for i in self._active if ecosystem and roles[i].ecosystem == ecosystem],
            [i for i in self._active if roles[i].is_task],
        ):
            if candidates:
                return candidates[-1]
        return self._active[-1]


def _said(command: Command) -> str:
    """The line that an `echo` or a `printf` prints, with `$?` for a status."""
    name, *words = command.argv
    if name not in ("echo", "printf") or command.writes or not words:
        return ""
    if name == "printf":
        words = [re.sub("%[ds]", "$?", words[0]) if words[1:] == ["$?"] else words[0]]
    text = " ".join(words[words[0] in ("-e", "-n") :])[:200]
    return text.replace("\\n", "\n").strip("\n")


_Decision = tuple[Result, str]
"""A result, and the words that show it."""

_KEEPS_LAST_LINES = frozenset({"tail", "cat", "tee"})
_KEEPS_SOME_LINES = _KEEPS_LAST_LINES | {"head"}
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
        self._failed_tasks = lines.failed_tasks(shell_result.output)

    def of(self, index: int, kind: Kind, inner: Role | None) -> _Decision:
        """The result of one command, and the words that show it.

        `inner` is the check that the command announced, if it is a task.
        """
        if summaries := self._attribution.summaries(index, kind):
            return self._with_summaries(index, kind, summaries)
        if not self._shell_result.finished:
            return _UNSEEN if self._may_have_moved_on(index, kind) else _UNFINISHED
        if self._left_running(index):
            return _UNFINISHED
        if self._attribution.succeeded >> index & 1:
            return self._idle(index, kind) or (Result.PASSED, "exited with status 0")
        return (
            self._never_started(index)
            or (self._failure(index, kind) if kind in self._roles[index].kinds else None)
            or self._quiet_pass(index, kind, inner)
            or _UNSEEN
        )

    def _with_summaries(self, index: int, kind: Kind, summaries: list[Summary]) -> _Decision:
        summary, kinds = deciding(summaries), self._roles[index].kinds
        said = summary.result, summary.text
        if summary.result is not Result.PASSED or self._attribution.succeeded >> index & 1:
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
        if (inner or role).quiet and self._was_silent(index):
            return Result.PASSED, "printed nothing"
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
        if self._shell_result.cut or any(argv[0] not in _KEEPS_LAST_LINES for argv in filters):
            return None
        is_last = self._active == [index] and index + len(filters) + 1 == len(self._commands)
        return lines.final_crash(self._shell_result.output) if is_last else None

    def _end_is_missing(self, index: int) -> bool:
        heads = [argv for argv in self._commands[index].filters if argv[0] == "head"]
        if self._shell_result.cut or not heads:
            return self._shell_result.cut
        limit = int(next(iter(re.findall(r"\d{1,6}", " ".join(heads[0]))), 10))
        return self._shell_result.output.count("\n") + 1 >= limit

    def _was_silent(self, index: int) -> bool:
        command = self._commands[index]
        if self._shell_result.cut or command.writes or command.detached or command.optional:
            return False
        if any(argv[0] not in _KEEPS_SOME_LINES for argv in command.filters):
            return False
        rest = [line for line in self._shell_result.output[:2_000].split("\n") if line.strip()]
        return all(
            line in self._attribution.echoes or line.startswith(("$ ", "> ")) for line in rest
        )


def _hides_failures(argv: Argv) -> bool:
    """As `grep ^ok` and `grep -v FAIL` do."""
    names_failures = "fail" in " ".join(argv).lower()
    return argv[0] in ("grep", "egrep", "rg") and names_failures == any(
        word.startswith("-v") for word in argv
    )
