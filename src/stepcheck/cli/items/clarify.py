"""`stepcheck clarify`, and `answer` for an item: it gets a graded next action, or one question."""

import argparse
import sys
from collections import Counter
from collections.abc import Sequence
from contextlib import closing

from stepcheck._util.words import plural
from stepcheck.cli import argument_types, running
from stepcheck.cli.flows.asking import take_terminal, typed_line
from stepcheck.cli.items import grade, printing
from stepcheck.cli.items.grade import chosen_pipeline
from stepcheck.cli.terminal import is_terminal
from stepcheck.errors import InputError
from stepcheck.flows.runner.guard import is_in_agent_step
from stepcheck.flows.views.commands import Commands
from stepcheck.flows.views.text import clean, joined
from stepcheck.items import events as e
from stepcheck.items import history, operations, summary, views
from stepcheck.items.clarifying import Clarification, clarify, open_ids
from stepcheck.items.grading.model import Graded, Skipped
from stepcheck.items.grading.pipeline import Pipeline
from stepcheck.items.state import Item, Question
from stepcheck.items.summary import Data
from stepcheck.ledger.model import Ledger
from stepcheck.ledger.opening import open_ledger


def configure_clarify(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "On a terminal each question is asked in place; an empty line leaves it open."
    parser.add_argument(
        "items", metavar="ITEM", nargs="*", help="ids, such as i3 (default: the captured items)"
    )
    parser.add_argument("--preview", action="store_true", help="show the outcome; record nothing")
    parser.add_argument(
        "--limit", type=argument_types.count, metavar="N", help="only the first N items"
    )
    grade.add_grader_option(parser)
    running.add_arguments(parser)


def run_clarify(arguments: argparse.Namespace) -> int:
    is_live = is_terminal(sys.stdin) and is_terminal(sys.stderr)
    is_live = is_live and not (arguments.json or arguments.preview)
    outcomes: list[Clarification] = []
    with closing(open_ledger(arguments.ledger, create=False)) as ledger:
        ids = open_ids(ledger, arguments.items) or operations.captured(ledger)
        grading = grade.chosen_pipeline(arguments.grader)
        for item_id in ids[: arguments.limit]:
            if grading.uses_model and is_terminal(sys.stderr):
                running.tell(f"asking the model about {item_id}…\n")
            outcome = clarify(ledger, item_id, grading, preview=arguments.preview)
            if outcomes and not arguments.json:
                running.print_result("\n", arguments)
            asked = None
            if is_live:
                outcome, asked = _ask_in_place(ledger, outcome, grading)
            if not arguments.json:
                text = _outcome_text(outcome, arguments, preview=arguments.preview, asked=asked)
                running.print_result(text, arguments)
            outcomes.append(outcome)
    running.print_result(_closing_text(outcomes, arguments), arguments)
    return _exit_status(outcomes)


def answer_item(ledger: Ledger, text: str, arguments: argparse.Namespace) -> tuple[str, int]:
    """Records the answer to an item's question. It is kept even if clarifying then fails."""
    item = operations.answer(ledger, arguments.question, text)
    if not arguments.clarify:
        return printing.rendered(item, arguments), 0
    try:
        outcome = clarify(ledger, item.id, chosen_pipeline(None))
    except InputError as error:
        outcome = Clarification(item, Skipped(error.message, error.help))
    if arguments.json:
        return running.document(_outcome_data(outcome)), _exit_status([outcome])
    recorded = f"recorded: the answer to {arguments.question}\n"
    return recorded + _outcome_text(outcome, arguments), _exit_status([outcome])


def _ask_in_place(
    ledger: Ledger, outcome: Clarification, grading: Pipeline
) -> tuple[Clarification, Question | None]:
    """Asks an item's questions on the terminal, for as long as they are answered.

    Also returns the question that was shown and left open.
    """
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


def _outcome_text(
    outcome: Clarification,
    arguments: argparse.Namespace,
    *,
    preview: bool = False,
    asked: Question | None = None,
) -> str:
    item, result = outcome
    row, paint = printing.data(item), running.painter(sys.stdout)
    if isinstance(result, Skipped):
        headline = f"{paint('warning', 'skipped')} {item.id}: {clean(row['title'])}"
        why = views.facts([("why", result.reason), ("help", result.help)], paint)
        retry = None if item.ending else Commands(item.id, arguments.ledger).about("clarify")
        return joined([headline, *why, *views.then(retry, paint)])
    advice = [] if preview else views.then(views.next_command(row, arguments.ledger), paint)
    if asked:
        return joined([views.heading(row, paint), *advice])
    graded = []
    if isinstance(result, Graded) and (receipt := result.receipt):
        grader = receipt.model if receipt.grader == "model" else views.GRADERS[receipt.grader]
        graded = [("graded by", grader), *(("note", note) for note in receipt.grade.notes)]
    shown = printing.lines(item, arguments, advise=False)
    return joined([*shown, *views.facts(graded, paint), *advice])


def _outcome_data(outcome: Clarification) -> Data:
    item, result = outcome
    row = printing.data(item)
    if isinstance(result, Skipped):
        return row | {"outcome": "skipped", "reason": result.reason, "help": result.help}
    receipt = None
    if isinstance(result, Graded):
        receipt = history.receipt_data(
            e.GradeRecorded(result.candidate, result.receipt, result.proposal)
        )
    return row | {"outcome": item.state, "receipt": receipt}


def _closing_text(outcomes: Sequence[Clarification], arguments: argparse.Namespace) -> str:
    if arguments.json:
        rows = list(map(_outcome_data, outcomes))
        questions = [question for row in rows for question in row["questions"]]
        return running.document(
            {"preview": arguments.preview, "items": rows, "questions": questions}
        )
    if not outcomes:
        return "no item is waiting to be clarified; `stepcheck todo` lists what waits for you\n"
    if arguments.preview:
        return f"\na preview of {plural(len(outcomes), 'item')}: nothing was recorded\n"
    return f"\n{_tally(outcomes)}\n" if len(outcomes) > 1 else ""


def _tally(outcomes: Sequence[Clarification]) -> str:
    states = ("skipped" if isinstance(it.result, Skipped) else it.item.state for it in outcomes)
    counts = Counter(state.replace("question_open", "with a question") for state in states)
    parts = (f"{count:,} {state}" for state, count in sorted(counts.items()))
    return f"{plural(len(outcomes), 'item')}: {', '.join(parts)}"


def _exit_status(outcomes: Sequence[Clarification]) -> int:
    if any(isinstance(result, Skipped) for _, result in outcomes):
        return 4
    return 3 if any(item.open_question for item, _ in outcomes) else 0
