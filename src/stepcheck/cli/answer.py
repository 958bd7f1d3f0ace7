"""`stepcheck answer`: records a person's answer."""

import argparse
from contextlib import closing

from stepcheck.cli import running
from stepcheck.ledger.opening import open_ledger
from stepcheck.runner import operations


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("question", metavar="QUESTION")
    parser.add_argument("value", metavar="VALUE")
    running.add_arguments(parser)


def run(arguments: argparse.Namespace) -> int:
    with closing(open_ledger(arguments.ledger, create=False)) as ledger:
        running.print_result(operations.answer(ledger, arguments.question, arguments.value), arguments)
    return 0
