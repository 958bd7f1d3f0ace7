"""`stepcheck cancel`: ends a run for good."""

import argparse
from contextlib import closing

from stepcheck.cli import running
from stepcheck.ledger.opening import open_ledger
from stepcheck.runner import operations


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("id", metavar="RUN")
    running.add_arguments(parser)


def run(arguments: argparse.Namespace) -> int:
    with closing(open_ledger(arguments.ledger, create=False)) as ledger:
        running.print_result(operations.cancel(ledger, arguments.id), arguments)
    return 0
