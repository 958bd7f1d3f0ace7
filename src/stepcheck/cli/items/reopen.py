"""`stepcheck reopen`: puts a done or dropped item back on the to-do list."""

import argparse
from contextlib import closing

from stepcheck.cli import running
from stepcheck.cli.items import item_output
from stepcheck.items import operations
from stepcheck.ledger.opening import open_ledger


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("item", metavar="ITEM", help="the id of a done or dropped item")
    running.add_arguments(parser)


def run(arguments: argparse.Namespace) -> int:
    with closing(open_ledger(arguments.ledger, create=False)) as ledger:
        item_output.print_item(operations.reopen(ledger, arguments.item), arguments)
    return 0
