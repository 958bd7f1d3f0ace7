"""`stepcheck review`."""

import argparse
import sys
from pathlib import Path

from stepcheck.audit.reports.as_text import problems
from stepcheck.audit.review.reviewing import review
from stepcheck.audit.review.views import account
from stepcheck.audit.review.views.masked import hidden, without_folders
from stepcheck.cli import argument_types, output
from stepcheck.cli.audits import reporting, selection
from stepcheck.cli.terminal import wants_colour, write

_FORMATS = ("text", "json", "markdown", "sarif", "html", "github")


def configure_review(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "range",
        nargs="?",
        metavar="RANGE",
        help="commits, as in main..HEAD; with none, this branch since it left the default one, "
        "and uncommitted work",
    )
    parser.add_argument(
        "--transcripts",
        action="append",
        type=argument_types.path,
        metavar="PATH",
        help="look for the sessions in this transcript or folder; may be repeated",
    )
    selection.add_config(parser)
    reporting.add_arguments(parser, _FORMATS)


def run_review(arguments: argparse.Namespace) -> int:
    form, focus = output.chosen_format(arguments), reporting.chosen_focus(arguments)
    rules = selection.chosen_rules(arguments, timeline=form == "html")
    given = arguments.transcripts or ()
    cache = selection.chosen_cache(arguments)
    with selection.progress_bar() as watcher:
        found = review(Path.cwd(), arguments.range, rules, given, watcher=watcher, cache=cache)
    shown = hidden(found, reporting.hiding(form))
    viewed = shown if form in reporting.UNPUBLISHED else without_folders(shown)
    text = reporting.rendered("stepcheck.audit.review.views", viewed, arguments)
    write(sys.stderr, problems(shown.report, colour=wants_colour(sys.stderr)))
    output.deliver(text, arguments.output, output.files_behind(shown.report), utf8=form != "text")
    if arguments.output:
        write(sys.stderr, f"{account.verdict(shown)}\n")
    return 2 if shown.report.has_unread else int(account.fails(shown, focus))
