"""Reads what an item's runs have recorded, and carries a finished run's result to the item."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from msgspec.structs import replace

from stepcheck.flows import marks
from stepcheck.flows.machine.events import RunFinished
from stepcheck.flows.machine.state import RunState
from stepcheck.flows.runner import journal, operations
from stepcheck.flows.runner.summary import Snapshot
from stepcheck.items import events as e
from stepcheck.items.journal import Journal
from stepcheck.items.operations import closure
from stepcheck.items.state import Item
from stepcheck.ledger.model import Attachment, Ledger

CHECK_ACTIONS = ("item.judge", "item.observe")
"""The actions that look at an agent's work. Runs of version 0.1 have the second."""
_MOST_TEXT = 100_000


class ActionResult(NamedTuple):
    """One action of an item's run, with its inputs and how it ended."""

    action: str
    inputs: dict[str, Any]
    output: dict[str, Any] | None
    """Nothing unless it succeeded."""
    evidence: tuple[Attachment, ...]
    fault: str
    """Why it did not succeed."""


def action_results(run: RunState) -> list[ActionResult]:
    """The run's actions in the order in which they began, with `***` for each secret.

    A snapshot or a file whose name is masked is not found, and so counts as changed.
    """
    found = []
    for it in run.instances.values():
        if last := it.last_try:
            outcome = last.outcome
            output = outcome.output if outcome and outcome.status == "succeeded" else None
            evidence = outcome.evidence if outcome else ()
            fault = outcome.message if outcome and output is None else ""
            inputs, output, fault = marks.shown([it.inputs, output, fault])
            found.append(ActionResult(last.intent.action_name, inputs, output, evidence, fault))
    return found


def _ran_check(recorded: ActionResult, check: str | None) -> bool:
    """Whether its command is this check, but for the secrets that the run does not keep."""
    pieces = map(re.escape, recorded.inputs.get("command", "").split(marks.MASK))
    return check is not None and re.fullmatch(".+".join(pieces), check) is not None


def runs_of(ledger: Ledger, item: Item) -> Iterator[Snapshot]:
    """The item's runs since it was last closed, newest first.

    A process may have died before it started the run that it had named.
    """
    for _, event in reversed(item.history):
        if isinstance(event, e.Closed):
            return
        stream = ledger.stream(event.run) if isinstance(event, e.Handed) else None
        if stream and stream.kind == journal.KIND:
            snapshot = operations.look(ledger, stream.id)
            if snapshot.state.started.item == item.id:
                yield snapshot


def unconfirmed(ledger: Ledger, item: Item) -> dict[str, Any]:
    """The arguments by which `item.judge` finds what the last run's agent changed.

    That run inherited from its own last. There are none if nothing is in doubt.
    """
    for run in runs_of(ledger, item):
        done = action_results(run.state)
        if not done or (began := done[0].output) is None:
            continue
        if run.state.status == "passed":
            return {}
        seen = done[-1].output if done[-1].action in CHECK_ACTIONS else None
        found: dict[str, Any] = {"snapshot": began.get("snapshot", ""), "settled": bool(seen)}
        if "files" in began:  # version 0.1 kept the files in the run
            names = seen["changed"] if seen else began["files"]
            files = _fitted({name: began["files"].get(name) for name in names})
        else:
            files = run.state.started.params_snapshot.get("unconfirmed", {})
        if seen and seen["result"] == "pass" and _ran_check(done[0], item.words.check):
            if began.get("result") == "pass":
                found["before"] = "pass"
            found["unproven"] = seen.get("unproven", "")
        return found | ({"unconfirmed": files} if files else {})
    return {}


def _fitted(files: dict[str, Any]) -> dict[str, Any]:
    """A flow's size is limited, so past a point only hashes are handed on."""
    room = _MOST_TEXT
    for name, copy in files.items():
        if copy and (room := room - len(copy.get("text", ""))) < 0:
            files[name] = {"sha256": copy["sha256"]}
    return files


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
    kept = (
        one
        for recorded in action_results(run)
        if recorded.action == "item.agent"
        for one in recorded.evidence
    )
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
        looks = [one for one in action_results(run) if one.action in CHECK_ACTIONS and one.output]
        if checks and checks[-1].verdict == "pass" and _ran_check(looks[-1], check):
            return [*grounds, *closure(item, "check")]
        return grounds

    was_open = journal.item.ending is None
    if (item := journal.change(decide)).ending and (was_open or item.state != "done"):
        discard_snapshots(ledger, item)
    return item


def changed_files(run: RunState) -> tuple[str, ...] | None:
    """What the agent changed, as of the last time that the run looked."""
    seen = [one.output for one in action_results(run) if one.action == "item.judge" and one.output]
    return tuple(seen[-1]["files"]) if seen else None


def discard_snapshots(ledger: Ledger, item: Item) -> None:
    """Deletes the copies of the work tree that a done or dropped item's runs kept."""
    from stepcheck.flows.providers.item.snapshot import discard

    for run in runs_of(ledger, replace(item, history=item.history[:-1])):
        for recorded in action_results(run.state):
            if recorded.action == "item.begin" and recorded.output:
                discard(recorded.output["snapshot"])


def _since_handed(item: Item, run_id: str) -> list[e.Payload]:
    since: list[e.Payload] = []
    for _, event in reversed(item.history):
        if isinstance(event, e.Handed) and event.run == run_id:
            break
        since.append(event)
    return since


def _checks(run: RunState) -> list[e.Checked]:
    checks = []
    for action, inputs, found, evidence, _ in action_results(run):
        if action in CHECK_ACTIONS and found and "command" in inputs:
            result, folder = found["result"], run.started.folder
            doubt = found.get("doubt", "") if result == "pass" else ""
            checks.append(
                e.Checked(inputs["command"], folder, result, found["ending"], evidence, doubt)
            )
    return checks
