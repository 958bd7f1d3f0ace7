"""`stepcheck clarify`: gives each item a graded next action, or one question."""

import argparse
import sys
from collections import Counter
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from typing import Literal

from stepcheck.cli import item_output, running
from stepcheck.cli.asking import take_terminal, typed_line
from stepcheck.cli.terminal import is_terminal
from stepcheck.errors import InputError
from stepcheck.graders.pipeline import Pipeline, pipeline
from stepcheck.graders.results import Graded, Skipped
from stepcheck.items import events as e
from stepcheck.items import history, operations, summary, views
from stepcheck.items.clarifying import Clarification, clarify, named
from stepcheck.items.state import Item, Question
from stepcheck.items.summary import Data
from stepcheck.ledger.model import Ledger
from stepcheck.ledger.opening import open_ledger
from stepcheck.runner.guard import is_in_agent_step
from stepcheck.runner.views.commands import Commands
from stepcheck.runner.views.text import clean, joined, some


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "On a terminal each question is asked in place; an empty line leaves it open."
    parser.add_argument(
        "items", metavar="ITEM", nargs="*", help="ids, such as i3 (default: the captured items)"
    )
    parser.add_argument("--preview", action="store_true", help="show the outcome; record nothing")
    parser.add_argument("--limit", type=int, metavar="N", help="only the first N items")
    parser.add_argument(
        "--grader",
        choices=("rules", "model"),
        help="rules grades your own words; model has one call write and another grade "
        "(default: model if one is configured)",
    )
    running.add_arguments(parser)


def run(arguments: argparse.Namespace) -> int:
    if arguments.limit is not None and arguments.limit < 1:
        raise InputError(f"--limit {arguments.limit} would clarify nothing", "give 1 or more")
    is_live = is_terminal(sys.stdin) and is_terminal(sys.stderr)
    is_live = is_live and not (arguments.json or arguments.preview)
    outcomes: list[Clarification] = []
    with closing(open_ledger(arguments.ledger, create=False)) as ledger:
        ids = named(ledger, arguments.items) or operations.captured(ledger)
        grading = _pipeline(arguments.grader)
        for item_id in ids[: arguments.limit]:
            if grading.uses_model and is_terminal(sys.stderr):
                running.tell(f"asking the model about {item_id}…\n")
            outcome = clarify(ledger, item_id, grading, preview=arguments.preview)
            asked = None
            if is_live:
                outcome, asked = _exchange(ledger, outcome, grading)
            if not arguments.json:
                text = _text(outcome, arguments, preview=arguments.preview, asked=asked)
                running.print_result("\n" * bool(outcomes) + text, arguments)
            outcomes.append(outcome)
    running.print_result(_ending(outcomes, arguments), arguments)
    return _status(outcomes)


def answer(ledger: Ledger, text: str, arguments: argparse.Namespace) -> tuple[str, int]:
    """For `stepcheck answer`. The answer is kept, whatever becomes of the clarifying."""
    item = operations.answer(ledger, arguments.question, text)
    if not arguments.clarify:
        return item_output.rendered(item, arguments), 0
    try:
        outcome = clarify(ledger, item.id, _pipeline(None))
    except InputError as error:
        outcome = Clarification(item, Skipped(error.message, error.help))
    if arguments.json:
        return running.document(_data(outcome)), _status([outcome])
    recorded = f"recorded: the answer to {arguments.question}\n"
    return recorded + _text(outcome, arguments), _status([outcome])


def _pipeline(choice: Literal["rules", "model"] | None) -> Pipeline:
    grading = pipeline(choice, start=Path.cwd())
    for warning in grading.warnings:
        running.warn(warning)
    return grading


def _exchange(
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


def _text(
    outcome: Clarification,
    arguments: argparse.Namespace,
    *,
    preview: bool = False,
    asked: Question | None = None,
) -> str:
    item, result = outcome
    row, paint = item_output.data(item), running.painter(sys.stdout)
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
    shown = item_output.lines(item, arguments, advise=False)
    return joined([*shown, *views.facts(graded, paint), *advice])


def _data(outcome: Clarification) -> Data:
    item, result = outcome
    row = item_output.data(item)
    if isinstance(result, Skipped):
        return row | {"outcome": "skipped", "reason": result.reason, "help": result.help}
    receipt = None
    if isinstance(result, Graded):
        receipt = history.receipt_data(e.Verdict(result.candidate, result.receipt, result.proposal))
    return row | {"outcome": item.state, "receipt": receipt}


def _ending(outcomes: Sequence[Clarification], arguments: argparse.Namespace) -> str:
    if arguments.json:
        rows = list(map(_data, outcomes))
        questions = [question for row in rows for question in row["questions"]]
        return running.document(
            {"preview": arguments.preview, "items": rows, "questions": questions}
        )
    if not outcomes:
        return "no item is waiting to be clarified; `stepcheck todo` lists what waits for you\n"
    if arguments.preview:
        return f"\na preview of {some(len(outcomes), 'item')}: nothing was recorded\n"
    return f"\n{_tally(outcomes)}\n" if len(outcomes) > 1 else ""


def _tally(outcomes: Sequence[Clarification]) -> str:
    states = ("skipped" if isinstance(it.result, Skipped) else it.item.state for it in outcomes)
    counts = Counter(state.replace("question_open", "with a question") for state in states)
    parts = (f"{count:,} {state}" for state, count in sorted(counts.items()))
    return f"{some(len(outcomes), 'item')}: {', '.join(parts)}"


def _status(outcomes: Sequence[Clarification]) -> int:
    if any(isinstance(result, Skipped) for _, result in outcomes):
        return 4
    return 3 if any(item.open_question for item, _ in outcomes) else 0
