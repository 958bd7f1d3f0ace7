"""`stepcheck stats --merge`: reads earlier results, and adds them up."""

import argparse
import os
from pathlib import Path

import msgspec

from stepcheck._util.inputs import Input
from stepcheck._util.words import plural
from stepcheck.audit.files import STDIN
from stepcheck.audit.reports.as_json import SCHEMA
from stepcheck.audit.stats.counts import COUNTS, Row, Stats, merge
from stepcheck.audit.stats.groups import By
from stepcheck.errors import InputError

_HELP = "give --merge files that `stepcheck stats --json` wrote"
_MOST = 2**53


class _Saved(Stats, frozen=True, kw_only=True):
    schema: int


def merged(arguments: argparse.Namespace, dimensions: list[By]) -> Stats:
    if arguments.last or arguments.since is not None or arguments.all_projects or arguments.config:
        message = "--merge reads no transcripts, so it cannot choose them or their rules"
        raise InputError(message, "leave out --last, --since, --all-projects and --config")
    if not arguments.paths:
        raise InputError("there is nothing to merge", _HELP)
    names = {os.path.realpath(name): name for name in arguments.paths}.values()
    parts = {name: _read(name) for name in names}
    rows = [row for part in parts.values() for row in part.rows]
    dimensions = dimensions or list(dict.fromkeys(row.by for row in rows))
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
    return Stats(merge(rows, dimensions), transcripts, errors, skipped, per, summary)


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
    if min(part.transcripts, part.skipped) < 0 or not all(map(_is_possible, part.rows)):
        raise InputError(f"{name} has counts that cannot be right", _HELP)
    return part


def _is_possible(row: Row) -> bool:
    return all(0 <= getattr(row, name) <= row.total < _MOST for name in COUNTS)


def _covers(part: Stats, by: By) -> bool:
    if part.per == "transcript" and by is By.KIND:  # one transcript may be of several kinds
        return _total(part, by) >= _total(part, By.TOTAL)
    return _total(part, by) == _total(part, By.TOTAL)


def _total(part: Stats, by: By) -> int:
    return sum(row.total for row in part.rows if row.by is by)
