"""`stepcheck audit`."""

import argparse
import sys

from stepcheck.cli import selection
from stepcheck.cli.terminal import wants_colour, write
from stepcheck.reports import as_json, as_text
from stepcheck.verdicts import stands


def configure(parser: argparse.ArgumentParser) -> None:
    selection.add_arguments(parser)
    parser.add_argument("--json", action="store_true", help="print the report as JSON")
    parser.add_argument(
        "-v", "--verbose", action="store_true", help="also show what was not flagged, and why"
    )
    parser.epilog = (
        "exit status: 0 nothing flagged, 1 something flagged, 2 an input could not be read"
    )


def run(arguments: argparse.Namespace) -> int:
    report = selection.audit_selected(arguments)
    write(sys.stderr, as_text.problems(report, colour=wants_colour(sys.stderr)))
    if arguments.json:
        write(sys.stdout, as_json.render(report), utf8=True)
    else:
        colour = wants_colour(sys.stdout)
        write(sys.stdout, as_text.render(report, colour=colour, verbose=arguments.verbose))
    if report.errors:
        return 2
    return int(any(stands(entry) for one in report.transcripts for entry in one.entries))
