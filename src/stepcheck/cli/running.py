"""What the commands that use a ledger share: `--ledger`, `--json`, and the way they print."""

import argparse
import errno
import re
import sys
from contextlib import closing, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, TextIO

from stepcheck._terminal.diagnostics import Painter
from stepcheck._terminal.escaping import storable
from stepcheck.audit.reports.as_json import SCHEMA, dumps
from stepcheck.cli import argument_types
from stepcheck.cli.terminal import complain, wants_colour, write
from stepcheck.errors import InputError, cause_of
from stepcheck.flows.runner import journal
from stepcheck.flows.runner.summary import Snapshot, as_data
from stepcheck.flows.views.commands import Commands
from stepcheck.ledger.model import Ledger
from stepcheck.ledger.opening import open_ledger, set_apart
from stepcheck.ledger.stamps import now_ms
from stepcheck.settings import Settings

if TYPE_CHECKING:
    from stepcheck.items.backlog.record import Record

_SUGGESTED = r"`stepcheck ((?:resume|cancel|show|done) [\w.-]+|runs|todo(?: --all)?)`"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print the result as JSON")
    add_ledger_option(parser)


def id_in(word: str | None, ledger: Ledger) -> str:
    """Returns a run's id, or refuses its absence.

    Bytes that are not UTF-8 are spelt out, which makes an id that nothing has.
    """
    if word is None:
        raise InputError("the run's id is missing", journal.latest_runs(ledger))
    return storable(word)


def painter(stream: TextIO | None) -> Painter:
    return Painter(wants_colour(stream))


def commands_for(snapshot: Snapshot, arguments: argparse.Namespace) -> Commands:
    """The commands to suggest for a run. One that was supervised is to go on so."""
    return Commands(snapshot.state.run_id, arguments.ledger, snapshot.state.supervision)


def report(
    snapshot: Snapshot,
    commands: Commands,
    stream: TextIO | None,
    *,
    is_live: bool = False,
    is_verbose: bool = False,
) -> str:
    """How a run stands. A backlog's is told by item, unless it is a resume that was not made."""
    if snapshot.state.started.is_backlog and not (snapshot.is_preview or snapshot.needs_consent):
        from stepcheck.items.backlog import views

        found, paint, now = _backlog(snapshot, commands), painter(stream), now_ms()
        return views.summary(
            found, commands, paint, now_ms=now, is_live=is_live, is_verbose=is_verbose
        )
    from stepcheck.flows.views.report import render

    return render(snapshot, commands, painter(stream), now_ms=now_ms(), is_live=is_live)


def data(snapshot: Snapshot, commands: Commands) -> dict[str, Any]:
    """A run as `--json` prints it."""
    if not snapshot.state.started.is_backlog:
        return as_data(snapshot)
    from stepcheck.items.backlog import record

    return as_data(snapshot) | record.as_data(_backlog(snapshot, commands))


def _backlog(snapshot: Snapshot, commands: Commands) -> "Record":
    from stepcheck.items.backlog import record

    with closing(open_ledger(commands.ledger, create=False)) as ledger:
        return record.with_items(record.read(snapshot.state), ledger)


def document(fields: dict[str, Any]) -> str:
    return dumps({"schema": SCHEMA, **fields})


def tell(text: str) -> None:
    """Writes to standard error. A screen that has gone is no reason to stop."""
    with suppress(OSError, ValueError):
        write(sys.stderr, text)


def warn(message: str, help: str = "") -> None:
    with suppress(OSError, ValueError):
        complain(message, help, level="warning")


def print_result(text: str, arguments: argparse.Namespace) -> None:
    """Prints a result that is already in the ledger. A failure to print changes no exit status."""
    try:
        write(sys.stdout, text, utf8=arguments.json)
    except OSError as error:
        if error.errno != errno.EPIPE:
            warn(f"cannot print the result: {cause_of(error)}", "`stepcheck show` prints it again")


def add_ledger_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--ledger",
        type=argument_types.path,
        metavar="PATH",
        help="a file or a postgresql:// URL (default: STEPCHECK_LEDGER, or this project's file)",
    )


def run_with_ledger(arguments: argparse.Namespace) -> int:
    """Perform a command that has the option."""
    if arguments.ledger is None:
        _warn_of_ignored_settings()
        _warn_of_own_ledger()
    try:
        return int(arguments.act(arguments))
    except InputError as error:
        error.help = _naming_the_ledger(error.help, arguments.ledger)
        raise


def _naming_the_ledger(help: str, ledger: str | None) -> str:
    """Pasted without it, `stepcheck resume r1` would resume another ledger's `r1`."""
    from stepcheck.flows.views.commands import Commands

    commands = Commands("", ledger)
    return re.sub(_SUGGESTED, lambda found: f"`{commands.plain(*found[1].split())}`", help)


def _warn_of_own_ledger() -> None:
    with suppress(InputError, OSError):  # the command itself reports a ledger that is wrong
        if warning := set_apart():
            warn(*warning)


def _warn_of_ignored_settings() -> None:
    """Warns that the project's file cannot name the ledger, or a team would think it shares one."""
    with suppress(InputError, OSError):  # a broken file is reported by whatever needs it
        if warning := Settings(Path.cwd()).passed_over("ledger"):
            complain(warning, "move it there, or set STEPCHECK_LEDGER", level="warning")
