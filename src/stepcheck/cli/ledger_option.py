"""`--ledger`, for every command that uses one."""

import argparse


def add_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--ledger",
        metavar="PATH",
        help="a file or a postgresql:// URL (default: STEPCHECK_LEDGER, or this project's file)",
    )
