"""How the outcome of clarifying is printed, and its exit status."""

import argparse
import sys
from collections import Counter
from collections.abc import Sequence

from stepcheck._util.words import plural
from stepcheck.cli import running
from stepcheck.cli.items import item_output
from stepcheck.flows.views.commands import Commands
from stepcheck.flows.views.text import clean, joined
from stepcheck.items import events as e
from stepcheck.items import history, views
from stepcheck.items.clarifying import Clarification
from stepcheck.items.graders.results import Graded, Skipped
from stepcheck.items.state import Question
from stepcheck.items.summary import Data


def text(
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


def data(outcome: Clarification) -> Data:
    item, result = outcome
    row = item_output.data(item)
    if isinstance(result, Skipped):
        return row | {"outcome": "skipped", "reason": result.reason, "help": result.help}
    receipt = None
    if isinstance(result, Graded):
        receipt = history.receipt_data(e.Verdict(result.candidate, result.receipt, result.proposal))
    return row | {"outcome": item.state, "receipt": receipt}


def ending(outcomes: Sequence[Clarification], arguments: argparse.Namespace) -> str:
    if arguments.json:
        rows = list(map(data, outcomes))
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


def status(outcomes: Sequence[Clarification]) -> int:
    if any(isinstance(result, Skipped) for _, result in outcomes):
        return 4
    return 3 if any(item.open_question for item, _ in outcomes) else 0
