"""Puts an item through the pipeline, and records what comes of it."""

from collections.abc import Callable
from typing import NamedTuple

from stepcheck.items import events as e
from stepcheck.items.candidates import own_candidate, source_of
from stepcheck.items.graders.pipeline import Pipeline
from stepcheck.items.graders.results import Asked, Graded, Skipped
from stepcheck.items.journal import Journal
from stepcheck.items.operations import refuse_if_closed, withdrawal
from stepcheck.items.state import Item
from stepcheck.ledger.model import Ledger
from stepcheck.ledger.stamps import now_ms

_UNNUMBERED = ""
"""The id of a question in a preview."""


class Clarification(NamedTuple):
    item: Item
    """As it now is; for a preview, as it would be."""
    result: Graded | Asked | Skipped


def clarify(
    ledger: Ledger, item_id: str, pipeline: Pipeline, *, preview: bool = False
) -> Clarification:
    journal = Journal.load(ledger, item_id)
    item = journal.item
    if item.ending:
        return Clarification(item, Skipped("it was closed meanwhile"))
    result = pipeline.clarify(source_of(item), own_candidate(item), fixed_actor=item.words.actor)
    if isinstance(result, Skipped):
        return Clarification(item, result)
    if preview:
        for event in _events(item, result, lambda: _UNNUMBERED):
            item.apply(now_ms(), event)
        return Clarification(item, result)
    events = _events(item, result, lambda: ledger.next_id("q"))
    if events and not journal.append(events):
        result = Skipped("it changed while it was being graded", "clarify it again")
    return Clarification(journal.item, result)


def named(ledger: Ledger, item_ids: list[str]) -> list[str]:
    """Each once. One that cannot be clarified is refused before any is."""
    for item_id in (unique := list(dict.fromkeys(item_ids))):
        refuse_if_closed(Journal.load(ledger, item_id).item)
    return unique


def _events(item: Item, result: Graded | Asked, new_id: Callable[[], str]) -> list[e.Payload]:
    """An open question stands if it is asked again, and is otherwise withdrawn."""
    request = result.request if isinstance(result, Asked) else result.receipt.grade.request
    standing, question = item.open_question, None
    changes = withdrawal(item)
    if standing and standing.opened.request == request:
        question, changes = standing.id, []
    elif request and isinstance(result, Asked):
        changes.append(e.QuestionOpened(new_id(), request, "", result.model, result.extras))
    elif request and isinstance(result, Graded):
        question = new_id()
        changes.append(e.QuestionOpened(question, request, result.receipt.grade.reason))
    if isinstance(result, Asked):
        return changes
    return [e.Verdict(result.candidate, result.receipt, result.proposal, question), *changes]
