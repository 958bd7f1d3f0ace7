"""Replays a run's or an item's events, to say what the ledger's index should hold of it."""

import msgspec
from msgspec.structs import replace

from stepcheck import items
from stepcheck.flows.machine.events import RunFinished, RunStarted
from stepcheck.flows.runner import journal as run_journal
from stepcheck.flows.runner import summary as run_summary
from stepcheck.items import summary as item_summary
from stepcheck.items.events import Added
from stepcheck.items.journal import Journal as ItemJournal
from stepcheck.ledger.chain import unsealed
from stepcheck.ledger.index_check import Replayed
from stepcheck.ledger.model import DamagedError, Ledger, Listing, Stream, TooNewError


def replay(ledger: Ledger, stream: Stream) -> Replayed | None:
    if (kind := _kind_of(ledger, stream.id)) is None:
        return None
    if kind != stream.kind:
        return Replayed(kind=kind, listing=Listing(status="", title=""), questions=[])
    try:
        return _item(ledger, stream.id) if kind == items.KIND else _run(ledger, stream.id)
    except TooNewError:
        return None
    except LookupError:
        raise DamagedError(
            f"the record of `{stream.id}`", "its events do not fit together"
        ) from None


def _kind_of(ledger: Ledger, name: str) -> str | None:
    """By its first event."""
    entry = next(ledger.entries(name), None)
    if entry is None or (event := unsealed(entry)) is None:
        return None
    for kind, opening in ((run_journal.KIND, RunStarted), (items.KIND, Added)):
        try:
            msgspec.json.decode(event.payload, type=opening)
        except msgspec.DecodeError:
            continue
        return kind
    return None


def _run(ledger: Ledger, name: str) -> Replayed:
    journal = run_journal.Journal.load(ledger, name)
    run = journal.state
    questions = [
        replace(run_summary.question_row(run, asked), is_open=question in run.open_questions)
        for question, asked in run.questions.items()
    ]
    return Replayed(
        kind=run_journal.KIND,
        listing=journal.listing(),
        questions=questions,
        # Steps are counted when a run stops, and a cancel ends more of them after that.
        loose_in_summary=() if isinstance(run.stop, RunFinished) else ("counts",),
    )


def _item(ledger: Ledger, name: str) -> Replayed:
    item = ItemJournal.load(ledger, name).item
    questions = [
        replace(item_summary.question_row(item, one), is_open=one.is_open) for one in item.questions
    ]
    return Replayed(
        kind=items.KIND,
        listing=item_summary.listing(item),
        questions=questions,
        # Later versions may part an answer, or word a hint, by finer rules. The first version
        # did not list an item's progress.
        loose_in_summary=("next_action", "done_condition", "progress"),
        loose_in_details=("title", "hint"),
    )
