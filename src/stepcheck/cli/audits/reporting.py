"""The flags and steps that `audit` and `review` share in turning a result into a report."""

import argparse
import shutil
import sys
from collections.abc import Callable, Collection
from importlib import import_module

from stepcheck.audit.findings import Report
from stepcheck.audit.reports.account import ANY, FAIL_ON, NEVER, Focus
from stepcheck.audit.reports.masked import masked
from stepcheck.cli import output
from stepcheck.cli.terminal import is_terminal, wants_colour
from stepcheck.errors import InputError, choose_from

_NARROWEST, _PIPED_WIDTH = 60, 80
_UNFOCUSED = ("json", "csv", "html")  # they always hold every entry
UNPUBLISHED = ("text", "json", "csv")  # the first two are the user's own; CSV quotes no command


def add_arguments(parser: argparse.ArgumentParser, formats: Collection[str]) -> None:
    output.add_format(parser, formats)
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


def chosen_focus(arguments: argparse.Namespace) -> Focus:
    return Focus(_fail_on(arguments.fail_on or [ANY]), arguments.verbose)


def hiding(form: str) -> Callable[[Report], Report]:
    """What makes a report fit to show in that format."""
    if form in UNPUBLISHED:
        return masked
    from stepcheck.audit.reports.publishing import published

    return published


def rendered(views: str, result: object, arguments: argparse.Namespace) -> str:
    """The result in the chosen format. The package `views` has a module `as_FORMAT` for each."""
    form, focus = output.chosen_format(arguments), chosen_focus(arguments)
    render = import_module(f"{views}.as_{form}").render
    if form != "text":
        return str(render(result) if form in _UNFOCUSED else render(result, focus))
    colour = arguments.output is None and wants_colour(sys.stdout)
    is_shown = arguments.output is None and is_terminal(sys.stdout)
    width = max(shutil.get_terminal_size().columns, _NARROWEST) if is_shown else _PIPED_WIDTH
    return str(render(result, focus, colour=colour, width=width))


def _fail_on(lists: list[str]) -> frozenset[str]:
    words = [word.strip().lower().replace("_", "-") for word in ",".join(lists).split(",")]
    for word in words:
        if word not in FAIL_ON:
            raise InputError(f"--fail-on does not know `{word}`", choose_from(word, FAIL_ON))
    if NEVER in words and set(words) != {NEVER}:
        raise InputError("--fail-on never goes with nothing else", "leave out `never` or the rest")
    return frozenset(words)
