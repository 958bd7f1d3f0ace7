"""`stepcheck cancel`: ends a run for good."""

import argparse
import sys
from contextlib import closing

from stepcheck.cli import running
from stepcheck.flows.cluster import routing
from stepcheck.flows.runner import summary
from stepcheck.items.doing.settling import settle
from stepcheck.ledger.opening import open_ledger


def configure(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s RUN [options]"
    parser.add_argument("id", metavar="RUN", nargs="?", help="the run's id")
    running.add_arguments(parser)


def run(arguments: argparse.Namespace) -> int:
    with closing(open_ledger(arguments.ledger, create=False)) as ledger:
        arguments.id = running.id_in(arguments.id, ledger)
        snapshot = routing.cancel(ledger, arguments.id)
        settle(ledger, snapshot)
        is_live = ledger.is_locked(arguments.id)
    commands, status = running.commands_for(snapshot, arguments), snapshot.state.status
    if arguments.json:
        running.print_result(running.document(summary.as_data(snapshot)), arguments)
    else:
        text = running.report(snapshot, commands, sys.stdout, is_live=is_live)
        running.print_result(text, arguments)
    if status == "cancelled":
        return 0
    if status in ("running", "waiting"):
        message = (
            f"the request is recorded, but the process of run `{arguments.id}` has not responded"
        )
        running.warn(message, f"it stops once it does; follow it with `{commands.show()}`")
        return 4
    running.warn(f"run `{arguments.id}` finished before it could be cancelled")
    return 1
