"""`stepcheck audit`."""

import argparse
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path

from stepcheck.audit.findings import Report
from stepcheck.audit.reports import as_text
from stepcheck.audit.reports.account import sessions, summary
from stepcheck.cli import output
from stepcheck.cli.audits import reporting, selection
from stepcheck.cli.terminal import complain, wants_colour, write
from stepcheck.settings import Settings

_FORMATS = ("text", "json", "csv", "markdown", "sarif", "html", "github")


def configure_audit(parser: argparse.ArgumentParser) -> None:
    selection.add_arguments(parser)
    reporting.add_arguments(parser, _FORMATS)
    parser.add_argument(
        "--second-opinion",
        action="store_true",
        help="ask your model about steps that landed but look odd; it only adds notes",
    )


def run_audit(arguments: argparse.Namespace) -> int:
    form = output.chosen_format(arguments)
    focus = reporting.chosen_focus(arguments)
    review = _reviewer(arguments.config) if arguments.second_opinion else None
    is_own = form in reporting.UNPUBLISHED
    report = selection.audit_selected(arguments, timeline=form == "html", masking=is_own)
    report = report if is_own else reporting.hiding(form)(report)
    write(sys.stderr, as_text.problems(report, colour=wants_colour(sys.stderr)))
    if review:
        complain(review(report), level="note")
    text = reporting.rendered("stepcheck.audit.reports", report, arguments)
    output.deliver(text, arguments.output, output.files_behind(report), utf8=form != "text")
    if arguments.output:
        write(sys.stderr, f"{summary(report)}\n")
    if report.has_unread:
        return 2
    return int(any(map(focus.fails_session, sessions(report))))


def _reviewer(config: str | None) -> Callable[[Report], str]:
    """A missing route is reported before the audit, not after it."""
    from stepcheck.hooks.second_opinion import PROFILE, add_opinions
    from stepcheck.llm import require_route

    warn = partial(complain, level="warning")
    route = require_route(Settings(Path.cwd(), config), PROFILE, warn)
    return partial(add_opinions, route=route, warn=warn)
