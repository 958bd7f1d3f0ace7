"""`stepcheck answer` and `cancel`: the two replies to a run that waits."""

import argparse
import sys
from collections.abc import Callable
from contextlib import closing

from stepcheck import items
from stepcheck._terminal.escaping import storable
from stepcheck.cli import running
from stepcheck.cli.flows import inputs
from stepcheck.errors import InputError
from stepcheck.flows.cluster import routing
from stepcheck.flows.runner import journal, operations, summary
from stepcheck.flows.views import questions
from stepcheck.flows.views.text import joined
from stepcheck.items.doing.settling import settle
from stepcheck.ledger.model import Ledger
from stepcheck.ledger.opening import open_ledger

_Result = tuple[str, int]
"""What to print, and the exit status."""


def configure_answer(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "question", type=storable, metavar="QUESTION", help="the question's id, such as q7"
    )
    parser.add_argument(
        "value",
        metavar="VALUE",
        help="the answer; - reads it from standard input; put -- before one that looks like a flag",
    )
    then = parser.add_mutually_exclusive_group()
    then.add_argument(
        "--clarify", action="store_true", help="for an item's question: then clarify the item, once"
    )
    then.add_argument(
        "--resume",
        action="store_true",
        help="for a run's question: then go on with the run, and print and exit as `resume` does",
    )
    running.add_arguments(parser)


def run_answer(arguments: argparse.Namespace) -> int:
    text = _standard_input() if arguments.value == "-" else arguments.value
    with closing(open_ledger(arguments.ledger, create=False)) as ledger:
        question = ledger.question(arguments.question)
        stream = ledger.stream(question.stream) if question else None
        if arguments.resume:
            if stream and stream.kind == items.KIND:
                message = f"question {arguments.question} is an item's, so no run waits for it"
                raise InputError(message, "give --clarify in place of --resume")
            return _answer_and_resume(ledger, text, arguments)
        answer = _BY_KIND.get(stream.kind if stream else "", _answer_run)
        result, status = answer(ledger, text, arguments)
        running.print_result(result, arguments)
    return status


def _answer_and_resume(ledger: Ledger, text: str, arguments: argparse.Namespace) -> int:
    from stepcheck.cli.flows import resume

    run = operations.answer(ledger, arguments.question, text).state
    running.tell(f"recorded: the answer to {arguments.question}\n")
    resume.configure_resume(parser := argparse.ArgumentParser())
    parser.set_defaults(ledger=arguments.ledger, json=arguments.json, supervise=run.supervision)
    return resume.run_resume(parser.parse_args(["--", run.run_id]))


def _answer_run(ledger: Ledger, text: str, arguments: argparse.Namespace) -> _Result:
    if arguments.clarify and ledger.question(arguments.question):
        message = f"question {arguments.question} is a run's, so there is nothing to clarify"
        raise InputError(message, "leave out --clarify")
    snapshot = operations.answer(ledger, arguments.question, text)
    run = snapshot.state
    if arguments.json:
        return running.document(summary.as_data(snapshot)), 0
    commands, paint = running.commands_for(snapshot, arguments), running.painter(sys.stdout)
    is_live = ledger.is_locked(run.run_id)
    return joined(questions.answered(run, arguments.question, commands, paint, is_live=is_live)), 0


def _answer_item(ledger: Ledger, text: str, arguments: argparse.Namespace) -> _Result:
    from stepcheck.cli.items.clarify import answer_item

    return answer_item(ledger, text, arguments)


def _standard_input() -> str:
    help = "pipe the answer in, or give it as VALUE"
    if not (text := inputs.read_text("-", help)):
        raise InputError("there is no answer on standard input", help)
    return text.replace("\r\n", "\n").removesuffix("\n")


_BY_KIND: dict[str, Callable[[Ledger, str, argparse.Namespace], _Result]] = {
    journal.KIND: _answer_run,
    items.KIND: _answer_item,
}
"""By the kind of stream that asked."""


def configure_cancel(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s RUN [options]"
    parser.add_argument("id", metavar="RUN", nargs="?", help="the run's id")
    running.add_arguments(parser)


def run_cancel(arguments: argparse.Namespace) -> int:
    with closing(open_ledger(arguments.ledger, create=False)) as ledger:
        arguments.id = running.id_in(arguments.id, ledger)
        snapshot = routing.cancel(ledger, arguments.id)
        settle(ledger, snapshot)
        is_live = ledger.is_locked(arguments.id)
    commands, status = running.commands_for(snapshot, arguments), snapshot.state.status
    if arguments.json:
        running.print_result(running.document(running.data(snapshot, commands)), arguments)
    else:
        text = running.report(snapshot, commands, sys.stdout, is_live=is_live)
        running.print_result(text, arguments)
    if status == "cancelled":
        return 0
    if status in ("running", "waiting"):
        message = (
            f"the request is recorded, but the process of run `{arguments.id}` has not responded"
        )
        running.warn(message, f"it stops once it does; follow it with `{commands.show()}`")
        return 4
    running.warn(f"run `{arguments.id}` finished before it could be cancelled")
    return 1
