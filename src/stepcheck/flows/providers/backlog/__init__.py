"""Performs the steps of `do --all`: those of `do`, in a work tree, and joining the branch."""

from pathlib import Path
from threading import Lock

import msgspec
from msgspec.structs import replace

from stepcheck.errors import InputError
from stepcheck.flows.calls import Outcome
from stepcheck.flows.providers.backlog.agent import run_agent
from stepcheck.flows.providers.backlog.joining import join
from stepcheck.flows.providers.backlog.plan import Plan
from stepcheck.flows.providers.backlog.workplace import (
    EndedError,
    Workplace,
    ground_of,
    keep,
    passed_on,
    plain,
)
from stepcheck.flows.providers.backlog.worktrees import CutOffError
from stepcheck.flows.providers.calls import Call, failed, succeeded
from stepcheck.flows.providers.item import ItemProvider, wording

_SIGNAL_LAG_S = 2
_UNSETTLED = "The check passed, but the agent left a conflict as git had left it, in {}."


class BacklogProvider:
    """Performs the `backlog.*` actions. But for the agent's, each is safe to repeat."""

    def __init__(self, scratch: Path) -> None:
        self._items, self._lock = ItemProvider(scratch), Lock()
        self._site: Workplace | None = None

    def perform(self, call: Call) -> Outcome:
        with self._lock:
            plan = msgspec.convert(call.args["plan"], Plan)
            site = self._site = self._site or Workplace(plan, self._items)
        try:
            return _ACTIONS[call.action](site, call)
        except EndedError as ended:
            return ended.outcome
        except InputError as error:  # never raised after an agent's work, unless it was put off
            if isinstance(error, CutOffError) and call.stop.wait(_SIGNAL_LAG_S):
                return call.cut_short()
            return failed(f"{error.message}; {error.help}", sent=False)

    def close(self) -> None:
        if self._site:
            self._site.joining.remove()
            self._site.holding.remove()


def _start(site: Workplace, call: Call) -> Outcome:
    """Makes the result branch, unless every item would fail for the same cause."""
    plan = site.plan
    site.joining.make(plan.base)
    site.set_up(call, site.joining)
    if plan.regression:
        site.insist(call, site.joining, plan.regression, "the regression check")
    site.joining.mark_ready()
    if not site.branches.find(plan.branch):
        site.branches.move(plan.branch, plan.base, "")
    site.hold_branch()
    return succeeded({})


def _open(site: Workplace, call: Call) -> Outcome:
    """Makes the item's tree from the branch as it now is, and runs the check there."""
    site.refuse_past_limits()
    _, worktree = site.task(call)
    others = site.others(call)
    worktree.make(base := site.branches.tip())
    site.set_up(call, worktree)
    outcome, ground = site.begin(call, base, others)
    worktree.mark_ready()
    return replace(outcome, output={"result": outcome.output["result"], "ground": plain(ground)})


def _judge(site: Workplace, call: Call) -> Outcome:
    """Commits the agent's work to the item's branch, and then runs the check."""
    task, worktree = site.restored(call)
    ground, folder = ground_of(call), worktree.folder / task.check.folder
    work = keep(worktree, task, ground)
    args = {name: call.args[name] for name in ("before", "report")}
    args |= {"snapshot": ground.snapshot, "guards": ground.guards, "task": task.orders}
    args["command"] = task.check.command
    outcome = passed_on(site.items.perform(site.timed(call, folder, "item.judge", args)))
    found = {"work": work, "patch": site.patch(ground.base, work)}
    if ground.unmarked and worktree.unmarked(ground.unmarked) == ground.unmarked:
        doubt = _UNSETTLED.format(wording.path(", ".join(ground.unmarked)))
        found["doubt"] = f"{outcome.output['doubt']} {doubt}".lstrip()
    return replace(outcome, output=outcome.output | found)


_ACTIONS = {
    "backlog.start": _start,
    "backlog.open": _open,
    "backlog.agent": run_agent,
    "backlog.judge": _judge,
    "backlog.join": join,
}
