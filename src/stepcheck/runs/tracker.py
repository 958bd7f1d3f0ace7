"""Turns calls and their results into deeds, and keeps the history up to date."""

import re
import zlib
from collections.abc import Sequence

from msgspec import Struct
from msgspec.structs import replace

from stepcheck.bounded import keep
from stepcheck.record.actions import (
    Bookkeeping,
    Delegate,
    Edit,
    FileEdit,
    Look,
    Mode,
    Other,
    Publish,
    Shell,
)
from stepcheck.record.events import STEM, Call, Place, Progress, Reply, Status
from stepcheck.runs import writes
from stepcheck.runs.facts import Activity, Change, Deed, Order, Run
from stepcheck.runs.history import History, base_name, file_names
from stepcheck.runs.model import CHECKS, Kind, Result
from stepcheck.runs.observe import Ending, Invocation, observe, runs_in_text
from stepcheck.runs.output import plain
from stepcheck.runs.reach import NOTHING, PERHAPS, absolute, reach_of, relative
from stepcheck.runs.roles import OwnChecks, Purpose, Role, identify
from stepcheck.runs.shell import Command, parse
from stepcheck.runs.silencing import silenced

_GIST = 600
_KEPT_JOBS = 200
_NEVER_RAN = (Status.REFUSED, Status.SKIPPED)
_READS = (Purpose.INERT, Purpose.VIEW, Purpose.PROBE)
_LOG_NAME = re.compile(r"\.(?:log|out|output)$|(?:output|results?|log)[\w-]{0,20}\.txt$")
_DIFF_HEADER = re.compile(r"^diff --git .*$", re.MULTILINE)


class _Job(Struct):
    """A call whose output or exit status reaches the record later."""

    call: Invocation
    exit_code: int | None
    finished: bool
    output: str = ""


def _digest(text: str) -> int:
    return zlib.crc32(text.encode("utf-8", "replace"))


class Tracker:
    def __init__(self, own_checks: OwnChecks, ignored_paths: Sequence[str]) -> None:
        self.history = History()
        self.root = ""
        self._own_checks, self._ignored = own_checks, ignored_paths
        self._jobs: dict[str, _Job] = {}  # by call id, and by the name of each output file
        self._created: dict[str, Order] = {}

    def begin(self) -> int:
        """Number a call. Its effects are dated by when it began."""
        self.history.calls += 1
        return self.history.calls

    def invocation(self, number: int, shell: Shell) -> Invocation:
        script = parse(shell.command)
        roles = tuple(identify(command.argv, self._own_checks) for command in script.commands)
        return Invocation(number, script, roles, shell.command)

    def settle(self, number: int, call: Call, reply: Reply, parsed: Invocation | None) -> Deed:
        deed = Deed(number, call.at, reply.at, call.actor, Activity.OTHER, reply.status, "")
        match call.action:
            case Shell() as shell:
                return self._shell(deed, parsed or self.invocation(number, shell), shell, reply)
            case Edit(edits):
                return self._edit(deed, edits, reply)
            case Look(path, query):
                self.history.named.add(base_name(path.replace("\\", "/")))
                label = f"read {relative(path, self.root)}" if not query else f"searched {query}"
                runs = self._read_log(base_name(path), number, reply) if not query else ()
                deed = replace(deed, activity=Activity.LOOK, label=label, gist=f"{path} {query}")
                return replace(deed, runs=runs, viewed="" if query else absolute(path, self.root))
            case Delegate(brief):
                label = f"subagent: {brief[:60]}"
                return replace(deed, activity=Activity.DELEGATE, label=label, gist=brief[:_GIST])
            case Publish(what):
                return replace(deed, label=" and ".join(what), runs=self._publish(deed, what))
            case Other(name, detail, opaque):
                self.history.named |= file_names(detail[:_GIST])
                runs = self._opaque(deed, name, reply) if opaque else ()
                gist = f"{name} {detail[:_GIST]}"
                return replace(deed, label=name, target=name, gist=gist, runs=runs, opaque=opaque)
            case Bookkeeping():
                return replace(deed, activity=Activity.BOOKKEEPING)

    def progress(self, news: Progress) -> tuple[Run, ...]:
        job = self._jobs.get(news.id)
        if job is None:
            return ()
        if news.status is not None:
            job.finished, job.exit_code = news.status is not Status.INTERRUPTED, news.exit_code
        return self._revisit(job, news.at, news.output)

    def pasted(self, text: str, at: Place) -> tuple[Run, ...]:
        """Passing output that a person pasted counts; failing output is only their bug report."""
        runs = runs_in_text(plain(text), self.begin(), at, "pasted output")
        return self._keep([run for run in runs if run.result is Result.PASSED])

    def overheard(self, text: str, at: Place) -> tuple[Run, ...]:
        if text.lstrip().startswith(STEM):
            return ()
        return self._keep(runs_in_text(plain(text), self.begin(), at, "a hook"))

    def _keep(self, runs: Sequence[Run]) -> tuple[Run, ...]:
        for run in runs:
            self.history.add_run(run)
        return tuple(runs)

    def _shell(self, deed: Deed, call: Invocation, shell: Shell, reply: Reply) -> Deed:
        roles = call.roles
        self.history.named |= file_names(shell.command[:20_000])
        first_line = shell.command.strip()[:200].partition("\n")[0]
        deed = replace(
            deed,
            activity=Activity.RUN,
            label=first_line,
            target=shell.command[:200],
            gist=shell.command[:_GIST],
        )
        if reply.status in _NEVER_RAN:
            for command, role in zip(call.script.commands, roles, strict=True):
                for edit in writes.file_edits(command, role):
                    self.history.note_edit(absolute(edit.path, shell.cwd), reply.at, landed=False)
            return deed
        finished = not (reply.running or reply.killed or reply.status is Status.INTERRUPTED)
        cut = reply.cut or reply.status is Status.UNSEEN
        reads_only = call.script.understood and all(r.purpose in _READS for r in roles)
        output = plain(reply.output)
        runs = observe(call, Ending(reply.at, output, reply.exit_code, cut, finished))
        edits, opaque = self._apply(call, runs, shell.cwd or self.root, reply)
        self._watch(call, reply, finished)
        for command, role in zip(call.script.commands, roles, strict=True):
            if role.tool.startswith(("git ", "gh ")):
                self._learn_from_git(role, output)
            elif role.purpose in (Purpose.VIEW, Purpose.PROBE) and not runs:
                for word in command.argv[1:]:
                    runs += self._read_log(base_name(word), deed.number, reply)
        suspects = [role for i, role in enumerate(roles) if call.script.suspects >> i & 1]
        answered = reply.exit_code == 1 and any(r.purpose is Purpose.PROBE for r in suspects)
        answered &= not any(run.result is Result.FAILED for run in runs)
        if reads_only and roles and roles[-1].tool == "cat":
            path = call.script.commands[-1].argv[-1]
            deed = replace(deed, viewed=absolute(path, shell.cwd or self.root))
        activity = Activity.EDIT if edits else Activity.LOOK if reads_only else Activity.RUN
        return replace(
            deed, activity=activity, runs=tuple(runs), edits=edits, answered=answered, opaque=opaque
        )

    def _apply(
        self, call: Invocation, runs: list[Run], cwd: str, reply: Reply
    ) -> tuple[tuple[FileEdit, ...], bool]:
        """Enter a script's runs and edits in the order of its commands."""
        history = self.history
        edits: list[FileEdit] = []
        opaque = not call.script.understood
        waiting = sorted(runs, key=lambda run: run.order, reverse=True)
        broke = sum({1 << run.order[1] for run in runs if run.result is Result.FAILED})
        if reply.status is Status.FAILED and call.script.suspects.bit_count() == 1:
            broke |= call.script.suspects
        for index, (command, role) in enumerate(zip(call.script.commands, call.roles, strict=True)):
            order = (call.number, index)
            while waiting and waiting[-1].order <= order:
                history.add_run(waiting.pop())
            if role.tool == "cd" and len(command.argv) > 1:
                cwd = absolute(command.argv[1], cwd)
            elif not command.needs & broke:
                landed = not broke >> index & 1
                edits += self._apply_command(command, role, order, cwd, reply.at, landed)
                opaque |= writes.may_write(role) or writes.changes_unnamed_files(command, role)
        self._keep(waiting)
        if opaque:
            history.unnamed_writer = (reply.at, call.text[:80].partition("\n")[0])
        return tuple(edits), opaque

    def _apply_command(
        self, command: Command, role: Role, order: Order, cwd: str, at: Place, landed: bool
    ) -> list[FileEdit]:
        history = self.history
        edits = [
            replace(edit, path=absolute(edit.path, cwd))
            for edit in writes.file_edits(command, role)
            # A checker's redirected output is a log, whatever it is called.
            if not edit.path.startswith("/dev/") and role.purpose is not Purpose.CHECK
        ]
        for edit in edits:
            history.note_edit(edit.path, at, landed=landed)
            if landed:
                self._change(edit, None, order, at)
        unnamed = not edits and writes.changes_unnamed_files(command, role)
        if role.tool == "git stash":
            if {"pop", "apply"}.intersection(command.argv):
                unnamed = not history.unstash()
            elif {"list", "show", "drop", "clear"}.isdisjoint(command.argv):
                history.stash(order)
        if unnamed:
            history.add_change(Change(order, at, f"{role.tool} changed files", None, PERHAPS))
        if role.purpose not in _READS and role.tool != "git add":
            history.handled |= file_names(
                f"{' '.join(command.argv)} {command.stdin or ''}"[:20_000]
            )
        return edits if landed else []

    def _edit(self, deed: Deed, edits: tuple[FileEdit, ...], reply: Reply) -> Deed:
        at = deed.began
        landed = reply.status in (Status.OK, Status.UNSEEN)
        edits = tuple(replace(edit, path=absolute(edit.path, self.root)) for edit in edits)
        for index, edit in enumerate(edits):
            self.history.named.add(base_name(edit.path))
            self.history.note_edit(edit.path, at if landed else reply.at, landed=landed)
            if landed:
                self._change(edit, reply.before, (deed.number, index), at)
        path = edits[0].path if edits else ""
        return replace(
            deed,
            activity=Activity.EDIT,
            label=f"edit of {relative(path, self.root)}",
            target=path,
            gist=" ".join(f"{edit.path} {(edit.new or '')[:_GIST]}" for edit in edits[:8]),
            edits=edits if landed else (),
        )

    def _change(self, edit: FileEdit, before: str | None, order: Order, at: Place) -> None:
        history = self.history
        deletes = edit.mode is Mode.DELETE
        label = f"{'deleted' if deletes else 'edited'} {relative(edit.path, self.root)}"
        if deletes and edit.path in self._created:
            history.remove_scratch_file(edit.path, self._created.pop(edit.path))
            return
        is_new = before == "" or (before is None and base_name(edit.path) not in history.handled)
        if edit.mode is Mode.WRITE and is_new:
            self._created.setdefault(edit.path, order)
        reach = reach_of(edit, before, self.root, self._ignored)
        if reach is not NOTHING:
            history.last_edit = (order, at, label)
            old = before if edit.mode is Mode.WRITE else edit.old
            fingerprint = None if old is None else (_digest(old), _digest(edit.new or ""))
            change = Change(order, at, label, edit.path, reach, fingerprint=fingerprint)
            history.add_change(replace(change, silenced=silenced(edit, before)))

    def _learn_from_git(self, role: Role, output: str) -> None:
        self.history.note_git_output(output)
        if role.tool not in ("git ls-files", "git grep", "git ls-tree", "git blame"):
            headers = _DIFF_HEADER.findall(output) if "diff --git" in output else None
            self.history.handled |= file_names("\n".join(headers) if headers else output[:8_000])

    def _watch(self, call: Invocation, reply: Reply, finished: bool) -> None:
        """Remember a call whose output may be read later."""
        files = [reply.output_file] if reply.output_file else []
        detached = False
        for command, role in zip(call.script.commands, call.roles, strict=True):
            if role.purpose not in _READS:
                files += [path for path, _ in command.writes]
                files += [argv[-1] for argv in command.filters if argv[0] == "tee"]
                detached |= command.detached
        keys = [base_name(path) for path in files if not path.startswith("/dev/")]
        job = _Job(call, reply.exit_code, finished and not detached)
        for key in [*keys, reply.id] if reply.running else keys:
            keep(self._jobs, key, job, _KEPT_JOBS)

    def _read_log(self, name: str, number: int, reply: Reply) -> tuple[Run, ...]:
        if reply.status is not Status.OK:
            return ()
        if job := self._jobs.get(name):
            return self._revisit(job, reply.at, reply.output)
        if not _LOG_NAME.search(name):
            return ()
        why = "a log, of a run that is not in the record"
        runs = runs_in_text(plain(reply.output), number, reply.at, name)
        return self._keep(
            [replace(r, result=Result.UNKNOWN, text=why, doubtful=True) for r in runs]
        )

    def _revisit(self, job: _Job, at: Place, output: str | None) -> tuple[Run, ...]:
        job.output = f"{job.output}\n{plain(output or '')}"[-100_000:] if output else job.output
        # A later look often repeats an earlier one, so the newest is tried alone first.
        runs: list[Run] = []
        for text in (plain(output or ""), job.output):
            runs = observe(job.call, Ending(at, text, job.exit_code, not text, job.finished))
            if any(run.summaries for run in runs):
                break
        else:
            number = job.call.number
            if any(
                r.summaries for k in CHECKS for r in self.history.runs[k] if r.order[0] == number
            ):
                return ()
        if not job.finished and output:  # the job may have ended unannounced
            seen = observe(job.call, Ending(at, plain(output)))
            runs = seen if any(run.summaries for run in seen) else runs
        self.history.forget_runs(job.call.number)
        return self._keep(runs)

    def _publish(self, deed: Deed, what: Sequence[str]) -> tuple[Run, ...]:
        if deed.status in _NEVER_RAN:
            return ()
        results = {Status.OK: Result.PASSED, Status.FAILED: Result.FAILED}
        result = results.get(deed.status, Result.UNKNOWN)
        order = (deed.number, 0)
        return self._keep(
            [Run(Kind(kind), result, order, deed.at, kind, kind, result.value) for kind in what]
        )

    def _opaque(self, deed: Deed, name: str, reply: Reply) -> tuple[Run, ...]:
        if deed.status in _NEVER_RAN:
            return ()
        self.history.unnamed_writer = (reply.at, name)
        runs = runs_in_text(plain(reply.output), deed.number, reply.at, name)
        why = "what this tool does is not known"
        unseen = [kind for kind in Kind if not any(run.kind is kind for run in runs)]
        order = (deed.number, 0)
        runs += [
            Run(k, Result.UNKNOWN, order, reply.at, name, name, why, doubtful=True) for k in unseen
        ]
        return self._keep(runs)
