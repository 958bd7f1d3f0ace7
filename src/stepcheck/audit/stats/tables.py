"""Rates as tables in text, Markdown, JSON and CSV, with notes on what may skew them.

Fields of JSON and CSV may be added, and none is renamed or dropped.
"""

from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from textwrap import wrap

from msgspec.structs import asdict

from stepcheck._terminal.escaping import one_line, storable
from stepcheck._terminal.tables import aligned
from stepcheck._util.words import plural
from stepcheck.audit.findings import Report
from stepcheck.audit.reports import account
from stepcheck.audit.reports.account import skipped_kinds
from stepcheck.audit.reports.as_csv import table
from stepcheck.audit.reports.as_json import SCHEMA, Json, dumps
from stepcheck.audit.reports.as_markdown import cell, prose
from stepcheck.audit.stats.counts import (
    FINDINGS,
    MEASURES,
    SHARE_OF,
    STATES,
    By,
    Per,
    Rate,
    Row,
    SessionRow,
    Stats,
    wilson,
)

NAMELESS = "(not recorded)"
TOTAL: dict[Per, str] = {"entry": "total", "transcript": "transcripts"}
"""The heading of the column that rates are shares of."""
HEADINGS = {
    "flagged": "flagged",
    "unverifiable": "unknown",
    **{state: state for state in STATES},
    "changed": "changed code",
    "sessions": "sessions",
    "with_concern": "with a concern",
    "with_flagged_concern": "with one flagged",
    "with_gap": "with a gap",
}
"""What each measure is called for people. JSON and CSV keep the field's name."""


def method(stats: Stats) -> list[str]:
    sentences = [
        "Ranges are 95% Wilson intervals. Flags count even if made good later.",
        "States are shares of the sessions that changed code.",
    ]
    if stats.per == "transcript":
        sentences.append("A transcript counts once, by its gravest claim or tick.")
    return sentences


def notes(report: Report) -> Iterator[str]:
    yield from account.caveats(report)
    if silent := sum(not (one.claims or one.steps) for one in account.sessions(report)):
        yield f"only the rows of sessions count the {plural(silent, 'transcript')} without a claim"
    if copies := [one for one in report.transcripts if one.copy_of is not None]:
        example = f"`{account.title(copies[0])}` of `{copies[0].copy_of}`"
        yield f"left out {plural(len(copies), 'duplicate')}, such as {example}"
    if report.skipped:
        yield f"skipped as not transcripts: {skipped_kinds(report)}"


def concerns_by_code(stats: Stats) -> list[str]:
    """One sentence, with the commonest first, or none."""
    found = sorted(stats.sessions[0].concerns.items(), key=lambda pair: -pair[1])
    listed = ", ".join(f"{count} {one_line(code)}" for code, count in found)
    return [f"Sessions with each concern: {listed}."] if found else []


_LONGEST_NAME = 40


def as_text(stats: Stats, width: int | None = None) -> str:
    """If the table is wider than `width`, each measure gets one of its own."""
    if stats.errors and not stats.transcripts:
        return f"{stats.summary}\n"
    lines = _text_table(stats, MEASURES)
    if width and max(map(len, lines)) > width:
        lines = [line for measure in MEASURES for line in _text_table(stats, [measure])]
    lines = [
        *_text_shares(stats, STATES, width),
        *_text_shares(stats, FINDINGS, width),
        *(line for one in concerns_by_code(stats) for line in (*wrap(one, width or 80), "")),
        *lines,
    ]
    notes = (f"note: {one_line(note)}" for note in stats.notes)
    return "\n".join([*lines, *method(stats), *notes, stats.summary, ""])


def _text_shares(stats: Stats, names: Sequence[str], width: int | None) -> list[str]:
    """A table of sessions, which is halved until it fits."""
    base = SHARE_OF[names[0]]
    columns = [HEADINGS[name] for name in (base, *names)]
    table = [["", *columns]]
    for by, rows in groupby(stats.sessions, lambda row: row.by):
        if by is not By.TOTAL:
            table += [[], [f"by {by}", *columns]]
        for row in rows:
            title = "all sessions" if by is By.TOTAL else f"  {_name(row.group or NAMELESS)}"
            shares = (_brief(row.share(name)) for name in names)
            table.append([title, str(getattr(row, base)), *shares])
    lines = aligned([*table, []], has_numbers=True)
    if width and (half := len(names) // 2) and max(map(len, lines)) > width:
        return _text_shares(stats, names[:half], width) + _text_shares(stats, names[half:], width)
    return lines


def _brief(rate: Rate | None) -> str:
    """In whole percent, which is never rounded to none or all."""
    if rate is None:
        return "-"
    percent = "<1%" if 0 < rate.rate < 0.01 else ">99%" if 0.99 < rate.rate < 1 else ""
    return f"{percent or format(rate.rate, '.0%')} ({100 * rate.low:.0f}-{100 * rate.high:.0f})"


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
    blocks = [*_markdown_shares(stats, STATES), *_markdown_shares(stats, FINDINGS)]
    blocks += map(prose, concerns_by_code(stats))
    for title, rows in groupby(stats.rows, _markdown_title):
        blocks.append(_markdown_table(title, columns, map(_markdown_cells, rows)))
    notes = (f"Note: {prose(note)}." for note in stats.notes)
    return "\n\n".join([*blocks, " ".join(method(stats)), *notes, stats.summary]) + "\n"


def _markdown_table(title: str, columns: list[str], rows: Iterable[list[str]]) -> str:
    table = [[title, *columns], ["---", *["--:"] * len(columns)], *rows]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in table)


def _markdown_shares(stats: Stats, names: Sequence[str]) -> Iterator[str]:
    base = SHARE_OF[names[0]]
    columns = [HEADINGS[name] for name in (base, *names)]
    for by, rows in groupby(stats.sessions, lambda row: row.by):
        cells = (
            [
                "sessions" if by is By.TOTAL else cell(row.group) if row.group else NAMELESS,
                str(getattr(row, base)),
                *(_brief(row.share(name)) for name in names),
            ]
            for row in rows
        )
        yield _markdown_table("all" if by is By.TOTAL else f"sessions by {by}", columns, cells)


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
            "sessions": [_session_fields(row) for row in stats.sessions],
            "rows": [_fields(row) for row in stats.rows],
            "errors": errors,
            "skipped": stats.skipped,
        }
    )


def as_csv(stats: Stats) -> str:
    """Rows of sessions have no entries, so a sum over a column of entries is not thrown off."""
    entries = [_fields(row) | _unit(stats) for row in stats.rows]
    no_entries = _fields(Row(By.TOTAL, None, "claims")) | _unit(stats) | {"subject": "sessions"}
    sessions = [no_entries | _session_fields(row) for row in stats.sessions]
    columns = [column for column in sessions[0] if column != "concerns"]
    return table(columns, [*sessions, *(dict.fromkeys(columns) | one for one in entries)])


def _unit(stats: Stats) -> Json:
    return {} if stats.per == "entry" else {"per": stats.per}


def _fields(row: Row) -> Json:
    return _with_rates(row, {name: wilson(getattr(row, name), row.total) for name in MEASURES})


def _session_fields(row: SessionRow) -> Json:
    return _with_rates(row, {name: row.share(name) for name in SHARE_OF})


def _with_rates(row: Row | SessionRow, rates: dict[str, Rate | None]) -> Json:
    fields: Json = asdict(row) | {"group": row.group and storable(row.group)}
    for name, rate in rates.items():
        for part in ("rate", "low", "high"):
            fields[f"{name}_{part}"] = rate and round(getattr(rate, part), _DIGITS)
    return fields
