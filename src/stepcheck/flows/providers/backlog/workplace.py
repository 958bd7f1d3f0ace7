"""What a backlog's steps share: its branches, its trees, its limits, and running a check."""

import os
import time
from collections.abc import Mapping
from contextlib import closing, suppress
from pathlib import Path
from threading import Lock
from typing import Any

import msgspec
from msgspec.structs import replace

from stepcheck._terminal.masking import mask
from stepcheck.flows.calls import Outcome
from stepcheck.flows.providers.backlog import limits
from stepcheck.flows.providers.backlog.plan import STOPPED, Check, Ground, Plan, Task
from stepcheck.flows.providers.backlog.worktrees import HOLDING, JOINING, Worktree
from stepcheck.flows.providers.calls import Call, failed
from stepcheck.flows.providers.item import ItemProvider, tree, wording
from stepcheck.flows.providers.item.snapshot import LostError, Snapshot

_LONGEST_PATCH = 60_000


class EndedError(Exception):
    """The call can go no further, and ends with this outcome."""

    def __init__(self, outcome: Outcome) -> None:
        self.outcome = outcome


class Workplace:
    """One for each driver of a run. Its rounds use it from their threads."""

    def __init__(self, plan: Plan, items: ItemProvider) -> None:
        self.plan, self.items, self.branches = plan, items, plan.branches()
        self.allowance, self.turn = limits.Allowance(plan), Lock()
        self.joining = plan.worktree(self.branches, JOINING)
        self.holding = plan.worktree(self.branches, HOLDING)
        self._hold, self._is_held = Lock(), False

    def hold_branch(self) -> None:
        """Keeps agents off the result branch, where their commits would escape the checks."""
        with self._hold:
            if not self._is_held:
                self.holding.hold()
                self._is_held = True

    def others(self, call: Call) -> dict[Check, str]:
        """The checks that the branch must go on passing, each with its name."""
        checks = msgspec.convert(call.args["checks"], dict[str, Check])
        found = {Check(self.plan.regression, "."): "the regression check"}
        for item in filter(checks.__contains__, self.branches.joined()):
            found.setdefault(checks[item], f"the check of {item}")
        return {check: name for check, name in found.items() if check.command}

    def begin(self, call: Call, base: str, others: Mapping[Check, str]) -> tuple[Outcome, Ground]:
        task, worktree = self.task(call)
        (folder := worktree.folder / task.check.folder).mkdir(parents=True, exist_ok=True)
        guards = tuple(one.command_from(task.check.folder) for one in others if one != task.check)
        args = {"command": task.check.command, "guards": guards}
        outcome = passed_on(self.items.perform(self.timed(call, folder, "item.begin", args)))
        return outcome, Ground(base, outcome.output["snapshot"], guards)

    def task(self, call: Call) -> tuple[Task, Worktree]:
        task = msgspec.convert(call.args["item"], Task)
        return task, self.plan.worktree(self.branches, task.id)

    def restored(self, call: Call) -> tuple[Task, Worktree]:
        """The item's tree. A finished run keeps none, so a resume makes it from the branch."""
        (task, worktree), base = self.task(call), ground_of(call).base
        if not worktree.is_ready:
            worktree.make(base)
            self.set_up(call, worktree)
            if work := self.branches.find(self.branches.of_item(task.id)):
                worktree.apply(self.branches.run(worktree.folder, "merge-base", base, work), work)
                worktree.unstage()
            worktree.mark_ready()
        worktree.relink()
        (worktree.folder / task.check.folder).mkdir(parents=True, exist_ok=True)
        return task, worktree

    def set_up(self, call: Call, worktree: Worktree) -> None:
        if self.plan.setup:
            self.insist(call, worktree, self.plan.setup, "the set-up")

    def insist(self, call: Call, worktree: Worktree, command: str, name: str) -> None:
        outcome = self.check(call, worktree.folder, command)
        if outcome.output["result"] != "pass":
            message = f"{name} does not pass in a new work tree: it {outcome.output['ending']}"
            raise EndedError(replace(failed(message, sent=False), evidence=outcome.evidence))

    def check(self, call: Call, folder: Path, command: str) -> Outcome:
        return passed_on(self.items.check(self.timed(call, folder, "", {"command": command})))

    def timed(self, call: Call, folder: Path, action: str, args: dict[str, Any]) -> Call:
        deadline = time.monotonic() + self.plan.timeout_ms / 1000
        return replace(call, action=action, args=args, folder=folder, deadline=deadline)

    def refuse_past_limits(self) -> None:
        if why := self.allowance.why_used_up():
            raise EndedError(failed(STOPPED + why, sent=False))

    def patch(self, old: str, new: str) -> str:
        whole = self.branches.patch(old, new).encode(errors="replace").decode()
        cut = "\n[the rest is too long to show]" * (len(whole) > _LONGEST_PATCH)
        return wording.uncut(mask(whole[:_LONGEST_PATCH])) + cut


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


def passed_on(outcome: Outcome) -> Outcome:
    if outcome.status != "succeeded":
        raise EndedError(outcome)
    return outcome


def ground_of(call: Call) -> Ground:
    return msgspec.convert(call.args["ground"], Ground)


def plain(ground: Ground) -> Any:
    return msgspec.json.decode(msgspec.json.encode(ground))
