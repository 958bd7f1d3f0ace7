"""Closes an item as done, on a basis that is recorded with it."""

from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

from stepcheck.errors import InputError
from stepcheck.flow.outcomes import Outcome, Request
from stepcheck.items import events as e
from stepcheck.items.journal import Journal
from stepcheck.items.operations import look, refuse_if_closed, withdrawal
from stepcheck.items.state import Item
from stepcheck.ledger.model import BusyError, Ledger
from stepcheck.ledger.stamps import actor
from stepcheck.runner.guard import refuse_in_agent_step


def closure(item: Item, basis: e.Basis) -> list[e.Payload]:
    """The events that make an item done, whether `done` or a run of `do` gives the basis."""
    return [*withdrawal(item), e.Closed(basis, actor())]


def _close(
    ledger: Ledger, judged: Item, basis: e.Basis | None, grounds: Sequence[e.Payload] = ()
) -> Item:
    """Records the grounds, and with them the closing, unless there is no basis for one.

    `judged` is the item as it was when the grounds were sought. They say nothing of one that has
    been edited since, and so that stays open.
    """

    def decide(item: Item) -> list[e.Payload]:
        if (
            basis is None
            or item.ending
            or (item.words, item.folder) != (judged.words, judged.folder)
        ):
            return [*grounds]
        return [*grounds, *closure(item, basis)]

    return Journal.load(ledger, judged.id).change(decide)


def done(ledger: Ledger, item_id: str, timeout_ms: int) -> tuple[Item, e.Checked | None]:
    """By its check if it has one, and otherwise on the operator's word."""
    refuse_in_agent_step("close an item")
    refuse_if_closed(item := look(ledger, item_id))
    if not (command := item.words.check):
        return _close(ledger, item, "word"), None
    try:
        with ledger.lock(item_id):
            checked = _check(ledger, item, command, timeout_ms)
            basis: e.Basis | None = "check" if checked.verdict == "pass" else None
            return _close(ledger, item, basis, [checked]), checked
    except BusyError:
        message = f"another process is checking item {item_id}"
        raise InputError(message, f"wait for it, then see `stepcheck show {item_id}`") from None


def _check(ledger: Ledger, item: Item, command: str, timeout_ms: int) -> e.Checked:
    if not Path(item.folder).is_dir():
        cause = f"its folder {item.folder} is gone; `stepcheck edit --folder` names another"
        return e.Checked(command, item.folder, "unknown", cause)
    try:
        outcome = _probe(ledger, item, command, timeout_ms)
    except KeyboardInterrupt:
        _close(
            ledger, item, None, [e.Checked(command, item.folder, "unknown", "it was interrupted")]
        )
        raise
    if outcome.status != "succeeded":
        return e.Checked(command, item.folder, "unknown", outcome.message, outcome.evidence)
    holds = outcome.output["holds"]
    return e.Checked(
        command, item.folder, "pass" if holds else "fail", outcome.message, outcome.evidence
    )


def _probe(ledger: Ledger, item: Item, command: str, timeout_ms: int) -> Outcome:
    from stepcheck.runner.performers import Local

    request = Request(
        call_id=f"check-{len(item.history)}",
        path="check",
        provider="shell",
        action="shell.check",
        args={"script": command},
        timeout_ms=timeout_ms,
    )
    local = Local(ledger, item.id, Path(item.folder))
    with closing(local):
        return local.perform(request)
