"""Carries a run's results to its items, which is how an agent's work closes one."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec import convert

from stepcheck.errors import InputError
from stepcheck.flows import marks
from stepcheck.flows.machine.events import RunFinished
from stepcheck.flows.machine.state import RunState
from stepcheck.flows.runner.summary import Snapshot
from stepcheck.items import events as e
from stepcheck.items.doing import runs
from stepcheck.items.doing.runs import CHECK_ACTIONS, ActionResult
from stepcheck.items.journal import Journal
from stepcheck.items.operations import closure
from stepcheck.items.state import Item
from stepcheck.ledger.model import Attachment, Ledger

if TYPE_CHECKING:
    from stepcheck.items.backlog.record import Lane, Record


def settle(ledger: Ledger, snapshot: Snapshot) -> Item | None:
    """Records a run's results in its items' histories, and closes those that passed.

    It can be called at any time, and again. It gives the item of a `do`, and otherwise nothing.
    """
    run, stop = snapshot.state, snapshot.state.stop
    if run.started.is_backlog and not snapshot.is_preview:
        _settle_backlog(ledger, run)
    if run.started.item is None:
        return None
    journal = Journal.load(ledger, run.started.item)
    if snapshot.is_preview or not isinstance(stop, RunFinished):
        return journal.item
    done, message = runs.action_results(run), marks.shown(stop.message)
    returned = e.Returned(run.run_id, stop.status, message, _kept(done), runs.changed_files(run))
    looks = [one for one in done if one.action in CHECK_ACTIONS and "command" in one.inputs]
    checks = [(one.inputs["command"], one) for one in looks if one.output]
    was_open = journal.item.ending is None
    item = _record(journal, returned, checks, run.started.folder)
    if item.ending and (was_open or item.state != "done"):
        runs.discard_snapshots(ledger, item)
    return item


def unfinished_run(ledger: Ledger, item: Item) -> Snapshot | None:
    """The run that still has the item. The others are settled, in case their process died first."""
    for snapshot in runs.runs_of(ledger, item):
        settle(ledger, snapshot)
        now = Journal.load(ledger, item.id).item
        has_returned = now.progress and now.progress.status and snapshot.state.started.is_backlog
        if not (has_returned or isinstance(snapshot.state.stop, RunFinished)):
            return snapshot
    return None


def settle_lane(ledger: Ledger, record: "Record", lane: "Lane") -> None:
    """Records what became of one item of a backlog."""
    status = {"closed": "passed", "failed": "failed"}.get(lane.status, "stopped")
    branch = record.plan.branch if lane.commit else lane.own_branch(record.plan) or ""
    where = f"its work is on {branch}" if branch else ""
    message = "; ".join(filter(None, (lane.why.partition("\n")[0], where)))
    files = tuple(lane.latest("judge", "files")) if lane.outputs("judge") else None
    returned = e.Returned(
        record.run.run_id, status, message, _kept(lane.actions), files, branch, lane.commit
    )
    looks = (one for one in lane.actions if one.action == "backlog.judge" and one.output)
    checks = [(one.inputs["item"]["check"]["command"], one) for one in looks]
    _record(Journal.load(ledger, lane.id), returned, checks, record.plan.place)


def _settle_backlog(ledger: Ledger, run: RunState) -> None:
    from stepcheck.flows.providers.backlog.worktrees import HOLDING, JOINING
    from stepcheck.items.backlog.record import read

    record, is_over = read(run), isinstance(run.stop, RunFinished)
    ended = [lane for lane in record.lanes if is_over or lane.status in ("closed", "failed")]
    # The lock fails if a resume has begun, and a tree that cannot be kept is better left.
    with suppress(InputError, OSError), ledger.lock(run.run_id):
        for name in (JOINING, HOLDING):  # left by a kill
            record.plan.worktree(record.plan.branches(), name).remove()
        for lane in ended:
            with suppress(InputError, OSError):
                _tidy(record, lane)
    for lane in ended:
        settle_lane(ledger, record, lane)


def _tidy(record: "Record", lane: "Lane") -> None:
    """Removes an item's work tree. What an agent left there since the last check is kept first."""
    from stepcheck.flows.providers.backlog.plan import Ground, Task
    from stepcheck.flows.providers.backlog.workplace import keep
    from stepcheck.flows.providers.item.snapshot import discard

    worktree = record.plan.worktree(record.plan.branches(), lane.id)
    last = lane.actions[-1] if lane.actions else None
    if (given := lane.unchecked) and worktree.is_ready:
        keep(worktree, convert(given["item"], Task), convert(given["ground"], Ground))
    worktree.remove()
    if lane.status == "closed" or record.run.cancellation or (last and not last.fault):
        for output in (*lane.outputs("open"), *lane.outputs("join")):
            discard(output["ground"]["snapshot"])
    with suppress(OSError):
        worktree.folder.parent.rmdir()
        Path(record.plan.place).rmdir()


def _kept(done: Sequence[ActionResult]) -> tuple[Attachment, ...]:
    return tuple(one for it in done if it.action.endswith(".agent") for one in it.evidence)


def _record(
    journal: Journal, returned: e.Returned, looks: Sequence[tuple[str, ActionResult]], folder: str
) -> Item:
    """`looks` are the times that the run ran a check, each with its command."""
    checks = [_checked(command, folder, look) for command, look in looks]

    def decide(item: Item) -> list[e.Payload]:
        since = _since_handed(item, returned.run)
        if returned in since:
            return []
        grounds: list[e.Payload] = [*(one for one in checks if one not in since), returned]
        is_edited = any(isinstance(one, e.Edited | e.Reopened) for one in since)
        if returned.status != "passed" or item.ending or is_edited:
            return grounds
        if (check := item.words.check) is None:
            return [*grounds, *closure(item, "word")]
        # A flow that was edited on a resume can pass without the item's check.
        if checks and checks[-1].verdict == "pass" and runs.is_check(checks[-1].command, check):
            return [*grounds, *closure(item, "check")]
        return grounds

    return journal.change(decide)


def _checked(command: str, folder: str, look: ActionResult) -> e.Checked:
    found = look.output or {}
    doubt = found.get("doubt", "") if found["result"] == "pass" else ""
    return e.Checked(command, folder, found["result"], found["ending"], look.evidence, doubt)


def _since_handed(item: Item, run_id: str) -> list[e.Payload]:
    since: list[e.Payload] = []
    for _, event in reversed(item.history):
        if isinstance(event, e.Handed) and event.run == run_id:
            break
        since.append(event)
    return since
