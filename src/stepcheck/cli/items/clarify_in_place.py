"""Asks an item's questions on a terminal, one after another."""

import sys

from stepcheck.cli import running
from stepcheck.cli.flows.asking import take_terminal, typed_line
from stepcheck.errors import InputError
from stepcheck.flows.runner.guard import is_in_agent_step
from stepcheck.flows.views.text import joined
from stepcheck.items import operations, summary, views
from stepcheck.items.clarifying import Clarification, clarify
from stepcheck.items.graders.pipeline import Pipeline
from stepcheck.items.graders.results import Skipped
from stepcheck.items.state import Item, Question
from stepcheck.ledger.model import Ledger


def exchange(
    ledger: Ledger, outcome: Clarification, grading: Pipeline
) -> tuple[Clarification, Question | None]:
    """Goes on for as long as it is answered. Also gives the question that was shown and left."""
    while not isinstance(outcome.result, Skipped) and (question := outcome.item.open_question):
        if is_in_agent_step() or not take_terminal():
            break
        if not _ask(ledger, outcome.item, question):
            return outcome._replace(item=operations.look(ledger, outcome.item.id)), question
        outcome = clarify(ledger, outcome.item.id, grading)
    return outcome, None


def _ask(ledger: Ledger, item: Item, question: Question) -> bool:
    """Whether it was answered, here or elsewhere."""

    def is_moot() -> bool:
        row = ledger.question(question.id)
        return not (row and row.is_open)

    paint = running.painter(sys.stderr)
    running.tell(joined(views.question(summary.question_data(item, question), paint)))
    while True:
        running.tell(paint("bold", "answer: "))
        text = typed_line(is_moot)
        running.tell("\n")
        if is_moot() or not (text and text.strip()):
            return is_moot()
        try:
            operations.answer(ledger, question.id, text)
        except InputError as error:
            running.warn(error.message, error.help)
        else:
            return True
