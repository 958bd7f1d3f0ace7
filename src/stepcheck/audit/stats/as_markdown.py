"""Rates as Markdown tables, for a paper or a pull request."""

from itertools import groupby

from stepcheck.audit.reports.markdown import cell, prose
from stepcheck.audit.stats.counts import MEASURES, Row, Stats
from stepcheck.audit.stats.groups import By
from stepcheck.audit.stats.rates import wilson
from stepcheck.audit.stats.wording import HEADINGS, NAMELESS, TOTAL, method


def render(stats: Stats) -> str:
    names = [HEADINGS[measure] for measure in MEASURES]
    columns = [TOTAL[stats.per], *(word for name in names for word in (name, "rate (range)"))]
    blocks = []
    for title, rows in groupby(stats.rows, _title):
        table = [[title, *columns], ["---", *["--:"] * len(columns)], *map(_cells, rows)]
        blocks.append("\n".join(f"| {' | '.join(cells)} |" for cells in table))
    notes = (f"Note: {prose(note)}." for note in stats.notes)
    return "\n\n".join([*blocks, " ".join(method(stats)), *notes, stats.summary]) + "\n"


def _title(row: Row) -> str:
    return "all" if row.by is By.TOTAL else f"{row.subject} by {row.by}"


def _cells(row: Row) -> list[str]:
    name = cell(row.group) if row.group else NAMELESS
    cells = [row.subject if row.by is By.TOTAL else name, str(row.total)]
    for measure in MEASURES:
        count = getattr(row, measure)
        rate = wilson(count, row.total)
        cells += [str(count), f"{rate.percent} ({rate.interval})" if rate else "-"]
    return cells
