"""`stepcheck todo`: one list of all that waits for the operator."""

import argparse
import sys
from contextlib import closing

from stepcheck.cli import running
from stepcheck.cli.terminal import write
from stepcheck.flows.views.text import joined
from stepcheck.items import operations, views
from stepcheck.ledger.opening import open_ledger


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--all", action="store_true", help="deferred, done and dropped items too")
    running.add_arguments(parser)


def run(arguments: argparse.Namespace) -> int:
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
