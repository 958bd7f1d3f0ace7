"""Carries the end of a run back to the item that it was started for."""

from msgspec.structs import replace

from stepcheck.flows import marks
from stepcheck.flows.machine.events import RunFinished
from stepcheck.flows.machine.state import RunState
from stepcheck.flows.runner.summary import Snapshot
from stepcheck.items import events as e
from stepcheck.items.closing import closure
from stepcheck.items.doing import past
from stepcheck.items.doing.deeds import CHECKS, deeds, has_run
from stepcheck.items.journal import Journal
from stepcheck.items.state import Item
from stepcheck.ledger.model import Ledger


def settle(ledger: Ledger, snapshot: Snapshot) -> Item | None:
    """Records a finished run in its item's history, and closes the item if the run passed.

    It can be called at any time, and again. It gives the item, or nothing for any other run.
    """
    run, stop = snapshot.state, snapshot.state.stop
    if run.started.item is None:
        return None
    journal = Journal.load(ledger, run.started.item)
    if snapshot.is_preview or not isinstance(stop, RunFinished):
        return journal.item
    checks = _checks(run)
    kept = (one for deed in deeds(run) if deed.action == "item.agent" for one in deed.evidence)
    message = marks.shown(stop.message)
    returned = e.Returned(run.run_id, stop.status, message, tuple(kept), changed_files(run))

    def decide(item: Item) -> list[e.Payload]:
        since = _since_handed(item, run.run_id)
        earlier = [one for one in since if isinstance(one, e.Returned) and one.run == run.run_id]
        if returned in earlier:
            return []
        grounds: list[e.Payload] = [*(one for one in checks if one not in since), returned]
        is_edited = any(isinstance(one, e.Edited | e.Reopened) for one in since)
        if stop.status != "passed" or item.ending or is_edited:
            return grounds
        if (check := item.words.check) is None:
            return [*grounds, *closure(item, "word")]
        # A flow that was edited on a resume can pass without the item's check.
        looks = [one for one in deeds(run) if one.action in CHECKS and one.output]
        if checks and checks[-1].verdict == "pass" and has_run(looks[-1], check):
            return [*grounds, *closure(item, "check")]
        return grounds

    was_open = journal.item.ending is None
    if (item := journal.change(decide)).ending and (was_open or item.state != "done"):
        discard_snapshots(ledger, item)
    return item


def changed_files(run: RunState) -> tuple[str, ...] | None:
    """What the agent changed, as of the last time that the run looked."""
    seen = [one.output for one in deeds(run) if one.action == "item.judge" and one.output]
    return tuple(seen[-1]["files"]) if seen else None


def discard_snapshots(ledger: Ledger, item: Item) -> None:
    """Deletes the copies of the work tree that a done or dropped item's runs kept."""
    from stepcheck.flows.providers.item.snapshot import discard

    for run in past.runs(ledger, replace(item, history=item.history[:-1])):
        for deed in deeds(run.state):
            if deed.action == "item.begin" and deed.output:
                discard(deed.output["snapshot"])


def _since_handed(item: Item, run_id: str) -> list[e.Payload]:
    since: list[e.Payload] = []
    for _, event in reversed(item.history):
        if isinstance(event, e.Handed) and event.run == run_id:
            break
        since.append(event)
    return since


def _checks(run: RunState) -> list[e.Checked]:
    checks = []
    for action, inputs, found, evidence, _ in deeds(run):
        if action in CHECKS and found and "command" in inputs:
            result, folder = found["result"], run.started.folder
            doubt = found.get("doubt", "") if result == "pass" else ""
            checks.append(
                e.Checked(inputs["command"], folder, result, found["ending"], evidence, doubt)
            )
    return checks
