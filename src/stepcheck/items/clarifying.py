"""Grades an item, and records the grade or the question. Only the operator's words are source."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from stepcheck._util.patterns import lazy
from stepcheck.errors import InputError
from stepcheck.flows.runner.guard import refuse_in_agent_step
from stepcheck.items import events as e
from stepcheck.items.grading.by_rules import RulePipeline
from stepcheck.items.grading.model import (
    Asked,
    Candidate,
    Exchange,
    Graded,
    Skipped,
    Submission,
    TaskSource,
)
from stepcheck.items.grading.pipeline import Pipeline
from stepcheck.items.grading.rules.results import drawn_from
from stepcheck.items.journal import Journal
from stepcheck.items.offers.drawing import draw
from stepcheck.items.offers.project import Project
from stepcheck.items.operations import refuse_if_closed, withdrawal
from stepcheck.items.state import Item
from stepcheck.items.texts import LONGEST, as_order, split_done, title_of
from stepcheck.ledger.model import Ledger
from stepcheck.ledger.stamps import actor, now_ms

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
        for event in _offer(item):
            item.apply(now_ms(), event)
        return Clarification(item, result)
    events = _events(item, result, lambda: ledger.next_id("q"))
    if events and not journal.append(events):
        result = Skipped("it changed while it was being graded", "clarify it again")
    return Clarification(journal.change(_offer), result)


def accept(ledger: Ledger, item_id: str, shown: str) -> Item:
    """Makes the offered check the item's own, if it is still the one that the person was shown."""
    refuse_in_agent_step("accept a check")

    def decide(item: Item) -> list[e.Payload]:
        if item.words.check == shown:
            return []
        if offer_of(item) != shown:
            message = f"item {item.id} is now offered another check"
            raise InputError(message, f"`stepcheck show {item.id}` shows it")
        accepted = e.CheckAccepted(shown, actor())
        if item.adopted:
            return [accepted]
        return [accepted, *_events(item, _graded_with(item, shown), lambda: ledger.next_id("q"))]

    return Journal.load(ledger, item_id).change(decide)


def offer_of(item: Item) -> str:
    """The check that the item is offered. An item with no offer is refused."""
    refuse_if_closed(item)
    if item.offer is None:
        cause = "already has a check" if item.words.check else "is offered no check"
        help = f"give one with `stepcheck edit {item.id} --check COMMAND`"
        if item.state == "captured":
            help = f"`stepcheck clarify {item.id}` offers one if it can"
        raise InputError(f"item {item.id} {cause}", help)
    return item.offer.command


def _offer(item: Item) -> list[e.Payload]:
    """Offers a check only where a yes would leave the item clarified."""
    who = item.words.actor or (item.adopted and item.adopted.actor)
    is_for_person = item.words.actor == "operator" or who == "external-party"
    if item.words.check or item.offer or item.ending or is_for_person:
        return []
    own, project = _own_candidate(item), Project(Path(item.folder))
    found = draw(own.next_action, own.done_condition, project, is_for_agent=who == "coding-agent")
    if found and not item.adopted:
        # A check can stand in only for a done-condition, and only if it speaks of this task.
        is_asked = item.open_question and item.open_question.opened.request.part == "done_condition"
        settles = is_asked and _graded_with(item, found.command).receipt.grade.passes
        found = found if settles and found.is_specific else None
    return [found] if found and len(found.command) <= LONGEST else []


def _graded_with(item: Item, check: str) -> Graded:
    item = replace(item, words=replace(item.words, check=check))
    source, own = _source_of(item), _own_candidate(item)
    return RulePipeline().clarify(source, own, fixed_actor=item.words.actor)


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


def submission_of(item: Item) -> Submission:
    """What the rules grade when they clarify an item."""
    return Submission(_own_candidate(item), _source_of(item))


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
    title, *details = _WRAP.sub(" ", action).split("\n")
    drawn = drawn_from(as_order(item.own_next_action or title.strip()), details)
    given = next(filter(None, (item.own_done_condition, done, *stand_ins)), "")
    return Candidate(
        as_order(item.own_next_action) if item.own_next_action else drawn.next_action,
        given or drawn.done_condition,
        words.actor or "operator",
    )
