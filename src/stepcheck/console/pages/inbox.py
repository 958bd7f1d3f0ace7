"""What waits for the operator: open questions, stalled runs and items, and the answers."""

from typing import Any

from starlette.exceptions import HTTPException
from starlette.responses import Response

from stepcheck.console import forms
from stepcheck.console.forms import MOST_CARDS, card
from stepcheck.console.pages import items
from stepcheck.console.visit import Visit
from stepcheck.errors import InputError
from stepcheck.flows.runner import operations
from stepcheck.flows.views.text import value_text
from stepcheck.items import events as item_events
from stepcheck.items import operations as item_operations
from stepcheck.items import views
from stepcheck.ledger.model import Ledger, LedgerError, Question


def show(visit: Visit) -> Response:
    page = visit.number("page") or 1
    waiting = item_operations.todo(visit.ledger)
    due = {asked["id"] for asked in waiting.questions}
    found = [one for one in visit.ledger.open_questions() if one.id in due]
    found = found[(page - 1) * MOST_CARDS :]
    cards = list(map(card, found[:MOST_CARDS]))
    asking = {asked.get("run") for asked in waiting.questions}
    tried = [
        row | {"note": note}
        for row in waiting.items
        if (note := views.progress(row)) and row["progress"]["run"] not in asking - {None}
    ]
    has_more = len(found) > MOST_CARDS
    return visit.page(
        "inbox", cards=cards, page=page, has_more=has_more, waiting=waiting, tried=tried
    )


def answer(visit: Visit) -> Response:
    ledger = visit.ledger
    if (question := ledger.question(visit.id)) is None:
        raise HTTPException(404, f"there is no question `{visit.id}`")
    asked, is_items = card(question), "item" in question.details
    try:
        given: Any = visit.form.get("answer", "")
        if asked.fields:
            given = forms.value_of(asked.fields, visit.form)
        if is_items:
            item_operations.answer(ledger, question.id, given)
        else:
            operations.answer(ledger, question.id, given, is_typed=False)
    except LedgerError:
        raise
    except InputError as error:
        now = card(ledger.question(question.id) or question)._replace(typed=visit.form, error=error)
        if now.question.is_open and not now.is_late:
            return visit.page("question", 422, card=now)
        return visit.page("too_late", 409, card=now, winner=_winner(ledger, question))
    if is_items:
        return items.clarify_again(visit, question.stream)
    visit.resumer.after_answer(question.stream)
    return visit.go_to("runs", question.stream)


def _winner(ledger: Ledger, question: Question) -> tuple[str, str] | None:
    """Who answered, and what."""
    if "item" in question.details:
        for _, event in item_operations.look(ledger, question.stream).history:
            if isinstance(event, item_events.QuestionAnswered) and event.question == question.id:
                return event.by, event.answer
        return None
    asked = operations.glance(ledger, question.stream).state.questions[question.id]
    if asked.answer is None or asked.closed == "expired" or asked.is_outdated:
        return None
    return asked.answer.actor, value_text(asked.answer.response)
