"""Gives each summary and each exit status in a shell call to the command that it speaks of."""

import re

from msgspec.structs import replace

from stepcheck.audit.commands import programs
from stepcheck.audit.commands.calls import ParsedShell, ShellResult
from stepcheck.audit.commands.model import CHECKS, Kind, Result, Summary
from stepcheck.audit.commands.output import summaries_in
from stepcheck.audit.commands.roles import Purpose
from stepcheck.audit.commands.script import Command, Exit, positions

_MOST_ECHOES = 40  # each costs a search of the output
_NEVER_FAIL = frozenset({"echo", "printf", "true", "tail", "head", "tee"})


class Attribution:
    def __init__(self, call: ParsedShell, ending: ShellResult) -> None:
        self._commands, self._roles, self._active = call.script.commands, call.roles, call.active
        self.shown: dict[int, dict[Kind, list[Summary]]] = {}
        self.echoes: set[str] = set()
        """The lines that the script printed in its own words."""
        self.succeeded = 0
        self._failures: list[tuple[int, int | None]] = []  # the suspects, and the status if shown
        self._read_echoes(ending.output)
        if ending.exit_code is not None:
            self._note(call.script.exit, ending.exit_code)
        self._share_out(summaries_in(ending.output))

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
