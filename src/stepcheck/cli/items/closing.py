"""`stepcheck done`, `drop` and `reopen`: they close an item, or open it again."""

import argparse
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager

from stepcheck.cli import argument_types, running
from stepcheck.cli.items import printing
from stepcheck.flows.runner.guard import refuse_in_agent_step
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
    printing.add_ids(parser, "the ids of the items, such as i3")
    parser.add_argument("--tick", action="store_true", help="once closed, tick its box in its list")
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
    statuses, rows = set[int](), []
    with closing(open_ledger(arguments.ledger, create=False)) as ledger, _interruptible():
        names = operations.open_ones(ledger, arguments.items)
        if arguments.tick:
            from stepcheck.cli.items.lists import tick_lines, tick_status
            from stepcheck.items.lists.ticking import file_of, tick

            for name in names:
                file_of(operations.look(ledger, name))
        for name in names:
            attempt = done(ledger, name, arguments.timeout, accept=arguments.accept)
            status, text = _outcome(attempt, arguments)
            if arguments.tick and status == 0:
                status = tick_status(ticks := tick(ledger, [name]))
                text += joined(tick_lines(ticks))
            statuses.add(status)
            rows.append(printing.data(attempt.item) | {"attempt": attempt.checked})
            if not arguments.json:
                running.print_result(text, arguments)
            elif status == 3:
                running.tell(text)
    if arguments.json:
        result = rows[0] if len(rows) == 1 else {"items": rows}
        running.print_result(running.document(result), arguments)
    return 1 if 1 in statuses else max(statuses)


def _outcome(attempt: Attempt, arguments: argparse.Namespace) -> tuple[int, str]:
    """The exit status, and what a person is told."""
    item, checked = attempt.item, attempt.checked
    if attempt.unfinished or attempt.doubt:
        return 3, _held(attempt, arguments)
    has_failed = checked is not None and checked.verdict == "fail"
    if item.state == "done" and not has_failed:
        return 0, joined(printing.lines(item, arguments))
    return 1 if has_failed else 4, _not_done(item, checked, arguments)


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
    printing.add_ids(parser, "the ids of items, or of failed runs")
    running.add_arguments(parser)


def run_drop(arguments: argparse.Namespace) -> int:
    with closing(open_ledger(arguments.ledger, create=False)) as ledger:
        names = operations.open_ones(ledger, arguments.items)
        items = [operations.drop(ledger, name) for name in names]
        for item in items:
            discard_snapshots(ledger, item)
    printing.print_items(items, arguments)
    return 0


def configure_reopen(parser: argparse.ArgumentParser) -> None:
    printing.add_ids(parser, "the ids of done or dropped items")
    running.add_arguments(parser)


def run_reopen(arguments: argparse.Namespace) -> int:
    refuse_in_agent_step("reopen an item")
    with closing(open_ledger(arguments.ledger, create=False)) as ledger:
        for name in (names := dict.fromkeys(arguments.items)):
            operations.refuse_if_open(operations.look(ledger, name))
        printing.print_items([operations.reopen(ledger, name) for name in names], arguments)
    return 0
