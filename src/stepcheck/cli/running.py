"""What the commands for runs share: their options, their flow, and their result."""

import argparse
import sys
from typing import get_args

from stepcheck.cli import ledger_option
from stepcheck.cli.terminal import write
from stepcheck.errors import InputError, choose_from
from stepcheck.reports.as_json import SCHEMA, dumps
from stepcheck.runner import summary
from stepcheck.runner.machine.events import Supervision
from stepcheck.runner.summary import Snapshot
from stepcheck.runner.views import report


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print the result as JSON")
    ledger_option.add_argument(parser)


def add_driving_arguments(parser: argparse.ArgumentParser, subject: str, help: str) -> None:
    parser.add_argument("subject", metavar=subject, nargs="?", help=help)
    parser.add_argument("--supervise", nargs="?", const="mutating")
    parser.add_argument("-v", "--verbose", action="store_true", help="show what the steps print")
    add_arguments(parser)


def settle_subject(arguments: argparse.Namespace) -> None:
    policies = get_args(Supervision)
    if arguments.supervise not in (None, *policies):
        if arguments.subject is not None:
            raise InputError("no such policy", choose_from(arguments.supervise, policies))
        arguments.subject, arguments.supervise = arguments.supervise, "mutating"
    if arguments.subject is None:
        raise InputError("an argument is missing", "see --help")


def print_result(snapshot: Snapshot, arguments: argparse.Namespace) -> int:
    if arguments.json:
        write(sys.stdout, dumps({"schema": SCHEMA, **summary.as_data(snapshot)}), utf8=True)
    else:
        write(sys.stdout, report.render(snapshot))
    return 128 + snapshot.signal if snapshot.signal else summary.EXIT_STATUS[snapshot.state.status]
