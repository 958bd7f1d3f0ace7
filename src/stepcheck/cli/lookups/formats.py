"""`stepcheck formats`."""

import argparse
import sys

from stepcheck.audit.readers.format import Format
from stepcheck.audit.readers.registry import listed
from stepcheck.audit.reports.as_json import SCHEMA, dumps
from stepcheck.cli.terminal import write


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print the result as JSON")


def run(arguments: argparse.Namespace) -> int:
    if arguments.json:
        rows = [
            {
                "name": f.name,
                "title": f.title,
                "cannot_show": sorted(f.blind),
                "found_in": f.found_in,
            }
            for f in listed()
        ]
        write(sys.stdout, dumps({"schema": SCHEMA, "formats": rows}), utf8=True)
    else:
        write(sys.stdout, "".join(map(_described, listed())))
    return 0


def _described(known: Format) -> str:
    details = {"cannot show": ", ".join(sorted(known.blind)), "found in": known.found_in}
    lines = (f"  {label}: {text}\n" for label, text in details.items() if text)
    return f"{known.name}: {known.title or 'a plug-in'}\n{''.join(lines)}"
