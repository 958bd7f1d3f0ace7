"""Prints one item for any command, and the whole list for `stepcheck todo`."""

import argparse
import sys
from collections.abc import Iterator, Sequence
from contextlib import closing

from stepcheck.cli import running
from stepcheck.cli.terminal import write
from stepcheck.flows.views.text import joined
from stepcheck.items import operations, summary, views
from stepcheck.items.state import Item
from stepcheck.items.summary import Data
from stepcheck.ledger.opening import open_ledger
from stepcheck.ledger.stamps import now_ms


def data(item: Item) -> Data:
    return summary.as_data(item, now_ms())


def lines(item: Item, arguments: argparse.Namespace, *, advise: bool = True) -> Iterator[str]:
    row, paint = data(item), running.painter(sys.stdout)
    yield from views.item(row, paint)
    for question in row["questions"]:
        yield from views.question(question, paint, names_item=False)
    if advise:
        yield from views.then(views.next_command(row, arguments.ledger), paint)


def rendered(item: Item, arguments: argparse.Namespace) -> str:
    return running.document(data(item)) if arguments.json else joined(lines(item, arguments))


def print_items(items: Sequence[Item], arguments: argparse.Namespace) -> None:
    if len(items) == 1:
        text = rendered(items[0], arguments)
    elif arguments.json:
        text = running.document({"items": list(map(data, items))})
    else:
        text = joined(*(lines(item, arguments) for item in items))
    running.print_result(text, arguments)


def add_ids(parser: argparse.ArgumentParser, purpose: str) -> None:
    parser.add_argument("items", metavar="ITEM", nargs="+", help=purpose)


def configure_todo(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--all", action="store_true", help="deferred, done and dropped items too")
    running.add_arguments(parser)


def run_todo(arguments: argparse.Namespace) -> int:
    place = arguments.ledger
    with closing(open_ledger(place, create=False)) as ledger:
        waiting = operations.todo(ledger, everything=arguments.all)
    if arguments.json:
        items = [row | {"command": views.next_command(row, place)} for row in waiting.items]
        asked = [row | {"command": views.answer_command(row, place)} for row in waiting.questions]
        runs = [row | {"command": views.run_command(row, place)} for row in waiting.runs]
        text = running.document({"items": items, "questions": asked, "runs": runs})
    else:
        text = joined(*views.todo(waiting, place, running.painter(sys.stdout)))
    write(sys.stdout, text, utf8=arguments.json)
    return 0
