"""`stepcheck runs`: lists a ledger's runs."""

import argparse
import sys
from contextlib import closing

from stepcheck.cli import running
from stepcheck.cli.terminal import write
from stepcheck.ledger.opening import open_ledger
from stepcheck.reports.as_json import SCHEMA, dumps


def configure(parser: argparse.ArgumentParser) -> None:
    running.add_arguments(parser)


def run(arguments: argparse.Namespace) -> int:
    with closing(open_ledger(arguments.ledger, create=False)) as ledger:
        rows = [{"run": one.id, "status": one.listing.status} for one in ledger.streams("run")]
    text = "".join(f"{row['run']}  {row['status']}\n" for row in rows)
    write(sys.stdout, dumps({"schema": SCHEMA, "runs": rows}) if arguments.json else text)
    return 0
