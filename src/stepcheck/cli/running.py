"""What the commands for runs share: their options, and the way they print."""

import argparse
import errno
import sys
from contextlib import suppress
from typing import Any, TextIO

from stepcheck._terminal.diagnostics import Painter
from stepcheck._terminal.escaping import storable
from stepcheck.audit.reports.as_json import SCHEMA, dumps
from stepcheck.cli import ledger_option
from stepcheck.cli.terminal import complain, wants_colour, write
from stepcheck.errors import InputError, cause_of
from stepcheck.flows.runner import finding
from stepcheck.flows.runner.summary import Snapshot
from stepcheck.flows.views.commands import Commands
from stepcheck.ledger.model import Ledger
from stepcheck.ledger.stamps import now_ms


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print the result as JSON")
    ledger_option.add_argument(parser)


def id_in(word: str | None, ledger: Ledger) -> str:
    """Bytes that are not UTF-8 are spelt out, which makes an id that nothing has."""
    if word is None:
        raise InputError("the run's id is missing", finding.latest_runs(ledger))
    return storable(word)


def painter(stream: TextIO | None) -> Painter:
    return Painter(wants_colour(stream))


def commands_for(snapshot: Snapshot, arguments: argparse.Namespace) -> Commands:
    """A run that was supervised is to go on so."""
    return Commands(snapshot.state.run_id, arguments.ledger, snapshot.state.supervision)


def report(
    snapshot: Snapshot, commands: Commands, stream: TextIO | None, *, is_live: bool = False
) -> str:
    from stepcheck.flows.views.report import render

    return render(snapshot, commands, painter(stream), now_ms=now_ms(), is_live=is_live)


def document(fields: dict[str, Any]) -> str:
    return dumps({"schema": SCHEMA, **fields})


def tell(text: str) -> None:
    """On standard error. A screen that has gone is no reason to stop."""
    with suppress(OSError, ValueError):
        write(sys.stderr, text)


def warn(message: str, help: str = "") -> None:
    with suppress(OSError, ValueError):
        complain(message, help, level="warning")


def print_result(text: str, arguments: argparse.Namespace) -> None:
    """For what is already in the ledger: the exit status stays true even if nobody reads it."""
    try:
        write(sys.stdout, text, utf8=arguments.json)
    except OSError as error:
        if error.errno != errno.EPIPE:
            warn(f"cannot print the result: {cause_of(error)}", "`stepcheck show` prints it again")
