"""`--ledger`, for every command that uses one."""

import argparse

from stepcheck.cli import argument_types


def add_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--ledger",
        type=argument_types.path,
        metavar="PATH",
        help="a file or a postgresql:// URL (default: STEPCHECK_LEDGER, or this project's file)",
    )
