"""`--ledger`, for every command that uses one."""

import argparse
from contextlib import suppress
from pathlib import Path

from stepcheck.cli import argument_types
from stepcheck.cli.terminal import complain
from stepcheck.errors import InputError
from stepcheck.settings import Settings


def add_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--ledger",
        type=argument_types.path,
        metavar="PATH",
        help="a file or a postgresql:// URL (default: STEPCHECK_LEDGER, or this project's file)",
    )


def warn_of_ignored_settings() -> None:
    """Or a team that names its ledger in the project's file would think that it shares one."""
    with suppress(InputError, OSError):  # a broken file is reported by whatever needs it
        if warning := Settings(Path.cwd()).passed_over("ledger"):
            complain(warning, "move it there, or set STEPCHECK_LEDGER", level="warning")
