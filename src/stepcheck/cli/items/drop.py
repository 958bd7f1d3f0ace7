"""`stepcheck drop`: closes an item without doing it."""

import argparse
from contextlib import closing

from stepcheck.cli import running
from stepcheck.cli.items import item_output
from stepcheck.items import operations
from stepcheck.items.doing.settling import discard_snapshots
from stepcheck.ledger.opening import open_ledger


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("item", metavar="ITEM", help="the id of an item, or of a failed run")
    running.add_arguments(parser)


def run(arguments: argparse.Namespace) -> int:
    with closing(open_ledger(arguments.ledger, create=False)) as ledger:
        discard_snapshots(ledger, item := operations.drop(ledger, arguments.item))
        item_output.print_item(item, arguments)
    return 0
