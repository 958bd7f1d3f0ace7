"""Closes an item as done, on a basis that is recorded with it."""

from collections.abc import Sequence

from stepcheck.items import events as e
from stepcheck.items.journal import Journal
from stepcheck.items.operations import withdrawal
from stepcheck.items.state import Item
from stepcheck.ledger.model import Ledger
from stepcheck.ledger.stamps import actor


def closure(item: Item, basis: e.Basis) -> list[e.Payload]:
    """The events that make an item done, whether `done` or a run of `do` gives the basis."""
    return [*withdrawal(item), e.Closed(basis, actor())]


def close(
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
