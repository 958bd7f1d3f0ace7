"""`stepcheck stats`."""

import argparse
import shutil
import sys
from collections.abc import Callable, Iterable
from typing import get_args

from stepcheck.audit.findings import Report
from stepcheck.audit.reports.as_text import problems, skipped
from stepcheck.audit.reports.masked import masked
from stepcheck.audit.reports.tally import summary
from stepcheck.audit.stats import as_data, as_html, as_markdown, as_text
from stepcheck.audit.stats.counts import Per, Stats, count
from stepcheck.audit.stats.groups import By, folders_of
from stepcheck.audit.stats.wording import notes
from stepcheck.cli import output
from stepcheck.cli.audits import selection
from stepcheck.cli.terminal import is_terminal, wants_colour, write
from stepcheck.errors import InputError, choose_from

_DIMENSIONS = [by.value for by in By if by is not By.TOTAL]
_USUAL = [By.AGENT, By.MODEL, By.KIND, By.WEEK]
_VIEWS: dict[str, Callable[[Stats], str]] = {
    "text": as_text.render,
    "json": as_data.as_json,
    "csv": as_data.as_csv,
    "markdown": as_markdown.render,
    "html": as_html.render,
}


def configure(parser: argparse.ArgumentParser) -> None:
    selection.add_arguments(parser, default_last=None)
    parser.add_argument(
        "--by",
        type=_dimensions,
        action="extend",
        metavar="LIST",
        help=f"group by each of these in turn: {', '.join(_DIMENSIONS)} "
        f"(default: {','.join(_USUAL)})",
    )
    parser.add_argument(
        "--per",
        choices=get_args(Per),
        help="count each claim and tick (entry, the default), or each transcript once",
    )
    parser.add_argument(
        "--merge", action="store_true", help="each PATH is the JSON of `stats`; add them up"
    )
    output.add_format(parser, _VIEWS)
    output.add_argument(parser)
    parser.add_argument(
        "-v", "--verbose", action="store_true", help="name each file that was skipped, and why"
    )


def run(arguments: argparse.Namespace) -> int:
    form = output.chosen_format(arguments)
    dimensions = [By(name) for name in arguments.by or ()]
    inputs: Iterable[str]
    if arguments.merge:
        from stepcheck.cli.audits.stats_merging import merged

        stats = merged(arguments, dimensions)
        report = Report(errors=stats.errors)
        inputs = () if form == "json" else arguments.paths  # JSON may keep a running total
    else:
        report = masked(selection.audit_selected(arguments, default_last=None))
        stats = _counted(report, dimensions or _USUAL, arguments.per or "entry", arguments.paths)
        inputs = output.files_behind(report)
    if arguments.verbose:
        write(sys.stderr, "".join(f"{line}\n" for line in skipped(report)))
    write(sys.stderr, problems(report, colour=wants_colour(sys.stderr)))
    if form == "text" and arguments.output is None and is_terminal(sys.stdout):
        text = as_text.render(stats, shutil.get_terminal_size().columns)
    else:
        text = _VIEWS[form](stats)
    output.deliver(text, arguments.output, inputs, utf8=form != "text")
    return 2 if stats.errors else 0


def _counted(report: Report, dimensions: list[By], per: Per, given: list[str]) -> Stats:
    paths = [transcript.path for transcript in report.transcripts]
    folders = folders_of(paths, given or paths) if By.FOLDER in dimensions else {}
    return Stats(
        rows=count(report.transcripts, dimensions, per, folders),
        transcripts=len(report.transcripts),
        errors=report.errors,
        skipped=len(report.skipped),
        per=per,
        summary=summary(report),
        notes=list(notes(report)),
    )


def _dimensions(words: str) -> list[str]:
    names = [name.strip() for name in words.split(",")]
    for name in names:
        if name not in tuple(By):
            raise InputError(f"cannot group by `{name}`", choose_from(name, _DIMENSIONS))
    return names
