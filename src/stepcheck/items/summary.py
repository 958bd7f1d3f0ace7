"""Items and their questions as plain data: what JSON prints, and what the ledger's index holds."""

from typing import Any

from msgspec.structs import asdict

from stepcheck.items import events as e
from stepcheck.items.grading.model import Part
from stepcheck.items.state import Item, Question
from stepcheck.items.texts import title_of
from stepcheck.ledger import model as ledger

Data = dict[str, Any]

_ADVICE: dict[Part, str] = {
    "next_action": "start with a verb, and name one thing that can be begun now, as in "
    '"List the open invoices in invoices.md"',
    "done_condition": "name a file, a message or a command's result that someone else could see, "
    'as in "invoices.md lists each open invoice"',
    "fact": "give the fact itself, or reword the item with `stepcheck edit`",
}


def brief(item: Item) -> Data:
    """An item's row in the ledger's index."""
    words, adopted, question = item.words, item.adopted, item.open_question
    listed = item.listed or e.Listed("", "")
    return {
        "id": item.id,
        "state": item.state,
        "actor": adopted.actor if adopted else words.actor or "operator",
        "next_action": adopted.next_action if adopted else item.own_next_action,
        "done_condition": adopted.done_condition if adopted else item.own_done_condition,
        "title": title_of(words.text),
        "check": words.check,
        "offer": item.offer and asdict(item.offer),
        "after": [*words.after],
        "file": listed.file or None,
        "label": listed.label or None,
        "tags": [*listed.tags],
        "question": question and question.id,
        "deferred": item.deferral is not None,
        "until_ms": item.deferral and item.deferral.until_ms,
        "dropped": isinstance(item.ending, e.Dropped),
        "basis": item.ending.basis if isinstance(item.ending, e.Closed) else None,
        "progress": item.progress and asdict(item.progress),
    }


def as_of(row: Data, now_ms: int) -> Data:
    """The row as it stands at that time, since a deferral runs out with no event."""
    row = row if "file" in row else {"after": [], "file": None, "label": None, "tags": []} | row
    has_run_out = row["until_ms"] is not None and row["until_ms"] <= now_ms
    return row | {"deferred": False, "until_ms": None} if has_run_out else row


def as_data(item: Item, now_ms: int) -> Data:
    question = item.open_question
    return as_of(brief(item), now_ms) | {
        "text": item.words.text,
        "artifact": item.words.artifact,
        "folder": item.folder,
        "section": (item.listed and item.listed.section) or None,
        "questions": [question_data(item, question)] if question else [],
    }


def question_data(item: Item, question: Question) -> Data:
    opened, request = question.opened, question.opened.request
    hint = f'"{title_of(question.fell_short or "")}" did not settle it; {_ADVICE[request.part]}'
    return {
        "id": question.id,
        "text": request.text,
        "item": item.id,
        "title": title_of(item.words.text),
        "gap_type": request.gap_type,
        "part": request.part,
        "reason": opened.reason,
        "hint": hint if question.fell_short else None,
        "extras": opened.extras,
    }


def listing(item: Item) -> ledger.Listing:
    row = brief(item)
    return ledger.Listing(
        status="dropped" if row["dropped"] else item.state, title=row["title"], summary=row
    )


def question_row(item: Item, question: Question) -> ledger.Question:
    details = question_data(item, question)
    name, text = details.pop("id"), details.pop("text")
    return ledger.Question(
        id=name, stream=item.id, text=text, asked_ms=question.asked_ms, details=details
    )
