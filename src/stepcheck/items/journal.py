"""One item's events in the ledger: folds those that are there, and appends new ones."""

from collections.abc import Callable, Sequence

import msgspec

from stepcheck.errors import InputError
from stepcheck.items import KIND, summary
from stepcheck.items import events as e
from stepcheck.items.state import Item
from stepcheck.ledger import chain
from stepcheck.ledger.chain import read_events
from stepcheck.ledger.model import Change, ConflictError, Head, Ledger, wrong_kind
from stepcheck.ledger.stamps import now_ms

_decode = msgspec.json.Decoder(e.Payload).decode


class Journal:
    """Keeps one item in step with its events in the ledger."""

    def __init__(self, ledger: Ledger, item_id: str) -> None:
        self._ledger, self.item, self._head = ledger, Item(item_id), Head()

    @classmethod
    def load(cls, ledger: Ledger, item_id: str) -> "Journal":
        journal = cls(ledger, item_id)
        journal._read()
        if not journal._head.length:
            if mixup := wrong_kind(ledger, item_id, "item"):
                raise mixup
            message = f"there is no item `{item_id}` in {ledger.name}"
            raise InputError(message, "`stepcheck todo --all` lists this project's items")
        return journal

    def append(self, events: Sequence[e.Payload], *, sync: bool = True) -> bool:
        """In one transaction. False if the item has changed since it was read; it is read anew."""
        item, head, at_ms = self.item, self._head, now_ms()
        known = len(item.questions)
        for event in events:
            item.apply(at_ms, event)
        entries = chain.sealed(item.id, head, [(at_ms, "", event) for event in events])
        endings = (e.QuestionAnswered, e.QuestionWithdrawn)
        change = Change(
            stream=item.id,
            kind=KIND,
            entries=entries,
            at_ms=at_ms,
            listing=summary.listing(item),
            asked=[summary.question_row(item, one) for one in item.questions[known:]],
            closed=[event.question for event in events if isinstance(event, endings)],
            sync=sync,
        )
        try:
            self._ledger.append(change)
        except ConflictError:
            self._read()
            if self._head == head:
                raise chain.BrokenChainError(item.id, "its head does not fit its events") from None
            return False
        self._head = Head(entries[-1].seq, entries[-1].hash)
        return True

    def change(self, decide: Callable[[Item], Sequence[e.Payload]]) -> Item:
        """If another writer was quicker, `decide` is asked again about the item as it is then."""
        while (events := decide(self.item)) and not self.append(events):
            pass
        return self.item

    def _read(self) -> None:
        self.item, self._head = Item(self.item.id), Head()
        for event, payload, head in read_events(self._ledger, KIND, self.item.id, Head(), _decode):
            self.item.apply(event.at_ms, payload)
            self._head = head
