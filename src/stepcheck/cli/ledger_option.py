"""`--ledger`, for every command that uses one."""

import argparse


def add_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--ledger",
        metavar="PATH",
        help="the ledger's file (default: STEPCHECK_LEDGER, or else this project's own)",
    )
