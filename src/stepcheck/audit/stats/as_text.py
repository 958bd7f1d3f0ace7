"""Rates as a table for the terminal."""

from collections.abc import Sequence
from itertools import groupby

from stepcheck._terminal.escaping import one_line
from stepcheck._terminal.tables import aligned
from stepcheck.audit.stats.counts import MEASURES, Row, Stats
from stepcheck.audit.stats.groups import By
from stepcheck.audit.stats.rates import wilson
from stepcheck.audit.stats.wording import HEADINGS, NAMELESS, TOTAL, method

_LONGEST_NAME = 40


def render(stats: Stats, width: int | None = None) -> str:
    """If the table is wider than `width`, each measure gets one of its own."""
    if stats.errors and not stats.transcripts:
        return f"{stats.summary}\n"
    lines = _table(stats, MEASURES)
    if width and max(map(len, lines)) > width:
        lines = [line for measure in MEASURES for line in _table(stats, [measure])]
    notes = (f"note: {one_line(note)}" for note in stats.notes)
    return "\n".join([*lines, *method(stats), *notes, stats.summary, ""])


def _table(stats: Stats, measures: Sequence[str]) -> list[str]:
    names = [HEADINGS[measure] for measure in measures]
    columns = [TOTAL[stats.per], *(word for name in names for word in (name, "rate", "range"))]
    table = [["", *columns]]
    for (by, subject), rows in groupby(stats.rows, lambda row: (row.by, row.subject)):
        if by is not By.TOTAL:
            table += [[], [f"{subject} by {by}", *columns]]
        table += (_cells(row, measures) for row in rows)
    return aligned([*table, []], has_numbers=True)


def _cells(row: Row, measures: Sequence[str]) -> list[str]:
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
