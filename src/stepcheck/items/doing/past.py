"""What an item's earlier runs have left: a run to finish, or changes that nobody confirmed."""

from collections.abc import Iterator
from typing import Any

from stepcheck.flows.runner import journal, operations
from stepcheck.flows.runner.summary import Snapshot
from stepcheck.items import events as e
from stepcheck.items.doing.deeds import CHECKS, deeds, has_run
from stepcheck.items.state import Item
from stepcheck.ledger.model import Ledger

_MOST_TEXT = 100_000


def runs(ledger: Ledger, item: Item) -> Iterator[Snapshot]:
    """Newest first, back to its last closing.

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
    for run in runs(ledger, item):
        done = deeds(run.state)
        if not done or (began := done[0].output) is None:
            continue
        if run.state.status == "passed":
            return {}
        seen = done[-1].output if done[-1].action in CHECKS else None
        found: dict[str, Any] = {"snapshot": began.get("snapshot", ""), "settled": bool(seen)}
        if "files" in began:  # version 0.1 kept the files in the run
            names = seen["changed"] if seen else began["files"]
            files = _fitted({name: began["files"].get(name) for name in names})
        else:
            files = run.state.started.params_snapshot.get("unconfirmed", {})
        if seen and seen["result"] == "pass" and has_run(done[0], item.words.check):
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
