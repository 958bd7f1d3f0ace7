"""`stepcheck schema`."""

import argparse
import sys

from stepcheck.cli.terminal import write
from stepcheck.reports.packaged import asset


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="has no effect: it is always JSON")


def run(arguments: argparse.Namespace) -> int:
    write(sys.stdout, asset("report.schema.json"), utf8=True)
    return 0
