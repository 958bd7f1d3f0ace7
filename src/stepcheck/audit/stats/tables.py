"""Rates as tables in text, Markdown, JSON and CSV, with notes on what may skew them.

Fields of JSON and CSV may be added, and none is renamed or dropped.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import groupby

from msgspec.structs import asdict

from stepcheck._terminal.escaping import one_line, storable
from stepcheck._terminal.tables import aligned
from stepcheck._util.words import plural
from stepcheck.audit.findings import Report, Transcript
from stepcheck.audit.reports import account
from stepcheck.audit.reports.account import skipped_kinds
from stepcheck.audit.reports.as_csv import table
from stepcheck.audit.reports.as_json import SCHEMA, Json, dumps
from stepcheck.audit.reports.as_markdown import cell, prose
from stepcheck.audit.stats.counts import MEASURES, By, Per, Row, Stats, wilson

NAMELESS = "(not recorded)"
TOTAL: dict[Per, str] = {"entry": "total", "transcript": "transcripts"}
"""The heading of the column that rates are shares of."""
HEADINGS = {"flagged": "flagged", "unverifiable": "unknown"}
"""What each measure is called for people. JSON and CSV keep the field's name."""


def method(stats: Stats) -> list[str]:
    sentences = ["Ranges are 95% Wilson intervals. Flags count even if made good later."]
    if stats.per == "transcript":
        sentences.append("A transcript counts once, by its gravest claim or tick.")
    return sentences


def notes(report: Report) -> Iterator[str]:
    yield from account.caveats(report)
    if silent := sum(not (one.claims or one.steps) for one in report.transcripts):
        yield f"no row counts the {plural(silent, 'transcript')} without a claim or tick"
    if copies := _copies(report.transcripts):
        (first, second, *_), extra = copies[0], sum(len(same) - 1 for same in copies)
        yield f"counted {plural(extra, 'likely duplicate')}, such as `{second}` of `{first}`"
    if report.skipped:
        yield f"skipped as not transcripts: {skipped_kinds(report)}"


def _copies(transcripts: list[Transcript]) -> list[list[str]]:
    """The titles of those that began at one moment and did and said the same."""
    alike: defaultdict[object, list[str]] = defaultdict(list)
    for one in transcripts:
        if one.began and (said := tuple((entry.at.line, entry.text) for entry in one.entries)):
            alike[one.agent, one.model, one.began, one.calls, said].append(account.title(one))
    return [titles for titles in alike.values() if len(titles) > 1]


_LONGEST_NAME = 40


def as_text(stats: Stats, width: int | None = None) -> str:
    """If the table is wider than `width`, each measure gets one of its own."""
    if stats.errors and not stats.transcripts:
        return f"{stats.summary}\n"
    lines = _text_table(stats, MEASURES)
    if width and max(map(len, lines)) > width:
        lines = [line for measure in MEASURES for line in _text_table(stats, [measure])]
    notes = (f"note: {one_line(note)}" for note in stats.notes)
    return "\n".join([*lines, *method(stats), *notes, stats.summary, ""])


def _text_table(stats: Stats, measures: Sequence[str]) -> list[str]:
    names = [HEADINGS[measure] for measure in measures]
    columns = [TOTAL[stats.per], *(word for name in names for word in (name, "rate", "range"))]
    table = [["", *columns]]
    for (by, subject), rows in groupby(stats.rows, lambda row: (row.by, row.subject)):
        if by is not By.TOTAL:
            table += [[], [f"{subject} by {by}", *columns]]
        table += (_text_cells(row, measures) for row in rows)
    return aligned([*table, []], has_numbers=True)


def _text_cells(row: Row, measures: Sequence[str]) -> list[str]:
    name = f"all {row.subject}" if row.by is By.TOTAL else f"  {_name(row.group or NAMELESS)}"
    cells = [name, str(row.total)]
    for measure in measures:
        count = getattr(row, measure)
        rate = wilson(count, row.total)
        cells += [str(count), *((rate.percent, rate.interval) if rate else "--")]
    return cells


def _name(group: str) -> str:
    """Cut in the middle, since the names of folders and models tend to differ at the end."""
    if len(group) > _LONGEST_NAME:
        group = f"{group[:10]}…{group[11 - _LONGEST_NAME :]}"
    return one_line(group)


def as_markdown(stats: Stats) -> str:
    names = [HEADINGS[measure] for measure in MEASURES]
    columns = [TOTAL[stats.per], *(word for name in names for word in (name, "rate (range)"))]
    blocks = []
    for title, rows in groupby(stats.rows, _markdown_title):
        table = [[title, *columns], ["---", *["--:"] * len(columns)], *map(_markdown_cells, rows)]
        blocks.append("\n".join(f"| {' | '.join(cells)} |" for cells in table))
    notes = (f"Note: {prose(note)}." for note in stats.notes)
    return "\n\n".join([*blocks, " ".join(method(stats)), *notes, stats.summary]) + "\n"


def _markdown_title(row: Row) -> str:
    return "all" if row.by is By.TOTAL else f"{row.subject} by {row.by}"


def _markdown_cells(row: Row) -> list[str]:
    name = cell(row.group) if row.group else NAMELESS
    cells = [row.subject if row.by is By.TOTAL else name, str(row.total)]
    for measure in MEASURES:
        count = getattr(row, measure)
        rate = wilson(count, row.total)
        cells += [str(count), f"{rate.percent} ({rate.interval})" if rate else "-"]
    return cells


_DIGITS = 6


def as_json(stats: Stats) -> str:
    errors = [{"path": storable(e.path), "message": storable(e.message)} for e in stats.errors]
    return dumps(
        {
            "schema": SCHEMA,
            **_unit(stats),
            "transcripts": stats.transcripts,
            "rows": [_fields(row) for row in stats.rows],
            "errors": errors,
            "skipped": stats.skipped,
        }
    )


def as_csv(stats: Stats) -> str:
    records = [_fields(row) | _unit(stats) for row in stats.rows]
    return table(list(records[0]), records)


def _unit(stats: Stats) -> Json:
    return {} if stats.per == "entry" else {"per": stats.per}


def _fields(row: Row) -> Json:
    fields: Json = asdict(row) | {"group": row.group and storable(row.group)}
    for name in MEASURES:
        rate = wilson(fields[name], row.total)
        for part in ("rate", "low", "high"):
            fields[f"{name}_{part}"] = rate and round(getattr(rate, part), _DIGITS)
    return fields
