"""`stepcheck done`, `drop` and `reopen`: they close an item, or open it again."""

import argparse
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager

from stepcheck.cli import argument_types, running
from stepcheck.cli.items import printing
from stepcheck.flows.views.commands import Commands
from stepcheck.flows.views.text import advice, joined, remark
from stepcheck.items import operations, views
from stepcheck.items.doing.finishing import Attempt, done
from stepcheck.items.doing.runs import discard_snapshots
from stepcheck.items.events import Checked
from stepcheck.items.state import Item
from stepcheck.ledger.opening import open_ledger


def configure_done(parser: argparse.ArgumentParser) -> None:
    parser.epilog = (
        "The check runs with bash, in the folder where the item was added. "
        "With no check, the item closes on your word."
    )
    parser.add_argument("item", metavar="ITEM", help="the item's id, such as i3")
    parser.add_argument(
        "--timeout",
        type=argument_types.duration_ms,
        default="10m",
        metavar="DURATION",
        help=f"for the check, {argument_types.DURATIONS} (default: %(default)s)",
    )
    parser.add_argument(
        "--accept",
        action="store_true",
        help="let a pass stand although an agent changed the check's tests, scripts or data",
    )
    running.add_arguments(parser)


def run_done(arguments: argparse.Namespace) -> int:
    with closing(open_ledger(arguments.ledger, create=False)) as ledger, _interruptible():
        attempt = done(ledger, arguments.item, arguments.timeout, accept=arguments.accept)
    item, checked = attempt.item, attempt.checked
    if attempt.unfinished or attempt.doubt:
        held = _held(attempt, arguments)
        if arguments.json:
            running.tell(held)
            held = running.document(printing.data(item) | {"attempt": checked})
        running.print_result(held, arguments)
        return 3
    has_failed = checked is not None and checked.verdict == "fail"
    if arguments.json:
        text = running.document(printing.data(item) | {"attempt": checked})
    elif item.state == "done" and not has_failed:
        text = printing.rendered(item, arguments)
    else:
        text = _not_done(item, checked, arguments)
    running.print_result(text, arguments)
    return 1 if has_failed else 0 if item.state == "done" else 4


@contextmanager
def _interruptible() -> Iterator[None]:
    """Being told to end is taken as Ctrl-C is: the check is ended, and that is recorded."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    before = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, before)


def _held(attempt: Attempt, arguments: argparse.Namespace) -> str:
    paint, name = running.painter(sys.stdout), attempt.item.id
    headline = f"{paint('warning', 'waiting')}: {name} is not done"
    if run := attempt.unfinished:
        commands = Commands(run.state.run_id, arguments.ledger)
        answers = [commands.answer(asked, "VALUE") for asked in run.state.open_questions]
        return joined(
            [
                f"{headline}: its run {commands.run_id} is not finished",
                *advice("go on with it", [*answers, commands.resume()], paint),
                *advice("or end it", [commands.about("cancel")], paint),
            ]
        )
    accepting = Commands(name, arguments.ledger).about("done", "--accept")
    return joined(
        [
            f"{headline}: you have not confirmed its pass",
            *views.facts([("why", attempt.doubt), ("changed", attempt.diff)], paint),
            *advice("put that right, or let the pass stand with", [accepting], paint),
        ]
    )


def _not_done(item: Item, checked: Checked | None, arguments: argparse.Namespace) -> str:
    paint = running.painter(sys.stdout)
    if checked is None or checked.verdict == "pass":
        return f"{paint('unknown', 'unknown')}: {item.id} changed meanwhile, and was not closed\n"
    if checked.verdict == "fail":
        headline = f"{paint('error', 'failed')}: {item.id} is not done: its check failed"
    else:
        headline = f"{paint('unknown', 'unknown')}: {item.id} is not done: its check could not tell"
    commands = Commands(item.id, arguments.ledger)
    kept = [("output", commands.show("--evidence", one.name)) for one in checked.evidence]
    check = views.facts([("check", checked.command)], paint)
    result = remark("result", checked.message, paint)
    return joined([headline, *check, *result, *views.facts(kept, paint)])


def configure_drop(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("item", metavar="ITEM", help="the id of an item, or of a failed run")
    running.add_arguments(parser)


def run_drop(arguments: argparse.Namespace) -> int:
    with closing(open_ledger(arguments.ledger, create=False)) as ledger:
        discard_snapshots(ledger, item := operations.drop(ledger, arguments.item))
        printing.print_item(item, arguments)
    return 0


def configure_reopen(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("item", metavar="ITEM", help="the id of a done or dropped item")
    running.add_arguments(parser)


def run_reopen(arguments: argparse.Namespace) -> int:
    with closing(open_ledger(arguments.ledger, create=False)) as ledger:
        printing.print_item(operations.reopen(ledger, arguments.item), arguments)
    return 0
