"""How the commands for items print one."""

import argparse
import sys
from collections.abc import Iterator

from stepcheck.cli import running
from stepcheck.flows.views.text import joined
from stepcheck.items import history, summary, views
from stepcheck.items.state import Item
from stepcheck.items.summary import Data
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


def in_full(item: Item, arguments: argparse.Namespace) -> str:
    if arguments.json:
        return running.document(data(item) | history.records(item))
    return joined(lines(item, arguments), history.lines(item, running.painter(sys.stdout)))


def print_item(item: Item, arguments: argparse.Namespace) -> None:
    running.print_result(rendered(item, arguments), arguments)
