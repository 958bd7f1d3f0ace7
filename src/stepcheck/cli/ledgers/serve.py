"""`stepcheck serve`: the console, for those who would rather look than read."""

import argparse
import re
import sys

from stepcheck._util import extras
from stepcheck.cli import ledger_option, running
from stepcheck.cli.terminal import write
from stepcheck.flows.runner.guard import refuse_in_agent_step
from stepcheck.ledger.opening import open_ledger

_PORT = 7837


def configure(parser: argparse.ArgumentParser) -> None:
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
    ledger_option.add_argument(parser)


def run(arguments: argparse.Namespace) -> int:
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
