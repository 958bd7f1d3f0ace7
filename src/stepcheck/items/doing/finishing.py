"""Closes an item that the operator says is done, unless an agent's run has left it in doubt."""

from contextlib import closing
from pathlib import Path
from typing import Any, NamedTuple

from msgspec.structs import replace

from stepcheck.errors import InputError
from stepcheck.flows import marks
from stepcheck.flows.calls import Outcome, Request
from stepcheck.flows.runner.guard import refuse_in_agent_step
from stepcheck.flows.runner.performers import LocalPerformer
from stepcheck.flows.runner.summary import Snapshot
from stepcheck.items import events as e
from stepcheck.items.doing import runs
from stepcheck.items.doing.item_flow import orders
from stepcheck.items.doing.runs import discard_snapshots
from stepcheck.items.doing.settling import unfinished_run
from stepcheck.items.operations import close, look, refuse_if_closed
from stepcheck.items.state import Item
from stepcheck.ledger.model import BusyError, Ledger


class Attempt(NamedTuple):
    """What came of trying to close an item."""

    item: Item
    checked: e.Checked | None = None
    doubt: str = ""
    """Why a pass did not close it."""
    diff: str = ""
    unfinished: Snapshot | None = None
    """The run that must end first."""


def done(ledger: Ledger, item_id: str, timeout_ms: int, *, accept: bool = False) -> Attempt:
    """Closes an item by its check if it has one, and otherwise on the operator's word.

    `accept` confirms what agents changed in the check's oracle.
    """
    refuse_in_agent_step("close an item")
    refuse_if_closed(look(ledger, item_id))
    try:
        with ledger.lock(item_id):
            refuse_if_closed(item := look(ledger, item_id))
            if run := unfinished_run(ledger, item):
                return Attempt(item, unfinished=run)
            item = look(ledger, item_id)
            attempt = Attempt(item) if item.ending else _attempt(ledger, item, timeout_ms, accept)
    except BusyError:
        message = f"another process is checking item {item_id}, or is at work on it"
        raise InputError(message, f"wait for it, then see `stepcheck show {item_id}`") from None
    if attempt.item.state == "done":
        discard_snapshots(ledger, attempt.item)
    return attempt


def _attempt(ledger: Ledger, item: Item, timeout_ms: int, accept: bool) -> Attempt:
    if not (command := item.words.check):
        return Attempt(close(ledger, item, "word"))
    if not Path(item.folder).is_dir():
        cause = f"its folder {item.folder} is gone; `stepcheck edit --folder` names another"
        checked = e.Checked(command, item.folder, "unknown", cause)
        return Attempt(close(ledger, item, None, [checked]), checked)
    try:
        outcome = _check(ledger, item, runs.unconfirmed(ledger, item), timeout_ms)
    except KeyboardInterrupt:
        cut_off = e.Checked(command, item.folder, "unknown", "it was interrupted")
        close(ledger, item, None, [cut_off])
        raise
    found = outcome.output if outcome.status == "succeeded" else {"result": "unknown"}
    verdict: Any = found.get("result") or ("pass" if found["holds"] else "fail")
    doubt = found.get("doubt", "") if verdict == "pass" else ""
    checked = e.Checked(command, item.folder, verdict, outcome.message, outcome.evidence, doubt)
    if doubt and not accept:
        return Attempt(close(ledger, item, None, [checked]), checked, doubt, found["diff"])
    basis: e.Basis | None = "check" if verdict == "pass" else None
    return Attempt(close(ledger, item, basis, [checked]), checked)


def _check(ledger: Ledger, item: Item, unconfirmed: dict[str, Any], timeout_ms: int) -> Outcome:
    command = item.words.check
    request = Request(
        call_id=f"check-{len(item.history)}",
        path="check",
        provider="item" if unconfirmed else "shell",
        action="item.judge" if unconfirmed else "shell.check",
        args=unconfirmed | {"command": command, "task": orders(item)}
        if unconfirmed
        else {"script": command},
        timeout_ms=timeout_ms,
    )
    with closing(LocalPerformer(ledger, item.id, Path(item.folder))) as local:
        outcome = local.perform(request)
    return replace(
        outcome, output=marks.shown(outcome.output), message=marks.shown(outcome.message)
    )
