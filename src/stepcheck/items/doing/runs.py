"""Reads what an item's runs have recorded."""

import re
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from msgspec.structs import replace

from stepcheck.flows import marks
from stepcheck.flows.machine.instances import Instance
from stepcheck.flows.machine.state import RunState
from stepcheck.flows.runner import journal, operations
from stepcheck.flows.runner.summary import Snapshot
from stepcheck.items import events as e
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
    return results_of(run.instances.values())


def results_of(steps: Iterable[Instance]) -> list[ActionResult]:
    """The steps' actions in the order in which they began, with `***` for each secret.

    A snapshot or a file whose name is masked is not found, and so counts as changed.
    """
    found = []
    for it in steps:
        if last := it.last_try:
            outcome = last.outcome
            output = outcome.output if outcome and outcome.status == "succeeded" else None
            evidence = outcome.evidence if outcome else ()
            fault = outcome.message if outcome and output is None else ""
            inputs, output, fault = marks.shown([it.inputs, output, fault])
            found.append(ActionResult(last.intent.action_name, inputs, output, evidence, fault))
    return found


def is_check(command: str, check: str | None) -> bool:
    """Whether a run's command is this check, but for the secrets that the run does not keep."""
    pieces = map(re.escape, command.split(marks.MASK))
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
            if snapshot.state.started.item == item.id or snapshot.state.started.is_backlog:
                yield snapshot


def unconfirmed(ledger: Ledger, item: Item) -> dict[str, Any]:
    """The arguments by which `item.judge` finds what the last run's agent changed.

    That run inherited from its own last. There are none if nothing is in doubt.
    """
    for run in runs_of(ledger, item):
        if run.state.started.is_backlog:  # which worked in a tree of its own
            continue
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
        command = done[0].inputs.get("command", "")
        if seen and seen["result"] == "pass" and is_check(command, item.words.check):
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
