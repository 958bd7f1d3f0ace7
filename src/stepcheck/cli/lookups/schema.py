"""`stepcheck schema`."""

import argparse
import sys

from stepcheck.audit.reports.packaged import asset
from stepcheck.cli.terminal import write


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="has no effect: it is always JSON")


def run(arguments: argparse.Namespace) -> int:
    write(sys.stdout, asset("report.schema.json"), utf8=True)
    return 0
