"""A shell call and its result, and which command each summary and exit status belongs to."""

from collections.abc import Callable
from functools import cached_property

from msgspec import Struct
from msgspec.structs import replace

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
from stepcheck.audit.commands.output import summaries_in
from stepcheck.audit.commands.roles import identify
from stepcheck.audit.commands.script import Command, Exit, Script, positions
from stepcheck.audit.commands.wrappers import unwrap
from stepcheck.audit.events import Place

_RUNS_THINGS = (Purpose.CHECK, Purpose.UNKNOWN, Purpose.OTHER, Purpose.FORMAT)


class ParsedShell(Struct, frozen=True, dict=True):
    """A shell call, parsed, with a role for each of its commands."""

    number: int
    script: Script
    roles: tuple[Role, ...]
    text: str

    @cached_property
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
    may_hold_summaries: bool = True
    """False if each part of the output has been searched already, in vain."""


_MOST_ECHOES = 40  # each costs a search of the output
_RUN_HOOKS = ("pre-commit", "prek", "git commit", "git push")
_NEVER_FAIL = frozenset({"echo", "printf", "true", "tail", "head", "tee"})


class Attribution:
    """Gives each summary and exit status in a shell call to the command that it speaks of."""

    def __init__(self, call: ParsedShell, shell_result: ShellResult) -> None:
        self._commands, self._roles, self._active = call.script.commands, call.roles, call.active
        self.shown: dict[int, dict[Kind, list[Summary]]] = {}
        self.echoes: set[str] = set()
        """The lines that the script printed in its own words."""
        self.sections = visible.Sections(self._commands, shell_result.output)
        self._announced: dict[int, dict[Role, str]] = {}  # by section
        self.succeeded = 0
        self._failures: list[tuple[int, int | None]] = []  # the suspects, and the status if shown
        self._read_echoes(shell_result.output)
        if shell_result.exit_code is not None:
            self._note(call.script.exit, shell_result.exit_code)
        if shell_result.may_hold_summaries:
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
            if said := visible.said_by(command):
                speakers.setdefault(said, []).append(command)
        for said, commands in list(speakers.items())[-_MOST_ECHOES:]:
            before, marker, after = said.partition("$?")
            seen = visible.echoes_in(output, before, after, has_status=bool(marker))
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
            if summary.kind not in CHECKS and summary.text not in echoed:
                by_kind.setdefault(summary.kind, []).append(summary)
        if self._repeats_a_tool():  # its runs would be summed as the packages of one
            summaries = [s for text in self.sections.texts for s in summaries_in(text)]
        self._share_checks([s for s in summaries if s.kind in CHECKS and s.text not in echoed])
        for kind, group in by_kind.items():
            owners = [i for i in self._active if kind in self._roles[i].kinds]
            paired = len(owners) == len(group)
            alike = {} if paired else {(s.tool, s.result): s for s in group}
            guessed = {key: self._owner(summary, owners) for key, summary in alike.items()}
            for place, summary in enumerate(group):
                owner = owners[place] if paired else guessed[summary.tool, summary.result]
                if owner is None:
                    continue
                self.shown.setdefault(owner, {}).setdefault(summary.kind, []).append(summary)
                # With several candidates, only the first is sure to have started.
                sure = owner if paired or not owners else owners[0]
                if owners or len(self._active) == 1:
                    self.succeeded |= self._commands[sure].needs

    def _repeats_a_tool(self) -> bool:
        checks = [i for i in self._active if self._roles[i].ecosystem in programs.COMPILED]
        if len(checks) < 2:
            return False
        places = {(self._roles[i].tool, self.sections.number(i)) for i in checks}
        return len(places) > len({tool for tool, _ in places})

    def _owner(self, summary: Summary, owners: list[int]) -> int | None:
        """The command that made a delivery."""
        roles = self._roles
        if not owners:
            owners = [i for i in self._active if roles[i].purpose is not Purpose.PROBE]
            # Tests of git tools print git's lines too.
            owners = [i for i in owners if summary.kind in roles[i].maybe or not roles[i].kinds]
            return owners[-1] if owners and summary.result is Result.PASSED else None
        named = [i for i in owners if roles[i].tool.startswith(summary.tool)]
        return (named or [i for i in owners if roles[i].is_task] or owners)[-1]

    def _share_checks(self, summaries: list[Summary]) -> None:
        """Summaries that the same commands could have printed are dealt out to them in order."""
        known: dict[tuple[str, Kind, str], tuple[int, ...]] = {}
        groups: dict[tuple[Kind, tuple[int, ...]], list[Summary]] = {}
        for summary in summaries:
            key = summary.tool, summary.kind, summary.text if len(known) < _MOST_ECHOES else ""
            if key not in known:
                known[key] = self._printers(summary)
            groups.setdefault((summary.kind, known[key]), []).append(summary)
        for (kind, printers), group in groups.items():
            tasks = (i for i in self._active if self._roles[i].is_task)
            wider = sorted({*printers, *(i for i in tasks if kind in self._roles[i].kinds)})
            owners = next((o for o in (printers, wider) if len(o) == len(group)), None)
            for place, summary in enumerate(group):
                self._give(owners[place] if owners else printers[-1], summary)
            # With several candidates, only the first is sure to have started.
            for sure in owners or printers[:1]:
                role = self._roles[sure]
                if kind in role.kinds or len(self._active) == 1:
                    self.succeeded |= self._commands[sure].needs

    def _printers(self, summary: Summary) -> tuple[int, ...]:
        """The commands that are the likeliest to have printed a check's summary."""
        if len(self._active) == 1:
            return (self._active[0],)
        roles, ecosystem = self._roles, programs.ecosystem_of(summary.tool)
        if lines.is_hook_row(summary):
            runners = [i for i in self._active if roles[i].tool.startswith(_RUN_HOOKS)]
            if runners:
                return (min(reversed(runners), key=lambda i: roles[i].tool == "git push"),)
        placed = [i for i in self._active if self.sections.could_hold(i, summary.text)]
        tests: tuple[Callable[[Role], object], ...] = (
            lambda role: role.kinds and speaks_as(role, summary.tool),
            lambda role: summary.kind in role.kinds and role.is_task,
            lambda role: summary.kind in role.kinds and role.ecosystem in ("", ecosystem),
            lambda role: ecosystem and role.ecosystem == ecosystem,
            lambda role: summary.kind in role.kinds,
            lambda role: role.is_task,
        )
        # Standard error may be recorded after all the rest, so its place is only a hint.
        for fits in tests:
            for among in (placed, self._active):
                if found := tuple(i for i in among if fits(roles[i])):
                    return found
        return (self._active[-1],)

    def _give(self, owner: int, summary: Summary) -> None:
        role = self._roles[owner]
        if role.kinds and not role.is_task:
            is_own = speaks_as(role, summary.tool)
            if is_own or (role.kinds == (Kind.LINT,) and summary.kind in COMPILER_KINDS):
                kind = summary.kind if summary.kind in role.kinds else role.kinds[0]
                summary = replace(summary, kind=kind, tool=programs.tool_name(role.tool))
        elif role.is_task and not lines.is_hook_row(summary):
            tools = {programs.tool_name(inner.tool): inner for inner in self.announced(owner)}
            alike = [name for name in tools if programs.SPEAKS_LIKE.get(name) == summary.tool]
            is_taken = any(s.tool == summary.tool for s in self.summaries(owner))
            if alike and (summary.tool not in tools or is_taken):
                summary = replace(summary, kind=tools[alike[0]].kinds[0], tool=alike[0])
        self.shown.setdefault(owner, {}).setdefault(summary.kind, []).append(summary)

    def announced(self, index: int) -> dict[Role, str]:
        """The checks that a task or a git hook printed as it started them, each with its line."""
        number = self.sections.number(index)
        if number not in self._announced:
            found = self._announced[number] = {}
            for line in lines.echoed_commands(self.sections.of(index)):
                for part in line.split("&&"):
                    if argv := unwrap(tuple(part.split())):
                        role = identify(argv, {})
                        is_known = (
                            role.ecosystem or role.tool.partition(" ")[0] in programs.TASK_RUNNERS
                        )
                        if is_known and not CHECKS.isdisjoint(role.kinds):
                            found[role] = line
        found, tasks = self._announced[number], self._tasks_by_name
        if len(tasks) < 2 or not found:
            return found
        names = lines.script_names(self.sections.of(index))
        return {
            role: line
            for role, line in found.items()
            if index in tasks.get(names.get(line, ""), (index,))
        }

    @cached_property
    def _tasks_by_name(self) -> dict[str, list[int]]:
        tasks: dict[str, list[int]] = {}
        for index in self._active:
            if (role := self._roles[index]).is_task:
                tasks.setdefault(role.tool.rpartition(" ")[2], []).append(index)
        return tasks


def speaks_as(role: Role, tool: str) -> bool:
    """Whether summaries under this tool's name are what the command prints."""
    name = programs.tool_name(role.tool)
    return tool in (name, programs.SPEAKS_LIKE.get(name))
