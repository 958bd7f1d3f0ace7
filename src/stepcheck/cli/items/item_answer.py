"""`stepcheck answer`, for an item's question."""

import argparse

from stepcheck.cli import running
from stepcheck.cli.items import clarify_output, item_output
from stepcheck.cli.items.grader_option import chosen
from stepcheck.errors import InputError
from stepcheck.items import operations
from stepcheck.items.clarifying import Clarification, clarify
from stepcheck.items.graders.results import Skipped
from stepcheck.ledger.model import Ledger


def answer(ledger: Ledger, text: str, arguments: argparse.Namespace) -> tuple[str, int]:
    """The answer is kept, whatever becomes of the clarifying."""
    item = operations.answer(ledger, arguments.question, text)
    if not arguments.clarify:
        return item_output.rendered(item, arguments), 0
    try:
        outcome = clarify(ledger, item.id, chosen(None))
    except InputError as error:
        outcome = Clarification(item, Skipped(error.message, error.help))
    if arguments.json:
        return running.document(clarify_output.data(outcome)), clarify_output.status([outcome])
    recorded = f"recorded: the answer to {arguments.question}\n"
    return recorded + clarify_output.text(outcome, arguments), clarify_output.status([outcome])
