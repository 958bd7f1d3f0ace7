"""Turns calls and their results into `FinishedCall`s, and keeps the history up to date."""

import re
import shlex
from collections.abc import Sequence
from functools import lru_cache

from msgspec.structs import replace

from stepcheck._util.bounded import shortened
from stepcheck._util.patterns import lazy
from stepcheck.audit.commands import writes
from stepcheck.audit.commands.model import (
    CHECKS,
    READ_ONLY,
    CheckRun,
    Citation,
    Kind,
    Purpose,
    Result,
)
from stepcheck.audit.commands.observe import observe, runs_in_text, unseen_runs
from stepcheck.audit.commands.output import plain
from stepcheck.audit.commands.results import ParsedShell, ShellResult
from stepcheck.audit.commands.roles import OwnChecks, identify
from stepcheck.audit.commands.script import Setup, positions
from stepcheck.audit.commands.shell import parse
from stepcheck.audit.events import (
    STEM,
    UNREAD,
    Bookkeeping,
    Call,
    Delegate,
    Edit,
    FileEdit,
    Look,
    Other,
    Place,
    Progress,
    Publish,
    Reply,
    Shell,
    Status,
    without_middle,
)
from stepcheck.audit.languages import base_name
from stepcheck.audit.work.changes import Changes
from stepcheck.audit.work.facts import Activity, FinishedCall
from stepcheck.audit.work.history import EDITOR_HOOK, History
from stepcheck.audit.work.invalidation import absolute, is_part, is_temporary, relative
from stepcheck.audit.work.jobs import Jobs

_GIST = 600
_NEVER_RAN = (Status.REFUSED, Status.SKIPPED)
_LISTS_ALL_FILES = ("git ls-files", "git grep", "git ls-tree", "git blame")
_ONLY_PRINT = ("echo", "printf", "true", ":")
_DIFF_HEADER = lazy(r"^diff --git .*$", re.MULTILINE)
_remembered = lru_cache(maxsize=256)(parse)  # agents repeat commands


class Tracker:
    """Pairs each call with its result, and enters what it did into the history."""

    def __init__(self, own_checks: OwnChecks, ignored_paths: Sequence[str]) -> None:
        self.history = History()
        self._own_checks = own_checks
        self._jobs = Jobs(self.history)
        self._changes = Changes(self.history, ignored_paths)

    @property
    def root(self) -> str:
        """The project's folder."""
        return self._changes.root

    @root.setter
    def root(self, root: str) -> None:
        self._changes.root = root

    def begin(self) -> int:
        """Number a call. Its effects are dated by when it began."""
        self.history.calls += 1
        return self.history.calls

    def parse_shell(self, number: int, shell: Shell) -> ParsedShell:
        script = (_remembered if len(shell.command) < _GIST else parse)(shell.command)
        roles = tuple([identify(c.argv, self._own_checks, c.stdin) for c in script.commands])
        return ParsedShell(number, script, roles, shell.command)

    def settle(
        self, number: int, call: Call, reply: Reply, parsed: ParsedShell | None
    ) -> FinishedCall:
        done = FinishedCall(number, call.at, reply.at, call.actor, Activity.OTHER, reply.status, "")
        match call.action:
            case Shell() as shell:
                return self._shell(done, parsed or self.parse_shell(number, shell), shell, reply)
            case Edit(edits):
                return self._edit(done, edits, reply)
            case Look(path, query):
                self.history.named.add(base_name(path.replace("\\", "/")))
                label = f"read {relative(path, self.root)}" if not query else f"searched {query}"
                done = replace(done, activity=Activity.LOOK, label=label, gist=f"{path} {query}")
                if query:
                    return replace(done, command=f"searched {shlex.quote(query)}")
                runs = self._jobs.read([path], number, reply)
                return replace(done, runs=runs, viewed=absolute(path, self.root))
            case Delegate(brief):
                label = f"subagent: {shortened(brief, 60)}"
                return replace(done, activity=Activity.DELEGATE, label=label, gist=brief[:_GIST])
            case Publish(what):
                return replace(done, label=" and ".join(what), runs=self._publish(done, what))
            case Other(name, detail, opaque):
                self.history.named.add_from(detail[:_GIST])
                runs = self._opaque(done, name, reply) if opaque else ()
                gist = f"{name} {detail[:_GIST]}"
                return replace(done, label=name, target=name, gist=gist, runs=runs, opaque=opaque)
            case Bookkeeping():
                return replace(done, activity=Activity.BOOKKEEPING)

    def progress(self, news: Progress) -> tuple[CheckRun, ...]:
        return self._jobs.progress(news)

    def pasted(self, text: str, at: Place) -> tuple[CheckRun, ...]:
        """Passing output that a person pasted counts; failing output is only their bug report."""
        text = plain(without_middle(text))
        runs = runs_in_text(text, self.begin(), at, "pasted output")
        kept = (Result.PASSED, Result.UNKNOWN) if UNREAD in text else (Result.PASSED,)
        return self.history.add_runs([run for run in runs if run.result in kept])

    def hook_output(self, text: str, at: Place) -> tuple[CheckRun, ...]:
        if text.lstrip().startswith(STEM):
            return ()
        return self.history.add_runs(runs_in_text(plain(text), self.begin(), at, EDITOR_HOOK))

    def _shell(
        self, done: FinishedCall, call: ParsedShell, shell: Shell, reply: Reply
    ) -> FinishedCall:
        commands, roles, cwd = call.script.commands, call.roles, shell.cwd or self.root
        self.history.named.add_from(shell.command[:20_000])
        label = _first_line(shell.command, 200)
        done = replace(
            done,
            activity=Activity.RUN,
            label=label,
            command=label,
            target=shell.command[:200],
            gist=shell.command[:_GIST],
        )
        if reply.status in _NEVER_RAN:
            for command, role in zip(commands, roles, strict=True):
                for edit in writes.file_edits(command, role):
                    self.history.note_edit(absolute(edit.path, cwd), reply.at, landed=False)
            return done
        finished = not (reply.running or reply.killed or reply.status is Status.INTERRUPTED)
        cut = reply.cut or reply.status is Status.UNSEEN
        shell_result = ShellResult(reply.at, plain(reply.output), reply.exit_code, cut, finished)
        runs = observe(call, shell_result, suite_is_known=self.history.has_run(Kind.TESTS))
        runs = self.history.git.learn(call, shell_result, runs)
        if runs and cwd != self.root and (folder := absolute(cwd, self.root)) != self.root:
            runs = [_started_in(relative(folder, self.root), run) for run in runs]
        edits, opaque = self._apply(call, runs, cwd, reply)
        self._jobs.watch(call, reply, finished)
        self._learn_from_git(call, shell_result.output)
        # A look at CI that shows a failure has not itself failed.
        runs = [run for run in runs if run.kind is not Kind.CI or run.result is Result.PASSED]
        runs = runs or list(self._jobs.read(_viewed(call), done.number, reply))
        answered = (
            reply.exit_code == 1
            and any(roles[i].purpose is Purpose.PROBE for i in positions(call.script.exit.suspects))
            and not any(run.result is Result.FAILED for run in runs)
        )
        reads_only = call.script.understood and all(role.purpose in READ_ONLY for role in roles)
        if reads_only and roles and roles[-1].tool == "cat":
            done = replace(done, viewed=absolute(commands[-1].argv[-1], cwd))
        if reads_only and not edits and "$" not in shell.command:
            done = replace(done, idle=all(role.tool in _ONLY_PRINT for role in roles))
        activity = Activity.EDIT if edits else Activity.LOOK if reads_only else Activity.RUN
        return replace(
            done, activity=activity, runs=tuple(runs), edits=edits, answered=answered, opaque=opaque
        )

    def _apply(
        self, call: ParsedShell, runs: list[CheckRun], cwd: str, reply: Reply
    ) -> tuple[tuple[FileEdit, ...], bool]:
        """Enter a script's runs and edits in the order of its commands."""
        edits: list[FileEdit] = []
        opaque = not call.script.understood
        waiting = sorted(runs, key=lambda run: run.order, reverse=True)
        broke = sum({1 << run.order[1] for run in runs if run.result is Result.FAILED})
        if reply.status is Status.FAILED and call.script.exit.suspects.bit_count() == 1:
            broke |= call.script.exit.suspects
        for index, (command, role) in enumerate(zip(call.script.commands, call.roles, strict=True)):
            is_idle = writes.changes_nothing(command, role)
            if is_idle and not (waiting and waiting[-1].order <= (call.number, index)):
                continue
            order, folder = (call.number, index), absolute(command.folder, cwd)
            while waiting and waiting[-1].order <= order:
                if not self._is_experiment(run := waiting.pop(), folder):
                    in_part = is_part(folder, self.root)
                    self.history.add_run(replace(run, folder=folder) if in_part else run)
            if not (is_idle or command.needs & broke):
                landed = not broke >> index & 1
                edits += self._changes.command(
                    command, role, order, folder, reply.at, landed=landed
                )
                is_apart = is_temporary(folder) and not folder.startswith(self.root)
                has_ended_well = not (reply.status is Status.FAILED or reply.running)
                if role.purpose is Purpose.UNKNOWN and has_ended_well and not is_apart:
                    cited = Citation("", _first_line(call.text, 80))
                    self.history.note_unrecognised(order, reply.at, cited)
                opaque |= writes.may_write(command, role)
                opaque |= writes.changes_unnamed_files(command, role)
        self.history.add_runs(waiting)
        if opaque:
            self.history.unnamed_writer = (reply.at, Citation("", _first_line(call.text, 80)))
        return tuple(edits), opaque

    def _is_experiment(self, run: CheckRun, folder: str) -> bool:
        """A failure in a temporary place says nothing against the project's own runs."""
        if run.result is not Result.FAILED or run.kind not in CHECKS:
            return False
        places = [absolute(selector, folder) for selector in run.selectors] or [folder]
        is_apart = all(is_temporary(p) and not p.startswith(self.root) for p in places)
        return is_apart and any(r.result is Result.PASSED for r in self.history.runs[run.kind])

    def _edit(self, done: FinishedCall, edits: tuple[FileEdit, ...], reply: Reply) -> FinishedCall:
        at = done.began
        landed = reply.status in (Status.OK, Status.UNSEEN)
        edits = tuple(replace(edit, path=absolute(edit.path, self.root)) for edit in edits)
        for index, edit in enumerate(edits):
            self.history.named.add(base_name(edit.path))
            seen = None if reply.status is Status.UNSEEN else landed
            self.history.note_edit(edit.path, at if landed else reply.at, landed=seen)
            if landed:
                self._changes.edit(edit, reply.before, (done.number, index), at)
        path = edits[0].path if edits else ""
        return replace(
            done,
            activity=Activity.EDIT,
            label=f"edit of {relative(path, self.root)}",
            target=path,
            gist=" ".join(f"{edit.path} {(edit.new or '')[:_GIST]}" for edit in edits[:8]),
            edits=edits if landed else (),
        )

    def _learn_from_git(self, call: ParsedShell, output: str) -> None:
        tools = [role.tool for role in call.roles if role.tool.startswith(("git ", "gh "))]
        if tools:
            self.history.note_git_output(output)
        if any(tool not in _LISTS_ALL_FILES for tool in tools):
            headers = _DIFF_HEADER.findall(output) if "diff --git" in output else None
            self.history.handled.add_from("\n".join(headers or [output[:8_000]]))
            self.history.handled.is_partial |= bool(headers) and UNREAD in output

    def _publish(self, done: FinishedCall, what: Sequence[str]) -> tuple[CheckRun, ...]:
        if done.status in _NEVER_RAN:
            return ()
        results = {Status.OK: Result.PASSED, Status.FAILED: Result.FAILED}
        result = results.get(done.status, Result.UNKNOWN)
        order = (done.number, 0)
        runs = [CheckRun(Kind(k), result, order, done.at, k, k, result.value) for k in what]
        for run in runs:
            self.history.git.enter(run)
        return self.history.add_runs(runs)

    def _opaque(self, done: FinishedCall, name: str, reply: Reply) -> tuple[CheckRun, ...]:
        if done.status in _NEVER_RAN:
            return ()
        self.history.unnamed_writer = (reply.at, Citation(name))
        runs = runs_in_text(plain(reply.output), done.number, reply.at, name)
        why = "what this tool does is not known"
        runs += unseen_runs(frozenset(Kind), runs, (done.number, 0), reply.at, name, why)
        return self.history.add_runs(runs)


def _first_line(script: str, longest: int) -> str:
    return shortened(script.strip(), longest).partition("\n")[0]


def _started_in(folder: str, run: CheckRun) -> CheckRun:
    """The run, to be given again from the project's own folder."""
    if not run.rerun or run.rerun.startswith("cd /"):
        return run
    return replace(run, rerun=Setup().after(f"cd {shlex.quote(folder)}").exactly(run.rerun))


def _viewed(call: ParsedShell) -> list[str]:
    """The words that may name a file which the call prints."""
    return [
        word
        for command, role in zip(call.script.commands, call.roles, strict=True)
        if role.purpose in (Purpose.VIEW, Purpose.PROBE)
        and not role.tool.startswith(("git ", "gh "))
        for word in (*command.argv[1:], command.reads)
    ]
