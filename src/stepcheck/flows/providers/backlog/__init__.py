"""Performs the steps of `do --all`: those of `do`, in a work tree, and joining the branch."""

import os
import time
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from itertools import count
from pathlib import Path
from threading import Lock
from typing import Any

import msgspec
from msgspec.structs import replace

from stepcheck._terminal.masking import mask
from stepcheck.errors import InputError
from stepcheck.flows.calls import Outcome
from stepcheck.flows.providers.agent import auditing, clients
from stepcheck.flows.providers.backlog import limits
from stepcheck.flows.providers.backlog.plan import STOPPED, WAITING, Check, Ground, Plan, Task
from stepcheck.flows.providers.backlog.worktrees import HOLDING, JOINING, CutOffError, Worktree
from stepcheck.flows.providers.calls import Call, failed, succeeded
from stepcheck.flows.providers.item import ItemProvider, tree, wording
from stepcheck.flows.providers.item.snapshot import LostError, Snapshot
from stepcheck.ledger.model import Attachment

_LONGEST_PATCH, _STREAM_END = 60_000, 20_000
_POLL_INTERVAL_S, _SIGNAL_LAG_S = 0.1, 2
_CONFLICT = (
    "The work conflicts with that of other tasks in these files. Where both changed the text, it "
    "now has git's markers. A file that is binary, or was moved or deleted, has none."
)
_UNSETTLED = "The check passed, but the agent left a conflict as git had left it, in {}."
_ON_THE_BRANCH = "Together with the work of other tasks, and without the files that git ignores"


class _EndedError(Exception):
    """The call can go no further, and ends with this outcome."""

    def __init__(self, outcome: Outcome) -> None:
        self.outcome = outcome


class BacklogProvider:
    """Performs the `backlog.*` actions. But for the agent's, each is safe to repeat."""

    def __init__(self, scratch: Path) -> None:
        self._items, self._lock = ItemProvider(scratch), Lock()
        self._backlog: _Backlog | None = None

    def perform(self, call: Call) -> Outcome:
        with self._lock:
            plan = msgspec.convert(call.args["plan"], Plan)
            backlog = self._backlog = self._backlog or _Backlog(plan, self._items)
        try:
            outcome: Outcome = getattr(backlog, call.action.removeprefix("backlog."))(call)
        except _EndedError as ended:
            return ended.outcome
        except InputError as error:  # never raised after an agent's work, unless it was put off
            if isinstance(error, CutOffError) and call.stop.wait(_SIGNAL_LAG_S):
                return call.cut_short()
            return failed(f"{error.message}; {error.help}", sent=False)
        return outcome

    def close(self) -> None:
        if self._backlog:
            self._backlog.joining.remove()
            self._backlog.holding.remove()


class _Backlog:
    def __init__(self, plan: Plan, items: ItemProvider) -> None:
        self._plan, self._items, self._branches = plan, items, plan.branches()
        self._allowance, self._turn = limits.Allowance(plan), Lock()
        self.joining = plan.worktree(self._branches, JOINING)
        self.holding = plan.worktree(self._branches, HOLDING)
        self._hold, self._is_held = Lock(), False

    def start(self, call: Call) -> Outcome:
        """Makes the result branch, unless every item would fail for the same cause."""
        plan = self._plan
        self.joining.make(plan.base)
        self._set_up(call, self.joining)
        if plan.regression:
            self._insist(call, self.joining, plan.regression, "the regression check")
        self.joining.mark_ready()
        if not self._branches.find(plan.branch):
            self._branches.move(plan.branch, plan.base, "")
        self._hold_branch()
        return succeeded({})

    def open(self, call: Call) -> Outcome:
        """Makes the item's tree from the branch as it now is, and runs the check there."""
        self._refuse_past_limits()
        _, worktree = self._task(call)
        others = self._others(call)
        worktree.make(base := self._branches.tip())
        self._set_up(call, worktree)
        outcome, ground = self._begin(call, base, others)
        worktree.mark_ready()
        return replace(
            outcome, output={"result": outcome.output["result"], "ground": _plain(ground)}
        )

    def agent(self, call: Call) -> Outcome:
        """Runs the agent, and again after each rate limit."""
        self._refuse_past_limits()
        task, worktree = self._restored(call)
        self._hold_branch()
        streams, spent, began = list[bytes](), list[float](), time.monotonic()

        def attach(name: str, content: bytes, kind: str) -> Attachment:
            streams.extend([content] * (name == auditing.PATH))
            return call.attach(name, content, kind)

        args = {
            name: call.args[name] for name in ("prompt", "client", "command") if name in call.args
        }
        for earlier in count():
            own = self._timed(call, worktree.folder / task.check.folder, "item.agent", args)
            deadline = min(own.deadline or 0, self._allowance.deadline)
            outcome = self._items.perform(replace(own, attach=attach, deadline=deadline))
            stream = streams.pop() if streams else b""
            if (cost := clients.cost_of(stream)) is not None:
                self._allowance.spend(cost)
                spent.append(cost)
            if outcome.status != "succeeded":
                return outcome
            output = outcome.output | ({"cost": sum(spent)} if spent else {})
            if output.get("audit", {}).get("calls"):
                output["saved"] = self._save(f"{task.id}-{call.call_id}-{earlier}", stream)
            # Where a client states its error, or was cut off, the last words are the model's own.
            is_plain = not output.get("audit", {}).get("calls") and time.monotonic() < deadline
            said = output["text"][-500:] if is_plain and not clients.error_ending(stream) else ""
            failure = f"{outcome.message}\n{said}"
            end = stream[-_STREAM_END:].decode(errors="replace")
            pause = limits.pause_after(failure, end, earlier, time.time())
            if pause is None or not output["report"].startswith(wording.FAILED):
                break
            until = min(time.monotonic() + pause, self._allowance.deadline)
            if until - began > limits.LONGEST_WAIT_S:
                return _put_off(worktree, task, call, "the rate limit lasts too long to wait for")
            call.show(f"{WAITING}{pause:,.0f}s\n")
            if call.stop.wait(until - time.monotonic()):
                return call.cut_short()
            if why := self._allowance.why_used_up():
                return _put_off(worktree, task, call, why)
        return replace(outcome, output=output)

    def judge(self, call: Call) -> Outcome:
        """Commits the agent's work to the item's branch, and then runs the check."""
        task, worktree = self._restored(call)
        ground, folder = _ground(call), worktree.folder / task.check.folder
        work = keep(worktree, task, ground)
        args = {name: call.args[name] for name in ("before", "report")}
        args |= {"snapshot": ground.snapshot, "guards": ground.guards, "task": task.orders}
        args["command"] = task.check.command
        outcome = _passed_on(self._items.perform(self._timed(call, folder, "item.judge", args)))
        found = {"work": work, "patch": self._patch(ground.base, work)}
        if ground.unmarked and worktree.unmarked(ground.unmarked) == ground.unmarked:
            doubt = _UNSETTLED.format(wording.path(", ".join(ground.unmarked)))
            found["doubt"] = f"{outcome.output['doubt']} {doubt}".lstrip()
        return replace(outcome, output=outcome.output | found)

    def join(self, call: Call) -> Outcome:
        """Adds the work to the branch if every check passes there, or else sends it back."""
        (task, worktree), ground, work = self._task(call), _ground(call), call.args["work"]
        if worktree.is_ready:  # the agent may have left a merge of its own half done
            ground = replace(ground, conflicts=(*ground.conflicts, *worktree.unmerged()))
        with self._one_at_a_time(call):
            # The branch only moves once the checks have passed, so a repeat has nothing to do.
            commit = self._branches.joined().get(task.id) or self._joined(call, task, ground, work)
            tip, others = self._branches.tip(), self._others(call)
        if isinstance(commit, str):
            worktree.remove()
            with suppress(InputError):
                own = self._branches.of_item(task.id)
                self._branches.move(own, "", self._branches.find(own))
            said = {"mendable": False, "why": "", "quoted": "", "ground": _plain(ground)}
            return succeeded(said | {"commit": commit, "patch": self._patch(f"{commit}^", commit)})
        # The agent goes on from the branch as it now is, with its own changes on top.
        self._restored(call)
        worktree.check_out(work)
        worktree.check_out(tip)
        _, moved = self._begin(call, tip, others)
        fresh = worktree.apply(ground.base, work)
        worktree.unstage()
        conflicts = tuple(dict.fromkeys((*fresh, *ground.conflicts)))
        moved = replace(moved, conflicts=conflicts, unmarked=worktree.unmarked(fresh))
        return replace(commit, output=commit.output | {"commit": "", "ground": _plain(moved)})

    def _joined(self, call: Call, task: Task, ground: Ground, work: str) -> str | Outcome:
        """The work's commit on the branch, or why it has none."""
        branches, joining, tip = self._branches, self.joining, self._branches.tip()
        if marked := branches.with_markers(work, list(ground.conflicts)):
            return _refused(
                "The work still has a conflict's markers in these files.", "\n".join(marked)
            )
        if not joining.is_ready:
            joining.make(tip)
            joining.mark_ready()
        joining.check_out(tip)
        joining.clean()
        if conflicts := joining.apply(ground.base, work):
            return _refused(_CONFLICT, "\n".join(conflicts))
        commit = branches.commit(joining.staged(), [tip], task.title, task.id)
        joining.check_out(commit)
        checks = {task.check: "its own check"} | {
            check: name for check, name in self._others(call).items() if check != task.check
        }
        setup = [(Check(self._plan.setup, "."), "the set-up")] if self._plan.setup else []
        for check, name in (*setup, *checks.items()):
            outcome = self._check(call, joining.folder / check.folder, check.command)
            if (result := outcome.output["result"]) != "pass":
                how = "fails" if result == "fail" else "cannot tell"
                why = f"{_ON_THE_BRANCH}, {name} {how}: {check.command}"
                found = {name: outcome.output[name] for name in ("mendable", "quoted")}
                return replace(outcome, output=found | {"why": why})
        branches.move(branches.name, commit, tip)
        return commit

    def _hold_branch(self) -> None:
        """Keeps agents off the result branch, where their commits would escape the checks."""
        with self._hold:
            if not self._is_held:
                self.holding.hold()
                self._is_held = True

    def _others(self, call: Call) -> dict[Check, str]:
        """The checks that the branch must go on passing, each with its name."""
        checks = msgspec.convert(call.args["checks"], dict[str, Check])
        found = {Check(self._plan.regression, "."): "the regression check"}
        for item in filter(checks.__contains__, self._branches.joined()):
            found.setdefault(checks[item], f"the check of {item}")
        return {check: name for check, name in found.items() if check.command}

    def _begin(self, call: Call, base: str, others: Mapping[Check, str]) -> tuple[Outcome, Ground]:
        task, worktree = self._task(call)
        (folder := worktree.folder / task.check.folder).mkdir(parents=True, exist_ok=True)
        guards = tuple(one.command_from(task.check.folder) for one in others if one != task.check)
        args = {"command": task.check.command, "guards": guards}
        outcome = _passed_on(self._items.perform(self._timed(call, folder, "item.begin", args)))
        return outcome, Ground(base, outcome.output["snapshot"], guards)

    def _task(self, call: Call) -> tuple[Task, Worktree]:
        task = msgspec.convert(call.args["item"], Task)
        return task, self._plan.worktree(self._branches, task.id)

    def _restored(self, call: Call) -> tuple[Task, Worktree]:
        """The item's tree. A finished run keeps none, so a resume makes it from the branch."""
        (task, worktree), base = self._task(call), _ground(call).base
        if not worktree.is_ready:
            worktree.make(base)
            self._set_up(call, worktree)
            if work := self._branches.find(self._branches.of_item(task.id)):
                worktree.apply(self._branches.run(worktree.folder, "merge-base", base, work), work)
                worktree.unstage()
            worktree.mark_ready()
        worktree.relink()
        (worktree.folder / task.check.folder).mkdir(parents=True, exist_ok=True)
        return task, worktree

    def _set_up(self, call: Call, worktree: Worktree) -> None:
        if self._plan.setup:
            self._insist(call, worktree, self._plan.setup, "the set-up")

    def _insist(self, call: Call, worktree: Worktree, command: str, name: str) -> None:
        outcome = self._check(call, worktree.folder, command)
        if outcome.output["result"] != "pass":
            message = f"{name} does not pass in a new work tree: it {outcome.output['ending']}"
            raise _EndedError(replace(failed(message, sent=False), evidence=outcome.evidence))

    def _check(self, call: Call, folder: Path, command: str) -> Outcome:
        return _passed_on(self._items.check(self._timed(call, folder, "", {"command": command})))

    def _timed(self, call: Call, folder: Path, action: str, args: dict[str, Any]) -> Call:
        deadline = time.monotonic() + self._plan.timeout_ms / 1000
        return replace(call, action=action, args=args, folder=folder, deadline=deadline)

    def _refuse_past_limits(self) -> None:
        if why := self._allowance.why_used_up():
            raise _EndedError(failed(STOPPED + why, sent=False))

    @contextmanager
    def _one_at_a_time(self, call: Call) -> Iterator[None]:
        while not self._turn.acquire(timeout=_POLL_INTERVAL_S):
            if call.stop.is_set():
                raise _EndedError(call.cut_short())
        try:
            yield
        finally:
            self._turn.release()

    def _patch(self, old: str, new: str) -> str:
        whole = self._branches.patch(old, new).encode(errors="replace").decode()
        cut = "\n[the rest is too long to show]" * (len(whole) > _LONGEST_PATCH)
        return wording.uncut(mask(whole[:_LONGEST_PATCH])) + cut

    def _save(self, name: str, stream: bytes) -> str:
        """Keeps a stream where `stepcheck review` can read it."""
        self._plan.transcripts.mkdir(0o700, exist_ok=True)
        (path := self._plan.transcripts / f"{name}.jsonl").write_bytes(stream)
        return str(path)


def keep(worktree: Worktree, task: Task, ground: Ground) -> str:
    """Commits an item's work, without caches or what its set-up and its check had left there."""
    top, folder = worktree.folder, worktree.folder / task.check.folder
    now, before = tree.stamps(folder), {}
    changed = list(now)
    with suppress(LostError), closing(Snapshot(folder, ground.snapshot)) as snapshot:
        before = {name: entry.stamp for name, entry in snapshot.files.items()}
        changed = snapshot.changed(now)
    new = {(folder / name).resolve() for name in changed}

    def is_work(name: str) -> bool:
        return (top / name).is_symlink() or (top / name).resolve() in new

    def is_untouched(name: str) -> bool:
        way = os.path.relpath(top / name, folder)
        return way in now and now[way] == before.get(way) and not (top / name).is_symlink()

    return worktree.keep(task.id, ground.base, f"Unfinished: {task.title}", is_work, is_untouched)


def _put_off(worktree: Worktree, task: Task, call: Call, why: str) -> Outcome:
    """Ends an agent's step that only met a rate limit, so that a resume begins the same try."""
    keep(worktree, task, _ground(call))
    return failed(STOPPED + why, sent=False)


def _passed_on(outcome: Outcome) -> Outcome:
    if outcome.status != "succeeded":
        raise _EndedError(outcome)
    return outcome


def _refused(why: str, files: str) -> Outcome:
    return succeeded({"mendable": True, "why": why, "quoted": wording.quoted(files)}, why)


def _ground(call: Call) -> Ground:
    return msgspec.convert(call.args["ground"], Ground)


def _plain(ground: Ground) -> Any:
    return msgspec.json.decode(msgspec.json.encode(ground))
