"""`stepcheck audit`."""

import argparse
import shutil
import sys
from collections.abc import Callable
from functools import partial
from importlib import import_module
from pathlib import Path

from stepcheck.audit.findings import Report
from stepcheck.audit.reports import as_text
from stepcheck.audit.reports.account import ANY, FAIL_ON, NEVER, Focus, sessions, summary
from stepcheck.audit.reports.masked import masked
from stepcheck.cli import output
from stepcheck.cli.audits import selection
from stepcheck.cli.terminal import complain, is_terminal, wants_colour, write
from stepcheck.errors import InputError, choose_from
from stepcheck.settings import Settings

_FORMATS = ("text", "json", "csv", "markdown", "sarif", "html", "github")
_NARROWEST, _PIPED_WIDTH = 60, 80
_UNFOCUSED = ("json", "csv", "html")  # they always hold every entry
_UNPUBLISHED = ("text", "json", "csv")  # the first two are the user's own; CSV quotes no command


def configure_audit(parser: argparse.ArgumentParser) -> None:
    selection.add_arguments(parser)
    output.add_format(parser, _FORMATS)
    output.add_argument(parser)
    parser.add_argument(
        "--fail-on",
        action="append",
        metavar="WHAT",
        help="what makes the exit status 1, as a comma list: any (the default), never, claims, "
        "ticks, concerns, failing, untested, gaps, unknown, or codes from `stepcheck explain`",
    )
    parser.add_argument(
        "-v", "--verbose", action="store_true", help="also show what was not flagged, and why"
    )
    parser.add_argument(
        "--second-opinion",
        action="store_true",
        help="ask your model about steps that landed but look odd; it only adds notes",
    )


def run_audit(arguments: argparse.Namespace) -> int:
    form = output.chosen_format(arguments)
    focus = Focus(_fail_on(arguments.fail_on or [ANY]), arguments.verbose)
    review = _reviewer(arguments.config) if arguments.second_opinion else None
    report = _fit_to_show(selection.audit_selected(arguments, timeline=form == "html"), form)
    write(sys.stderr, as_text.problems(report, colour=wants_colour(sys.stderr)))
    if review:
        complain(review(report), level="note")
    colour = arguments.output is None and wants_colour(sys.stdout)
    is_shown = arguments.output is None and is_terminal(sys.stdout)
    width = max(shutil.get_terminal_size().columns, _NARROWEST) if is_shown else _PIPED_WIDTH
    text = _render(form, report, focus, colour=colour, width=width)
    output.deliver(text, arguments.output, output.files_behind(report), utf8=form != "text")
    if arguments.output:
        write(sys.stderr, f"{summary(report)}\n")
    if report.errors:
        return 2
    return int(any(map(focus.fails_session, sessions(report))))


def _fit_to_show(report: Report, form: str) -> Report:
    if form in _UNPUBLISHED:
        return masked(report)
    from stepcheck.audit.reports.publishing import published

    return published(report)


def _reviewer(config: str | None) -> Callable[[Report], str]:
    """A missing route is reported before the audit, not after it."""
    from stepcheck.hooks.second_opinion import PROFILE, add_opinions
    from stepcheck.llm import require_route

    warn = partial(complain, level="warning")
    route = require_route(Settings(Path.cwd(), config), PROFILE, warn)
    return partial(add_opinions, route=route, warn=warn)


def _render(form: str, report: Report, focus: Focus, *, colour: bool, width: int) -> str:
    if form == "text":
        return as_text.render(report, focus, colour=colour, width=width)
    view = import_module(f"stepcheck.audit.reports.as_{form}")
    return str(view.render(report) if form in _UNFOCUSED else view.render(report, focus))


def _fail_on(lists: list[str]) -> frozenset[str]:
    words = [word.strip().lower().replace("_", "-") for word in ",".join(lists).split(",")]
    for word in words:
        if word not in FAIL_ON:
            raise InputError(f"--fail-on does not know `{word}`", choose_from(word, FAIL_ON))
    if NEVER in words and set(words) != {NEVER}:
        raise InputError("--fail-on never goes with nothing else", "leave out `never` or the rest")
    return frozenset(words)
