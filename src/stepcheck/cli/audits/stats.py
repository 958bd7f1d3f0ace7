"""`stepcheck stats`: counts findings by group, or adds up earlier counts with `--merge`."""

import argparse
import os
import shutil
import sys
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import get_args

import msgspec

from stepcheck._util.inputs import STDIN, Input
from stepcheck._util.words import plural
from stepcheck.audit.findings import Report
from stepcheck.audit.reports.account import sessions, summary
from stepcheck.audit.reports.as_json import SCHEMA
from stepcheck.audit.reports.as_text import problems, skipped
from stepcheck.audit.stats import as_html, tables
from stepcheck.audit.stats.counts import (
    COUNTS,
    SHARE_OF,
    STATES,
    By,
    Per,
    Row,
    SessionRow,
    Stats,
    count,
    count_sessions,
    folders_of,
    merge,
    merge_sessions,
)
from stepcheck.audit.stats.tables import notes
from stepcheck.cli import output
from stepcheck.cli.audits import selection
from stepcheck.cli.terminal import is_terminal, wants_colour, write
from stepcheck.errors import InputError, choose_from

_DIMENSIONS = [by.value for by in By if by is not By.TOTAL]
_USUAL = [By.AGENT, By.MODEL, By.KIND, By.WEEK]
_VIEWS: dict[str, Callable[[Stats], str]] = {
    "text": tables.as_text,
    "json": tables.as_json,
    "csv": tables.as_csv,
    "markdown": tables.as_markdown,
    "html": as_html.render,
}
_HELP = "give --merge files that `stepcheck stats --json` wrote"
_MOST = 2**53


def configure_stats(parser: argparse.ArgumentParser) -> None:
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


def run_stats(arguments: argparse.Namespace) -> int:
    form = output.chosen_format(arguments)
    dimensions = [By(name) for name in arguments.by or ()]
    inputs: Iterable[str]
    if arguments.merge:
        stats = _merged(arguments, dimensions)
        report = Report(errors=stats.errors)
        inputs = () if form == "json" else arguments.paths  # JSON may keep a running total
    else:
        report = selection.audit_selected(arguments, default_last=None)
        stats = _counted(report, dimensions or _USUAL, arguments.per or "entry", arguments.paths)
        inputs = output.files_behind(report)
    if arguments.verbose:
        write(sys.stderr, "".join(f"{line}\n" for line in skipped(report)))
    write(sys.stderr, problems(report, colour=wants_colour(sys.stderr)))
    if form == "text" and arguments.output is None and is_terminal(sys.stdout):
        text = tables.as_text(stats, shutil.get_terminal_size().columns)
    else:
        text = _VIEWS[form](stats)
    output.deliver(text, arguments.output, inputs, utf8=form != "text")
    return 2 if report.has_unread else 0


def _counted(report: Report, dimensions: list[By], per: Per, given: list[str]) -> Stats:
    paths = [transcript.path for transcript in report.transcripts]
    folders = folders_of(paths, given or paths) if By.FOLDER in dimensions else {}
    return Stats(
        rows=count(sessions(report), dimensions, per, folders),
        sessions=count_sessions(sessions(report), dimensions, folders),
        transcripts=len(sessions(report)),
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


class _Saved(Stats, frozen=True, kw_only=True):
    schema: int


def _merged(arguments: argparse.Namespace, dimensions: list[By]) -> Stats:
    if arguments.last or arguments.since is not None or arguments.all_projects or arguments.config:
        message = "--merge reads no transcripts, so it cannot choose them or their rules"
        raise InputError(message, "leave out --last, --since, --all-projects and --config")
    if not arguments.paths:
        raise InputError("there is nothing to merge", _HELP)
    names = {os.path.realpath(name): name for name in arguments.paths}.values()
    parts = {name: _read(name) for name in names}
    rows = [row for part in parts.values() for row in part.rows]
    session_rows = [row for part in parts.values() for row in part.sessions]
    found = [*(row.by for row in rows), *(row.by for row in session_rows)]
    dimensions = dimensions or list(dict.fromkeys(found))
    per = arguments.per or next(iter(parts.values())).per
    for name, part in parts.items():
        if part.per != per:
            message = f"{name} counts per {part.per}, not per {per}"
            raise InputError(message, f"count its transcripts again with --per {per}")
        for by in dimensions:
            if not _covers(part, by):
                help = "choose with --by what all the files have, or count again with the same --by"
                raise InputError(f"{name} does not break all its entries down by {by}", help)
    transcripts = sum(part.transcripts for part in parts.values())
    errors = [error for part in parts.values() for error in part.errors]
    summary = f"{plural(transcripts, 'transcript')}, merged from {plural(len(parts), 'file')}"
    summary += f"; {plural(len(errors), 'file')} unreadable" if errors else ""
    skipped = sum(part.skipped for part in parts.values())
    summary += f"; {plural(skipped, 'other file')} skipped" if skipped else ""
    ended = merge_sessions(session_rows, dimensions)
    remarks = [
        f"`{name}` does not say how its sessions ended; count them again"
        for name, part in parts.items()
        if not part.sessions
    ]
    return Stats(
        merge(rows, dimensions), transcripts, errors, skipped, per, summary, remarks, ended
    )


def _read(name: str) -> Stats:
    try:
        with Input.open(None if name == STDIN else Path(name)) as source:
            # Not strict, since other tools may save a count as 3.0.
            part = msgspec.json.decode(b"".join(source.lines()), type=_Saved, strict=False)
    except InputError as error:
        raise InputError(f"{name}: {error.message}", error.help) from None
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise InputError(f"{name} is not the JSON of `stats`: {error}", _HELP) from None
    if part.schema != SCHEMA:
        raise InputError(f"{name} has schema {part.schema}, not {SCHEMA}", "upgrade stepcheck")
    adds_up = all(map(_is_possible, part.rows)) and all(map(_adds_up, part.sessions))
    if min(part.transcripts, part.skipped) < 0 or not adds_up:
        raise InputError(f"{name} has counts that cannot be right", _HELP)
    return part


def _is_possible(row: Row) -> bool:
    return all(0 <= getattr(row, name) <= row.total < _MOST for name in COUNTS)


def _adds_up(row: SessionRow) -> bool:
    counts = [*(getattr(row, name) for name in ("changed", *SHARE_OF)), *row.concerns.values()]
    in_range = all(0 <= count <= row.sessions < _MOST for count in counts)
    return in_range and row.changed == sum(getattr(row, state) for state in STATES)


def _covers(part: Stats, by: By) -> bool:
    if by is not By.KIND and _sessions(part, by) != _sessions(part, By.TOTAL):
        return False
    if part.per == "transcript" and by is By.KIND:  # one transcript may be of several kinds
        return _total(part, by) >= _total(part, By.TOTAL)
    return _total(part, by) == _total(part, By.TOTAL)


def _sessions(part: Stats, by: By) -> int:
    return sum(row.sessions for row in part.sessions if row.by is by)


def _total(part: Stats, by: By) -> int:
    return sum(row.total for row in part.rows if row.by is by)
