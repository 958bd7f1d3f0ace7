"""`stepcheck worker`: performs the runs that `run --cluster` queues, for every project."""

import argparse
import asyncio
from contextlib import closing

from stepcheck._terminal.escaping import one_line
from stepcheck.cli import argument_types, ledger_option, running
from stepcheck.flows.cluster import routing
from stepcheck.flows.cluster.settings import find_cluster
from stepcheck.items.doing.settling import settle

_MOST = 1000


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--concurrency",
        type=argument_types.count_up_to(_MOST),
        default=4,
        metavar="N",
        help="how many actions and probes it performs at a time (default: 4)",
    )
    parser.add_argument(
        "--runs",
        type=argument_types.count_up_to(_MOST),
        default=16,
        metavar="N",
        help="how many runs it drives (default: 16)",
    )
    ledger_option.add_argument(parser)


def run(arguments: argparse.Namespace) -> int:
    slots, runs = arguments.concurrency, arguments.runs
    with closing(routing.open_shared(arguments.ledger)) as ledger:
        from stepcheck.flows.cluster.worker import work

        asyncio.run(work(find_cluster(), ledger, slots=slots, runs=runs, say=_say, on_stop=settle))
    return 0


def _say(text: str) -> None:
    running.tell(f"{one_line(text)}\n")
