"""Grades an item, and records the grade or the question. Only the operator's words are source."""

from collections.abc import Callable
from typing import NamedTuple

from stepcheck._util.patterns import lazy
from stepcheck.items import events as e
from stepcheck.items.grading.model import Asked, Candidate, Exchange, Graded, Skipped, TaskSource
from stepcheck.items.grading.pipeline import Pipeline
from stepcheck.items.journal import Journal
from stepcheck.items.operations import refuse_if_closed, withdrawal
from stepcheck.items.state import Item
from stepcheck.items.texts import as_order, split_done, title_of
from stepcheck.ledger.model import Ledger
from stepcheck.ledger.stamps import now_ms

_UNNUMBERED = ""
"""The id of a question in a preview."""
_WRAP = lazy(r"(?<![.!?\n])\n[ \t]*(?=[a-z])")
"""A line break in the middle of a sentence."""


class Clarification(NamedTuple):
    """What came of clarifying one item."""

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
    result = pipeline.clarify(_source_of(item), _own_candidate(item), fixed_actor=item.words.actor)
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


def open_ids(ledger: Ledger, item_ids: list[str]) -> list[str]:
    """Returns the ids without repeats. A closed item is refused before any is clarified."""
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
    return [e.GradeRecorded(result.candidate, result.receipt, result.proposal, question), *changes]


def _source_of(item: Item) -> TaskSource:
    return TaskSource(
        title=title_of(item.words.text),
        raw_input=item.words.text,
        current_next_action=item.own_next_action,
        current_done_condition=item.own_done_condition,
        expected_artifact=item.words.artifact,
        check=item.words.check,
        exchanges=tuple(
            Exchange(one.opened.request.text, one.answer) for one in item.questions if one.answer
        ),
    )


def _own_candidate(item: Item) -> Candidate:
    words = item.words
    action, done = split_done(words.text)
    if not action:  # as in "Verify: the backups", which is all action
        action, done = words.text, ""
    stand_ins = (
        words.check and f"`{words.check}` exits 0",
        words.artifact and f"{words.artifact.rstrip('.')} exists",
    )
    return Candidate(
        as_order(item.own_next_action or _WRAP.sub(" ", action).partition("\n")[0].strip()),
        next(filter(None, (item.own_done_condition, done, *stand_ins)), ""),
        words.actor or "operator",
    )
