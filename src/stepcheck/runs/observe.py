"""Works out the runs in one shell call, from its commands, its output and its exit status."""

import re
from collections.abc import Iterator

from msgspec import Struct
from msgspec.structs import replace

from stepcheck.record.events import Place
from stepcheck.runs import output as lines
from stepcheck.runs import programs
from stepcheck.runs.facts import Run
from stepcheck.runs.model import CHECKS, Kind, Result, Summary
from stepcheck.runs.roles import Purpose, Role, identify, kinds_named
from stepcheck.runs.shell import Command, Script
from stepcheck.runs.summaries import read_summaries
from stepcheck.runs.wrappers import unwrap

_RUNS_THINGS = (Purpose.CHECK, Purpose.UNKNOWN, Purpose.FORMAT)
_KEEPS_FIRST_LINES = frozenset({"head", "tail", "cat", "tee"})
_COMPILER_KINDS = (Kind.BUILD, Kind.TYPECHECK)


class Invocation(Struct, frozen=True):
    """A shell call, parsed, with a role for each of its commands."""

    number: int
    script: Script
    roles: tuple[Role, ...]
    text: str


class Ending(Struct, frozen=True):
    """What the record shows of how a call went."""

    at: Place
    output: str
    exit_code: int | None = None
    cut: bool = False
    finished: bool = True


def observe(call: Invocation, ending: Ending) -> list[Run]:
    if not call.script.understood:
        return _observe_unparsed(call, ending)
    active = [i for i, role in enumerate(call.roles) if _can_show_a_run(role)]
    return _Observer(call, ending, active).runs() if active else []


def runs_in_text(text: str, number: int, at: Place, source: str) -> list[Run]:
    """The runs that stand in output whose command is not in the record."""
    runs = [
        _from_summaries((summary,), (number, index), at, source)
        for index, summary in enumerate(read_summaries(text))
    ]
    return [*runs, *_implications(runs)]


def _observe_unparsed(call: Invocation, ending: Ending) -> list[Run]:
    runs = runs_in_text(ending.output, call.number, ending.at, "a script")
    named = {kind for role in call.roles for kind in (*role.kinds, *role.maybe)}
    why = "the script could not be parsed"
    return runs + [
        Run(kind, Result.UNKNOWN, (call.number, 0), ending.at, "", "a script", why, doubtful=True)
        for kind in Kind
        if (kind in named or kind in CHECKS) and not any(run.kind is kind for run in runs)
    ]


def _can_show_a_run(role: Role) -> bool:
    return bool(role.kinds or role.maybe) or role.purpose in _RUNS_THINGS


def _ecosystem(tool: str) -> str:
    row = programs.CHECKERS.get(tool) or programs.TASK_RUNNERS.get(tool.partition(" ")[0])
    return row.ecosystem if row else ""


def _from_summaries(
    summaries: tuple[Summary, ...], order: tuple[int, int], at: Place, command: str
) -> Run:
    rank = (Result.FAILED, Result.PASSED, Result.EMPTY)
    deciding = min(reversed(summaries), key=lambda summary: rank.index(summary.result))
    ecosystems = {_ecosystem(summary.tool) for summary in summaries}
    return Run(
        deciding.kind,
        deciding.result,
        order,
        at,
        deciding.tool,
        command,
        deciding.text,
        ecosystems.pop() if len(ecosystems) == 1 else "",
        summaries=summaries,
    )


def _implications(runs: list[Run]) -> Iterator[Run]:
    """People say "it compiles" after go test, and "it builds" after tsc."""
    for run in runs:
        if run.kind not in CHECKS or run.doubtful:
            continue
        compiled = run.ecosystem in programs.COMPILED
        if compiled or run.kind in _COMPILER_KINDS:
            # Tests that fail one by one were built first.
            built = run.result is Result.PASSED or any(s.passed or s.passes for s in run.summaries)
            if not built and run.result is not Result.UNKNOWN:
                continue
            for kind in _COMPILER_KINDS:
                if not any(other.kind is kind for other in runs):
                    # A bundler may or may not check types.
                    sure = built and (compiled or kind is Kind.BUILD)
                    result = Result.PASSED if sure else Result.UNKNOWN
                    yield replace(run, kind=kind, result=result, implied=True, summaries=())


def _bits(mask: int) -> Iterator[int]:
    while mask:
        lowest = mask & -mask
        yield lowest.bit_length() - 1
        mask ^= lowest


class _Observer:
    def __init__(self, call: Invocation, ending: Ending, active: list[int]) -> None:
        self._call, self._ending, self._active = call, ending, active
        self._commands, self._roles = call.script.commands, call.roles
        self._failed_tasks = lines.failed_tasks(ending.output)
        self._shown: dict[tuple[int, Kind], list[Summary]] = {}
        self._exits: dict[int, int] = {}  # statuses that the script printed itself
        self._echoes: set[str] = set()
        self._succeeded = call.script.proves if ending.exit_code == 0 else 0
        self._broke = 0  # commands known to have failed
        self._read_echoes()
        self._share_out(read_summaries(ending.output))

    def runs(self) -> list[Run]:
        runs: list[Run] = []
        for index in self._active:
            if self._commands[index].needs & self._broke:
                continue  # it never started
            own = list(self._runs_of(index))
            if any(run.result is Result.FAILED for run in own):
                self._broke |= 1 << index
            runs += own
        return [*_implications(runs), *runs]

    def _read_echoes(self) -> None:
        """`cmd && echo OK` and `cmd; echo $?` put a status into the output."""
        for index, command in enumerate(self._commands):
            if command.argv[0] != "echo" or command.writes:
                continue
            said = " ".join(command.argv[1:])[:200]
            before, marker, after = re.sub(r"\$\{PIPESTATUS\[0\]\}", "$?", said).partition("$?")
            pattern = re.escape(before) + (r"(\d{1,3})" if marker else "()") + re.escape(after)
            if said and (seen := re.findall(f"(?m)^{pattern}$", self._ending.output)):
                self._echoes.add(f"{before}{seen[-1]}{after}")
                self._succeeded |= command.needs
                if marker and index and len(seen) == 1:
                    piped = "PIPESTATUS" in said
                    source = max((i for i in self._active if i < index), default=0)
                    self._exits[source if piped else index - 1] = int(seen[0])

    def _share_out(self, summaries: list[Summary]) -> None:
        """Give each summary to the command that printed it."""
        by_kind: dict[Kind, list[Summary]] = {}
        for summary in summaries:
            if not any(summary.text in echo for echo in self._echoes):
                by_kind.setdefault(summary.kind, []).append(summary)
        for kind, group in by_kind.items():
            owners = [i for i in self._active if kind in self._roles[i].kinds]
            if len(owners) == len(group):
                pairs = list(zip(owners, group, strict=True))
            else:
                pairs = [(self._owner(summary, owners), summary) for summary in group]
            for owner, summary in pairs:
                if owner < 0:
                    continue
                role = self._roles[owner]
                if kind not in role.kinds and role.kinds == (Kind.LINT,) and not role.is_task:
                    summary = replace(summary, kind=Kind.LINT)  # clippy speaks like the compiler
                self._shown.setdefault((owner, summary.kind), []).append(summary)
                # With several candidates, only the first is sure to have started.
                sure = owner if len(owners) in (0, len(group)) else owners[0]
                if owners or len(self._active) == 1:
                    self._succeeded |= self._commands[sure].needs

    def _owner(self, summary: Summary, owners: list[int]) -> int:
        roles = self._roles
        if summary.kind not in CHECKS and not owners:
            owners = [i for i in self._active if roles[i].purpose is not Purpose.PROBE]
            # Tests of git tools print git's lines too.
            owners = [i for i in owners if summary.kind in roles[i].maybe or not roles[i].kinds]
            return owners[-1] if owners and summary.result is Result.PASSED else -1
        ecosystem = _ecosystem(summary.tool)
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

    def _runs_of(self, index: int) -> Iterator[Run]:
        role = self._roles[index]
        inner = self._inner_roles(role)
        shown = [kind for owner, kind in self._shown if owner == index]
        for kind in dict.fromkeys((*role.kinds, *shown, *inner)):
            yield self._run(index, kind, inner.get(kind))
        for kind in Kind:
            if kind not in (*role.kinds, *shown, *inner) and self._may_hide(index, kind):
                why = "it may have done this, but its output does not say"
                yield replace(self._bare(index, kind, Result.UNKNOWN, why), doubtful=True)

    def _inner_roles(self, role: Role) -> dict[Kind, Role]:
        """The checks that a task or a git hook announced."""
        found: dict[Kind, Role] = {}
        if role.is_task and sum(self._roles[i].is_task for i in self._active) <= 8:
            claimed = {k for i in self._active for k in self._roles[i].kinds} - set(role.kinds)
            for line in lines.echoed_commands(self._ending.output):
                for part in line.split("&&"):
                    if argv := unwrap(tuple(part.split())):
                        inner = identify(argv, {})
                        if inner.ecosystem or inner.tool.partition(" ")[0] in programs.TASK_RUNNERS:
                            found |= {k: inner for k in inner.kinds if k in CHECKS - claimed}
        return found

    def _may_hide(self, index: int, kind: Kind) -> bool:
        role, ending = self._roles[index], self._ending
        if not ending.finished:
            return False
        if kind in role.maybe:
            return not lines.never_started(ending.output)
        if kind not in CHECKS:
            return False
        if role.purpose is Purpose.VCS and role.is_task:  # git runs hooks
            hook_lines = ending.output.partition("\n[")[0][:4_000].split("\n")[:60]
            announced = (line for line in hook_lines if not line.startswith(("[", " ", "remote")))
            return ending.cut or any(kind in kinds_named(line) for line in announced)
        if role.purpose is Purpose.UNKNOWN and kind is Kind.TESTS:
            return not self._shown and lines.sounds_like_success(ending.output)
        # Lint tasks often run the type checker as well, which is silent.
        return role.is_task and role.kinds == (Kind.LINT,) and kind is Kind.TYPECHECK

    def _bare(self, index: int, kind: Kind, result: Result, text: str) -> Run:
        role = self._roles[index]
        return Run(
            kind,
            result,
            (self._call.number, index),
            self._ending.at,
            role.tool,
            _display(self._commands[index], role),
            text,
            role.ecosystem,
            role.selectors if kind in role.kinds else (),
            command_is_task=role.is_task,
        )

    def _run(self, index: int, kind: Kind, inner: Role | None) -> Run:
        role = self._roles[index]
        summaries = tuple(self._shown.get((index, kind), ()))
        if not summaries:
            run = self._bare(index, kind, *self._without_summary(index, kind, inner))
            return replace(run, ecosystem=inner.ecosystem) if inner else run
        bare = self._bare(index, kind, Result.UNKNOWN, "")
        run = _from_summaries(summaries, bare.order, bare.at, bare.command)
        ecosystem = run.ecosystem or role.ecosystem
        run = replace(
            run, selectors=bare.selectors, ecosystem=ecosystem, command_is_task=role.is_task
        )
        if run.result is not Result.PASSED or self._succeeded >> index & 1:
            return run
        if not self._ending.finished:
            complete = any(s.passed and not s.partial for s in summaries)
            return run if complete else replace(run, result=Result.UNFINISHED, text="did not end")
        explained = kind not in role.kinds or self._another_check_failed(index)
        if not explained and (status := self._own_failure(index, kind)):
            return replace(run, result=Result.FAILED, text=f"{run.text}, but {status}")
        if self._end_is_missing(index) and all(s.partial or s.passed is None for s in summaries):
            return replace(run, result=Result.UNKNOWN, text="the end of its output is missing")
        return run

    def _another_check_failed(self, index: int) -> bool:
        return any(
            summary.result is Result.FAILED
            for (owner, _), summaries in self._shown.items()
            if owner == index
            for summary in summaries
        )

    def _end_is_missing(self, index: int) -> bool:
        heads = [argv for argv in self._commands[index].filters if argv[0] == "head"]
        limit = int(next(iter(re.findall(r"\d{1,6}", " ".join(heads[0]))), 10)) if heads else None
        return self._ending.cut or (
            limit is not None and self._ending.output.count("\n") + 1 >= limit
        )

    def _own_failure(self, index: int, kind: Kind) -> str | None:
        """The sign that this very command failed, if there is one."""
        role = self._roles[index]
        if code := self._exits.get(index):
            return f"exited with status {code}"
        tasks = [i for i in self._active if self._roles[i].is_task]
        for task, line in self._failed_tasks.items() if role.is_task else ():
            if task in role.tool.split() or kind in kinds_named(task):
                return line
            if not task and tasks == [index]:
                return line
        code = self._ending.exit_code
        suspects = self._call.script.suspects & ~self._succeeded
        if code and suspects >> index & 1:
            needs = self._commands[index].needs
            others = [i for i in _bits(suspects) if i != index and self._can_fail(i, needs)]
            if not others:
                return f"exited with status {code}"
        return None

    def _can_fail(self, index: int, needed: int) -> bool:
        role = self._roles[index]
        if needed >> index & 1:  # it came first, and such commands seldom fail
            return role.purpose not in (Purpose.INERT, Purpose.FILES) and role.tool != "git add"
        return role.tool not in ("echo", "printf", "true", "tail", "head", "tee")

    def _without_summary(self, index: int, kind: Kind, inner: Role | None) -> tuple[Result, str]:
        ending, role = self._ending, self._roles[index]
        if not ending.finished:
            return Result.UNFINISHED, "did not end"
        if self._succeeded >> index & 1 or self._exits.get(index) == 0:
            return Result.PASSED, "exited with status 0"
        if len(self._active) == 1 or not self._shown:
            if line := lines.never_started(ending.output):
                return Result.EMPTY, line
        if kind in role.kinds:
            for other in _COMPILER_KINDS if kind in CHECKS else ():
                for summary in self._shown.get((index, other), ()):
                    if summary.result is Result.FAILED:
                        return Result.FAILED, summary.text
            if status := self._own_failure(index, kind):
                if len(role.kinds) == 1 or not self._another_check_failed(index):
                    return Result.FAILED, status
        elif any(
            s.result is Result.PASSED for k in role.kinds for s in self._shown.get((index, k), ())
        ):
            if role.purpose is Purpose.VCS:
                return Result.PASSED, "its hook let it through"
        if (inner or role).quiet and self._was_silent(index):
            return Result.PASSED, "printed nothing"
        return Result.UNKNOWN, "neither its summary nor its exit status is shown"

    def _was_silent(self, index: int) -> bool:
        command = self._commands[index]
        if self._ending.cut or command.writes or command.detached or command.optional:
            return False
        if any(argv[0] not in _KEEPS_FIRST_LINES for argv in command.filters):
            return False
        rest = [line for line in self._ending.output[:2_000].split("\n") if line.strip()]
        return all(line in self._echoes or line.startswith(("$ ", "> ")) for line in rest)


def _display(command: Command, role: Role) -> str:
    if role.purpose is Purpose.VCS:
        return role.tool
    text = " ".join(command.argv).partition("\n")[0]
    return text if len(text) <= 80 else f"{text[:79]}…"
