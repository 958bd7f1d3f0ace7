"""`stepcheck clarify`: gives each item a graded next action, or one question."""

import argparse
import sys
from contextlib import closing

from stepcheck.cli import argument_types, running
from stepcheck.cli.items import clarify_output, grader_option
from stepcheck.cli.items.clarify_in_place import exchange
from stepcheck.cli.terminal import is_terminal
from stepcheck.items import operations
from stepcheck.items.clarifying import Clarification, clarify, named
from stepcheck.ledger.opening import open_ledger


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "On a terminal each question is asked in place; an empty line leaves it open."
    parser.add_argument(
        "items", metavar="ITEM", nargs="*", help="ids, such as i3 (default: the captured items)"
    )
    parser.add_argument("--preview", action="store_true", help="show the outcome; record nothing")
    parser.add_argument(
        "--limit", type=argument_types.count, metavar="N", help="only the first N items"
    )
    grader_option.add_argument(parser)
    running.add_arguments(parser)


def run(arguments: argparse.Namespace) -> int:
    is_live = is_terminal(sys.stdin) and is_terminal(sys.stderr)
    is_live = is_live and not (arguments.json or arguments.preview)
    outcomes: list[Clarification] = []
    with closing(open_ledger(arguments.ledger, create=False)) as ledger:
        ids = named(ledger, arguments.items) or operations.captured(ledger)
        grading = grader_option.chosen(arguments.grader)
        for item_id in ids[: arguments.limit]:
            if grading.uses_model and is_terminal(sys.stderr):
                running.tell(f"asking the model about {item_id}…\n")
            outcome = clarify(ledger, item_id, grading, preview=arguments.preview)
            if outcomes and not arguments.json:
                running.print_result("\n", arguments)
            asked = None
            if is_live:
                outcome, asked = exchange(ledger, outcome, grading)
            if not arguments.json:
                text = clarify_output.text(
                    outcome, arguments, preview=arguments.preview, asked=asked
                )
                running.print_result(text, arguments)
            outcomes.append(outcome)
    running.print_result(clarify_output.ending(outcomes, arguments), arguments)
    return clarify_output.status(outcomes)
