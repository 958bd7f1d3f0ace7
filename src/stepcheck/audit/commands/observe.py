"""Works out the runs in one shell call, from its commands, its output and its exit status."""

import shlex
from collections.abc import Iterator
from functools import cache, cached_property

from msgspec.structs import replace

from stepcheck._util.bounded import shortened
from stepcheck._util.patterns import lazy
from stepcheck.audit.commands import output as lines
from stepcheck.audit.commands import programs
from stepcheck.audit.commands.model import (
    CHECKS,
    COMPILER_KINDS,
    CheckRun,
    Kind,
    Order,
    Purpose,
    Result,
    Role,
    Summary,
)
from stepcheck.audit.commands.outcomes import ResultReader, deciding
from stepcheck.audit.commands.programs import kinds_named
from stepcheck.audit.commands.results import (
    Attribution,
    ParsedShell,
    ShellResult,
)
from stepcheck.audit.commands.script import Command
from stepcheck.audit.commands.wrappers import Argv
from stepcheck.audit.events import UNREAD, Place

_LONGEST = 80  # of a command that is cited
_TOO_LONG = "its output is too long to read whole"
_STATIC_CHECKS = (Kind.LINT, Kind.TYPECHECK)
_BARE = lazy(r"[\w@%+=:,./*?~$\[\]{}^-]+")


def observe(
    call: ParsedShell, shell_result: ShellResult, *, suite_is_known: bool = False
) -> list[CheckRun]:
    """Finds the runs of checks and deliveries in one shell call.

    `suite_is_known`: the record has already shown how this project runs its tests.
    """
    if call.script.understood:
        return _Observer(call, shell_result, suite_is_known).runs() if call.active else []
    runs = runs_in_text(shell_result.output, call.number, shell_result.at, "a script")
    kinds = CHECKS.union(*({*role.kinds, *role.maybe} for role in call.roles))
    why = "the script could not be parsed"
    return runs + unseen_runs(kinds, runs, (call.number, 0), shell_result.at, "a script", why)


def runs_in_text(text: str, number: int, at: Place, source: str) -> list[CheckRun]:
    """The runs that stand in output whose command is not in the record."""
    runs = [
        CheckRun(
            *(summary.kind, summary.result, (number, index), at, summary.tool, source),
            text=summary.text,
            ecosystem=programs.ecosystem_of(summary.tool),
            summaries=(summary,),
        )
        for index, summary in enumerate(lines.summaries_in(text))
    ]
    if UNREAD in text:
        end = text.rpartition(UNREAD)[2]
        runs = [_half_read(run, stands=_fails_in(run, end)) for run in runs]
    return [*runs, *_implications(runs)]


def unseen_runs(
    kinds: frozenset[Kind], seen: list[CheckRun], order: Order, at: Place, source: str, why: str
) -> list[CheckRun]:
    """A doubtful run of each kind that may have happened besides those that were seen."""
    unseen = kinds.difference(run.kind for run in seen)
    return [
        CheckRun(kind, Result.UNKNOWN, order, at, source, source, why, doubtful=True)
        for kind in Kind
        if kind in unseen
    ]


@cache
def _hideable(maybe: frozenset[Kind]) -> list[Kind]:
    """What a command may do without a word: any check, and what its name suggests."""
    return [kind for kind in Kind if kind in CHECKS or kind in maybe]


def _half_read(run: CheckRun, *, stands: bool) -> CheckRun:
    """A check that may have printed more failures, passes or totals than were read."""
    if run.kind not in CHECKS or run.doubtful:
        return run
    if not stands and run.result is not Result.UNFINISHED:
        return replace(run, result=Result.UNKNOWN, text=_TOO_LONG, summaries=())
    unsummed = (replace(s, passed=None, parts=(), failures=()) for s in run.summaries)
    return replace(run, summaries=tuple(unsummed))


def _fails_in(run: CheckRun, text: str) -> bool:
    return run.result is Result.FAILED and run.text in " ".join(text.split())


def _cited(command: Command) -> tuple[str, str]:
    """A command's bare words, and its words with their wrappers and quotes."""
    written = _quoted(command.written)
    if len(written) > _LONGEST or "\n" in written:
        written = shortened(_quoted(command.argv).partition("\n")[0], _LONGEST)
    return shortened(" ".join(command.argv).partition("\n")[0], _LONGEST), written


def _quoted(words: Argv) -> str:
    return " ".join(map(_quoted_word, words))


def _quoted_word(word: str) -> str:
    """Patterns, variables and the name in `name=value` stay bare, as they most likely were."""
    if _BARE.fullmatch(word):
        return word
    name, equals, value = word.partition("=")
    return f"{name}={shlex.quote(value)}" if equals and _BARE.fullmatch(name) else shlex.quote(word)


def _implications(runs: list[CheckRun]) -> Iterator[CheckRun]:
    """People say "it compiles" after go test, and "it builds" after tsc."""
    present = {run.kind for run in runs}
    for run in runs:
        if run.kind not in CHECKS or run.doubtful:
            continue
        compiled = run.ecosystem in programs.COMPILED
        # Tests that fail one by one were built first.
        built = run.result is Result.PASSED or any(s.passed or s.passes for s in run.summaries)
        if (compiled or run.kind in COMPILER_KINDS) and (built or run.result is Result.UNKNOWN):
            for kind in COMPILER_KINDS:
                if kind not in present:
                    # A bundler may or may not check types.
                    sure = built and (compiled or kind is Kind.BUILD)
                    result = Result.PASSED if sure else Result.UNKNOWN
                    yield replace(run, kind=kind, result=result, implied=True, summaries=())


class _Observer:
    def __init__(self, call: ParsedShell, shell_result: ShellResult, suite_is_known: bool) -> None:
        self._call, self._shell_result, self._suite_is_known = call, shell_result, suite_is_known
        self._commands, self._roles, self._active = call.script.commands, call.roles, call.active
        self._attribution = Attribution(call, shell_result)
        self._results = ResultReader(call, shell_result, self._attribution)
        self._named_kinds = {kind for role in call.roles for kind in role.kinds}
        self._cited: dict[int, tuple[str, str]] = {}

    def runs(self) -> list[CheckRun]:
        runs: list[CheckRun] = []
        broke = 0
        for index in self._active:
            if self._commands[index].needs & broke:
                continue  # it never started
            own = list(self._runs_of(index))
            if any(map(self._stops_a_chain, own)):
                broke |= 1 << index
            runs += own
        runs = self._told_apart_by_folder(runs)
        if UNREAD in self._shell_result.output:
            return self._without_the_middle(runs)
        return [*_implications(runs), *runs]

    def _without_the_middle(self, runs: list[CheckRun]) -> list[CheckRun]:
        """Keeps of the runs only what no line in the unread part of the output could overturn."""
        runs = [self._beside_the_unread(run, runs) for run in runs]
        runs = [*_implications(runs), *runs]
        for index in self._active:
            role = self._roles[index]
            if role.is_task or role.purpose is Purpose.UNKNOWN:  # it may have run anything
                order, at = (self._call.number, index), self._shell_result.at
                runs += unseen_runs(frozenset(Kind), runs, order, at, role.tool, _TOO_LONG)
        return runs

    def _beside_the_unread(self, run: CheckRun, runs: list[CheckRun]) -> CheckRun:
        index = run.order[1]
        role, in_branch = self._roles[index], self._commands[index].optional  # or in a loop
        is_direct = run.kind in role.kinds and not (role.is_task or in_branch)
        is_alone = not in_branch and all(r is run for r in runs if r.kind is run.kind)
        if is_direct and is_alone and any(map(lines.is_total, run.summaries)):
            return run
        if run.result is Result.FAILED:  # at the start, it may be a first try
            end = self._shell_result.output.rpartition(UNREAD)[2]
            return _half_read(run, stands=is_alone or not run.summaries or _fails_in(run, end))
        exited_well = bool(self._attribution.succeeded >> index & 1)
        return _half_read(run, stands=run.passed and is_direct and exited_well)

    def _stops_a_chain(self, run: CheckRun) -> bool:
        if self._attribution.succeeded >> run.order[1] & 1:
            return False
        if run.result is Result.EMPTY:  # nothing to commit, or no such program
            return bool(self._shell_result.exit_code) and (
                run.kind is Kind.COMMIT or not run.summaries
            )
        return run.result is Result.FAILED

    def _told_apart_by_folder(self, runs: list[CheckRun]) -> list[CheckRun]:
        """Where one call tests several folders, a pass in one mends no failure in another."""
        tests = [run for run in runs if run.kind is Kind.TESTS and not run.doubtful]
        if len(tests) < 2 or len({self._commands[run.order[1]].folder for run in tests}) < 2:
            return runs
        return [
            replace(run, selectors=run.selectors or (f"{folder}/",))
            if (folder := self._commands[run.order[1]].folder) and run.kind is Kind.TESTS
            else run
            for run in runs
        ]

    def _runs_of(self, index: int) -> Iterator[CheckRun]:
        role = self._roles[index]
        announced = list(self._attribution.announced(index)) if role.is_task else []
        inner_kinds = (
            kind for check in announced for kind in check.kinds if kind not in self._named_kinds
        )
        kinds = dict.fromkeys((*role.kinds, *self._attribution.shown.get(index, ()), *inner_kinds))
        runs = [run for kind in kinds for run in self._runs_of_kind(index, kind, announced)]
        if role.purpose is Purpose.VCS:  # a hook with no files to check is no run
            runs = [r for r in runs if r.kind not in CHECKS or r.result is not Result.EMPTY]
        if self._another_hook_failed(index, runs):
            why = "a hook that is no known checker failed"
            yield self._bare(index, Kind.LINT, Result.UNKNOWN, why)
        yield from runs
        for kind in _hideable(role.maybe) if self._shell_result.finished else ():
            if kind not in kinds and self._may_hide(index, kind):
                why = "it may have done this, but its output does not say"
                yield replace(self._bare(index, kind, Result.UNKNOWN, why), doubtful=True)

    def _another_hook_failed(self, index: int, runs: list[CheckRun]) -> bool:
        return (
            programs.tool_name(self._roles[index].tool) == "pre-commit"
            and all(run.result is Result.PASSED for run in runs)
            and "...Failed" in self._attribution.sections.of(index)
        )

    def _runs_of_kind(self, index: int, kind: Kind, announced: list[Role]) -> list[CheckRun]:
        """One run for each checker of this kind that the command is seen to have started."""
        role, summaries = self._roles[index], self._attribution.summaries(index, kind)
        inner = [check for check in announced if kind in check.kinds]
        checkers = {programs.tool_name(c.tool): c for c in inner if not c.is_task}
        # A project's suites are counted together, whatever runs them.
        if not role.is_task or kind not in _STATIC_CHECKS:
            return [self._run(index, kind, [None, *inner, *checkers.values()][-1], summaries)]
        by_tool: dict[str, list[Summary]] = {
            tool: [] for tool in checkers if self._is_its(index, tool, kind)
        }
        for summary in summaries:
            by_tool.setdefault(summary.tool, []).append(summary)
        runs = [self._run(index, kind, checkers.get(tool), own) for tool, own in by_tool.items()]
        runs.sort(key=lambda run: run.result is Result.FAILED)  # the worst has the last word
        return runs or [self._run(index, kind, inner[-1] if inner and not checkers else None, [])]

    def _is_its(self, index: int, tool: str, kind: Kind) -> bool:
        """An announced checker whose summary went to a neighbour was that neighbour's."""
        attribution = self._attribution
        shown = {
            i for i in self._active if any(s.tool == tool for s in attribution.summaries(i, kind))
        }
        return not shown or index in shown

    def _may_hide(self, index: int, kind: Kind) -> bool:
        role, shell_result = self._roles[index], self._shell_result
        if role.purpose is Purpose.PROBE and self._is_red_on_ci(index, kind):
            return False
        if kind in role.maybe:
            return not lines.never_started(shell_result.output)
        if role.purpose is Purpose.VCS and role.is_task:  # git runs hooks
            has_table = lines.has_hook_table(shell_result.output)
            if has_table and Kind.COMMIT in self._named_kinds.difference(role.kinds):
                return False  # the table is the commit's
            is_clipped = bool(self._commands[index].filters) and kind in _STATIC_CHECKS
            if is_clipped and has_table:
                return True
            return shell_result.cut or kind in self._named_by_hooks
        if kind is Kind.LINT and (role.is_task or Kind.BUILD in role.kinds):
            if kind not in self._named_kinds and lines.speaks_of_linting(shell_result.output):
                return True
        if role.purpose is Purpose.UNKNOWN and self._is_silent_script(index):
            return kind is not Kind.TESTS or not self._suite_is_known
        if role.purpose is Purpose.UNKNOWN and kind is Kind.TESTS:
            strictly = self._suite_is_known
            return not self._attribution.shown and lines.sounds_like_success(
                shell_result.output, strictly
            )
        # Lint tasks often run the type checker as well, which is silent.
        if not role.is_task or role.kinds != (Kind.LINT,) or kind is not Kind.TYPECHECK:
            return False
        announced = self._attribution.announced(index)
        is_open = not announced or any(check.is_task for check in announced)
        return is_open and not programs.FORMAT_TASK.search(programs.words_of(role.tool))

    def _is_red_on_ci(self, index: int, kind: Kind) -> bool:
        """Whether a whole list of CI's jobs has no passing one that could have run the tests."""
        if kind is not Kind.TESTS or self._commands[index].filters or self._shell_result.cut:
            return False
        passed = lines.passing_ci_jobs(self._shell_result.output)
        return passed is not None and all(kinds_named(job) == (Kind.LINT,) for job in passed)

    def _is_silent_script(self, index: int) -> bool:
        """A project's own script that succeeds without a word could be any check, by any name."""
        if self._shell_result.exit_code or self._shell_result.output.strip():
            return False
        first, *rest = self._commands[index].argv
        if first in ("bash", "sh", "zsh"):
            return bool(rest) and not rest[0].startswith(("-", "/"))
        return "/" in first and not first.startswith(("/", "~")) and self._roles[index].is_task

    @cached_property
    def _named_by_hooks(self) -> set[Kind]:
        output = self._shell_result.output
        named = {kind for line in lines.hook_lines(output) for kind in kinds_named(line)}
        return named | {Kind.LINT} if lines.ran_lint_staged(output) else named

    def _bare(self, index: int, kind: Kind, result: Result, text: str) -> CheckRun:
        role, command = self._roles[index], self._commands[index]
        if role.purpose is not Purpose.VCS and index not in self._cited:
            self._cited[index] = _cited(command)
        words, written = self._cited.get(index) or (role.tool, "")
        return CheckRun(
            kind,
            result,
            (self._call.number, index),
            self._shell_result.at,
            programs.tool_name(role.tool),
            words,
            text,
            role.ecosystem,
            role.selectors if kind in role.kinds else (),
            command_is_task=role.is_task,
            written=written,
            rerun=command.rerun,
            paths=role.paths if kind in role.kinds else (),
        )

    def _run(
        self, index: int, kind: Kind, inner: Role | None, summaries: list[Summary]
    ) -> CheckRun:
        role = self._roles[index]
        run = self._bare(index, kind, *self._results.of(index, kind, inner, summaries))
        if inner:
            run = replace(run, ecosystem=inner.ecosystem)
        if inner and not inner.is_task:
            run = replace(run, tool=programs.tool_name(inner.tool))
        if not summaries:
            return run
        ecosystem, *others = {programs.ecosystem_of(summary.tool) for summary in summaries}
        decisive = deciding(summaries)
        # A command names its checker better than its output does, but test runners front others.
        is_direct = kind in role.kinds and kind in CHECKS and not role.is_task
        is_named = is_direct and (kind is not Kind.TESTS or not ecosystem)
        is_overruled = decisive.result is Result.EMPTY and run.result is not Result.EMPTY
        return replace(
            run,
            tool=run.tool if is_named else decisive.tool,
            ecosystem=ecosystem if ecosystem and not others else run.ecosystem,
            summaries=() if is_overruled else tuple(summaries),
        )
