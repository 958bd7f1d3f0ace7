"""`stepcheck clarify`, `accept`, and `answer` for an item: they make it ready to be done."""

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
from stepcheck.flows.runner.guard import is_in_agent_step, refuse_in_agent_step
from stepcheck.flows.views.commands import Commands
from stepcheck.flows.views.text import clean, joined
from stepcheck.items import events as e
from stepcheck.items import history, operations, summary, views
from stepcheck.items.clarifying import Clarification, accept, clarify, offer_of, open_ids
from stepcheck.items.grading.model import Graded, Skipped
from stepcheck.items.grading.pipeline import Pipeline
from stepcheck.items.state import Item, Question
from stepcheck.items.summary import Data
from stepcheck.ledger.model import Ledger
from stepcheck.ledger.opening import open_ledger


def configure_clarify(parser: argparse.ArgumentParser) -> None:
    parser.epilog = (
        "On a terminal each question is asked in place; an empty line leaves it open.\n"
        "An item with no check may be offered one, which only your yes sets."
    )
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


def configure_accept(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "Read each offered check first: `clarify`, `todo` and `show` print it whole."
    parser.add_argument("items", metavar="ITEM", nargs="*", help="ids, such as i3")
    parser.add_argument(
        "--all", action="store_true", help="every item on `todo` that is offered a check"
    )
    running.add_arguments(parser)


def run_accept(arguments: argparse.Namespace) -> int:
    refuse_in_agent_step("accept a check")
    if arguments.all == bool(arguments.items):
        raise InputError("give either ITEM ids or --all", "`stepcheck todo` shows the offers")
    with closing(open_ledger(arguments.ledger, create=False)) as ledger:
        listed = operations.todo(ledger).items if arguments.all else []
        ids = arguments.items or [row["id"] for row in listed if row.get("offer")]
        offers = {one: offer_of(operations.look(ledger, one)) for one in ids}
        rows = [printing.data(accept(ledger, one, offers[one])) for one in offers]
    paint = running.painter(sys.stdout)
    if arguments.json:
        text = running.document({"items": rows})
    elif rows:
        doing = Commands("", arguments.ledger).plain("do", "--all", "--agent", "CLIENT")
        ending = [f"accepted {plural(len(rows), 'check')}", *views.then(doing, paint)]
        text = joined(*(views.item(row, paint) for row in rows), ending)
    else:
        text = "no item is offered a check; `stepcheck clarify` makes the offers\n"
    running.print_result(text, arguments)
    return 0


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
    text = recorded + _outcome_text(outcome, arguments) + _offers_text([outcome], arguments)
    return text, _exit_status([outcome])


def _ask_in_place(
    ledger: Ledger, outcome: Clarification, grading: Pipeline
) -> tuple[Clarification, Question | None]:
    """Asks an item's questions on the terminal, for as long as they are answered.

    Also returns the question that was shown and left open.
    """
    declined = None
    while not (isinstance(outcome.result, Skipped) or is_in_agent_step()) and take_terminal():
        if (offer := outcome.item.offer) and offer != declined:
            outcome, declined = outcome._replace(item=_offer(ledger, outcome.item)), offer
        elif not (question := outcome.item.open_question):
            break
        elif _ask(ledger, outcome.item, question):
            outcome = clarify(ledger, outcome.item.id, grading)
        else:
            return outcome._replace(item=operations.look(ledger, outcome.item.id)), question
    return outcome, None


def _offer(ledger: Ledger, item: Item) -> Item:
    """Asks whether the offered check is to be the item's. Anything but a yes leaves it offered."""
    row, paint = printing.data(item), running.painter(sys.stderr)
    running.tell(joined([views.heading(row, paint), *views.facts(views.offer(row), paint)]))
    running.tell(paint("bold", "make it the check? [y/N]: "))
    text = typed_line(lambda: False) or ""
    running.tell("\n")
    if text.strip().lower() in ("y", "yes"):
        try:
            return accept(ledger, item.id, offer_of(item))
        except InputError as error:
            running.warn(error.message, error.help)
    return operations.look(ledger, item.id)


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
    tally = f"\n{_tally(outcomes)}\n" if len(outcomes) > 1 else ""
    return tally + _offers_text(outcomes, arguments)


def _offers_text(outcomes: Sequence[Clarification], arguments: argparse.Namespace) -> str:
    if len(outcomes) == 1 and not outcomes[0].item.open_question:  # its own advice has said it
        return ""
    rows = [printing.data(one.item) for one in outcomes if not isinstance(one.result, Skipped)]
    lines = views.accepting(rows, arguments.ledger, running.painter(sys.stdout))
    return f"\n{joined(lines)}" if lines else ""


def _tally(outcomes: Sequence[Clarification]) -> str:
    states = ("skipped" if isinstance(it.result, Skipped) else it.item.state for it in outcomes)
    counts = Counter(state.replace("question_open", "with a question") for state in states)
    parts = (f"{count:,} {state}" for state, count in sorted(counts.items()))
    return f"{plural(len(outcomes), 'item')}: {', '.join(parts)}"


def _exit_status(outcomes: Sequence[Clarification]) -> int:
    if any(isinstance(result, Skipped) for _, result in outcomes):
        return 4
    return 3 if any(item.open_question for item, _ in outcomes) else 0
