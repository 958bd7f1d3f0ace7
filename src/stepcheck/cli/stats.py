"""`stepcheck stats`."""

import argparse
import sys

from stepcheck.cli import output, selection
from stepcheck.cli.terminal import wants_colour, write
from stepcheck.errors import InputError, choose_from
from stepcheck.reports import as_text
from stepcheck.reports.masking import mask, masked
from stepcheck.reports.stats import as_data as stats_data
from stepcheck.reports.stats import as_html as stats_html
from stepcheck.reports.stats import as_text as stats_text
from stepcheck.reports.stats.counts import By, Stats, count
from stepcheck.reports.tally import summary
from stepcheck.verdicts import Report

_DIMENSIONS = [by.value for by in By if by is not By.TOTAL]
_VIEWS = {
    "text": stats_text.render,
    "json": stats_data.as_json,
    "csv": stats_data.as_csv,
    "html": stats_html.render,
}


def configure(parser: argparse.ArgumentParser) -> None:
    selection.add_arguments(parser, default_last=None)
    parser.add_argument(
        "--by",
        type=_dimensions,
        action="extend",
        metavar="LIST",
        help=f"group by these, one at a time (default: {','.join(_DIMENSIONS)})",
    )
    parser.add_argument(
        "--merge", action="store_true", help="each PATH is the JSON of `stats`; add them up"
    )
    parser.add_argument("--format", choices=_VIEWS, help="default: text")
    parser.add_argument("--json", action="store_true", help="the same as --format json")
    output.add_argument(parser)
    parser.epilog = "exit status: 0 whatever the rates, 2 if an input could not be read"


def run(arguments: argparse.Namespace) -> int:
    view = arguments.format or ("json" if arguments.json else "text")
    if arguments.json and view != "json":
        raise InputError(f"--json and --format {view} disagree", "leave out one of them")
    dimensions = [By(name) for name in arguments.by or ()]
    if arguments.merge:
        from stepcheck.cli.stats_merging import merged

        stats = merged(arguments, dimensions)
        report = Report(errors=stats.errors)
    else:
        report = masked(selection.audit_selected(arguments, default_last=None))
        stats = _counted(report, dimensions or list(By))
    write(sys.stderr, as_text.problems(report, colour=wants_colour(sys.stderr)))
    output.deliver(_VIEWS[view](stats), arguments.output, report, utf8=view != "text")
    return 2 if stats.errors else 0


def _counted(report: Report, dimensions: list[By]) -> Stats:
    for one in report.transcripts:  # first, so that names which are masked alike share a row
        one.agent, one.model = mask(one.agent), one.model and mask(one.model)
    rows, skipped = count(report.transcripts, dimensions), len(report.skipped)
    return Stats(rows, len(report.transcripts), report.errors, skipped, summary(report))


def _dimensions(words: str) -> list[str]:
    names = [name.strip() for name in words.split(",")]
    for name in names:
        if name not in tuple(By):
            raise InputError(f"cannot group by `{name}`", choose_from(name, _DIMENSIONS))
    return names
