"""Rates as a table for the terminal, and the words that the chart shares with it."""

from itertools import groupby

from stepcheck.reports.safe import one_line
from stepcheck.reports.stats.counts import By, Rate, Row, Stats, wilson

NAMELESS = "(not recorded)"
METHOD = "Ranges are 95% Wilson intervals. Flags that were made good later count in the rates."
_LONGEST_NAME = 40


def percent(share: float) -> str:
    """Never rounded to none or all."""
    if 0 < share < 0.001 or 0.999 < share < 1:
        return "<0.1%" if share < 0.5 else ">99.9%"
    return f"{share:.1%}"


def interval(rate: Rate) -> str:
    return f"{100 * rate.low:.1f}-{100 * rate.high:.1f}"


def render(stats: Stats) -> str:
    table: list[list[str]] = []
    for by, section in groupby(stats.rows, lambda row: row.by):
        for subject, members in groupby(section, lambda row: row.subject):
            if by is not By.TOTAL:
                table += [[], _heading(f"{subject} by {by}")]
            elif not table:
                table.append(_heading(""))
            table += map(_cells, members)
    widths = [max(map(len, column)) for column in zip(*filter(None, table), strict=True)]
    lines = [_aligned(cells, widths) for cells in table]
    return "\n".join([*lines, "", METHOD, stats.summary, ""])


def _heading(title: str) -> list[str]:
    return [title, "total", "flagged", "rate", "range", "unverifiable", "rate", "range"]


def _cells(row: Row) -> list[str]:
    name = one_line(row.group or NAMELESS, _LONGEST_NAME)
    cells = [f"all {row.subject}" if row.by is By.TOTAL else f"  {name}", str(row.total)]
    for count in (row.flagged, row.unverifiable):
        rate = wilson(count, row.total)
        cells += [str(count), *((percent(rate.rate), interval(rate)) if rate else "--")]
    return cells


def _aligned(cells: list[str], widths: list[int]) -> str:
    if not cells:
        return ""
    numbers = (cell.rjust(width) for cell, width in zip(cells[1:], widths[1:], strict=True))
    return "  ".join([cells[0].ljust(widths[0]), *numbers])
