"""`--ledger`, for every command that uses one."""

import argparse
import re
from contextlib import suppress
from pathlib import Path

from stepcheck.cli import argument_types
from stepcheck.cli.terminal import complain
from stepcheck.errors import InputError
from stepcheck.settings import Settings

_SUGGESTED = r"`stepcheck ((?:resume|cancel|show|done) [\w.-]+|runs|todo(?: --all)?)`"


def add_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--ledger",
        type=argument_types.path,
        metavar="PATH",
        help="a file or a postgresql:// URL (default: STEPCHECK_LEDGER, or this project's file)",
    )


def act(arguments: argparse.Namespace) -> int:
    """Perform a command that has the option."""
    if arguments.ledger is None:
        _warn_of_ignored_settings()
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


def _warn_of_ignored_settings() -> None:
    """Or a team that names its ledger in the project's file would think that it shares one."""
    with suppress(InputError, OSError):  # a broken file is reported by whatever needs it
        if warning := Settings(Path.cwd()).passed_over("ledger"):
            complain(warning, "move it there, or set STEPCHECK_LEDGER", level="warning")
