"""`stepcheck serve` and `worker`: the console, and the process that performs queued runs."""

import argparse
import asyncio
import re
import sys
from contextlib import closing

from stepcheck._terminal.escaping import one_line
from stepcheck._util import extras
from stepcheck.cli import argument_types, running
from stepcheck.cli.terminal import write
from stepcheck.flows.cluster import routing
from stepcheck.flows.cluster.settings import find_cluster
from stepcheck.flows.runner.guard import refuse_in_agent_step
from stepcheck.items.doing.settling import settle
from stepcheck.ledger.opening import open_ledger

_PORT = 7837
_MOST = 1000


def configure_serve(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "The first line of standard output is the address, with its token."
    parser.add_argument(
        "--port",
        type=_port,
        default=_PORT,
        metavar="N",
        help=f"0 picks a free one (default: {_PORT})",
    )
    parser.add_argument(
        "--host", default="127.0.0.1", metavar="HOST", help="where to listen (default: 127.0.0.1)"
    )
    running.add_ledger_option(parser)


def run_serve(arguments: argparse.Namespace) -> int:
    refuse_in_agent_step("start the console")
    extras.require("console", "`serve`")
    from stepcheck.console.server import Server

    open_ledger(arguments.ledger, create=False).close()  # to refuse a wrong one now
    server = Server(arguments.host, arguments.port, arguments.ledger)
    write(sys.stdout, f"{server.address}\n")
    if not server.is_loopback:
        message = "the console listens beyond this machine, and its traffic is not encrypted"
        running.warn(message, "leave out --host, and reach it through an SSH tunnel")
    running.tell("anyone who has this address can answer as you; Ctrl-C ends the console\n")
    server.run()
    return 0


def _port(word: str) -> int:
    if not re.fullmatch(r"[0-9]{1,5}", word) or int(word) > 65_535:
        raise argparse.ArgumentTypeError(f"`{word}` is not a port from 0 to 65535")
    return int(word)


def configure_worker(parser: argparse.ArgumentParser) -> None:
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
    running.add_ledger_option(parser)


def run_worker(arguments: argparse.Namespace) -> int:
    slots, runs = arguments.concurrency, arguments.runs
    with closing(routing.open_shared(arguments.ledger)) as ledger:
        from stepcheck.flows.cluster.worker import work

        asyncio.run(work(find_cluster(), ledger, slots=slots, runs=runs, say=_say, on_stop=settle))
    return 0


def _say(text: str) -> None:
    running.tell(f"{one_line(text)}\n")
