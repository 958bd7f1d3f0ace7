"""Rates as a chart: a table in which each rate is a dot on its interval."""

from itertools import groupby

from stepcheck.audit.reports.html.page import escaped, page
from stepcheck.audit.stats.counts import By, Rate, Row, Stats, wilson
from stepcheck.audit.stats.tables import HEADINGS, NAMELESS, TOTAL, method

_TITLE = "Flagged and unknown claims and ticks"
_TONES = {"flagged": "bad", "unverifiable": "info"}
_GRID = "".join(f'<line x1="{x}%" x2="{x}%" y2="100%"/>' for x in range(0, 101, 25))
_AXIS = '<th class="plot" aria-hidden="true"><span><i>0</i><i>50</i><i>100%</i></span></th>'


def render(stats: Stats) -> str:
    tiles = "".join(_tiles(row, stats) for row in stats.rows if row.by is By.TOTAL)
    grouped = groupby((row for row in stats.rows if row.by is not By.TOTAL), lambda row: row.by)
    sections = "\n".join(_section(by, list(rows), TOTAL[stats.per]) for by, rows in grouped)
    notes = "".join(f'<p class="muted remark">Note: {escaped(note)}.</p>' for note in stats.notes)
    body = f"""<p class="brand">stepcheck stats</p>
<h1>{_TITLE}</h1>
<p class="muted">{escaped(stats.summary)}</p>
<ul class="tiles">{tiles}</ul>
<p class="muted">A dot is a rate, and its bar is the range. {" ".join(method(stats))}</p>
{sections}
{notes}"""
    return page(_TITLE, body, styles=["stats.css"])


def _tiles(row: Row, stats: Stats) -> str:
    unit = " transcripts<br>" if stats.per == "transcript" else ""
    tiles = []
    for name, tone in _TONES.items():
        count = getattr(row, name)
        rate = wilson(count, row.total)
        detail = f"{count} of {row.total}{unit} ({rate.interval}%)" if rate else "none found"
        figure = escaped(rate.percent) if rate else "–"
        label = f"{row.subject} {HEADINGS[name]}"
        tiles.append(f'<li class="card {tone}"><b>{figure}</b>{label}<br>{detail}</li>')
    return "".join(tiles)


def _section(by: By, rows: list[Row], total: str) -> str:
    tables = (
        _table(name, list(part), total) for name, part in groupby(rows, lambda row: row.subject)
    )
    return (
        f'<section class="card" tabindex="0" aria-labelledby="{by}">'
        f'<h2 id="{by}">By {by}</h2>{"".join(tables)}</section>'
    )


def _table(subject: str, rows: list[Row], total: str) -> str:
    measures = "".join(
        f'<th scope="col" class="figure {tone}">{HEADINGS[name].capitalize()}</th>{_AXIS}'
        for name, tone in _TONES.items()
    )
    return (
        f'<table class="rates"><thead><tr><th scope="col">{subject.capitalize()}</th>'
        f'<th scope="col" class="number">{total.capitalize()}</th>{measures}</tr></thead>'
        f"<tbody>{''.join(map(_row, rows))}</tbody></table>"
    )


def _row(row: Row) -> str:
    name = escaped(row.group, 120) if row.group else f'<span class="muted">{NAMELESS}</span>'
    cells = [f'<th scope="row">{name}</th><td class="number">{row.total}</td>']
    for measure, tone in _TONES.items():
        count = getattr(row, measure)
        if rate := wilson(count, row.total):
            cells.append(
                f'<td class="figure" data-measure="{measure}"><b>{escaped(rate.percent)}</b> '
                f"<small>{count} ({rate.interval}%)</small></td>"
                f'<td class="plot {tone}" aria-hidden="true">{_plot(rate)}</td>'
            )
    return f"<tr>{''.join(cells)}</tr>\n"


def _plot(rate: Rate) -> str:
    return (
        f'<svg>{_GRID}<rect x="{rate.low:.2%}" width="{rate.high - rate.low:.2%}" '
        f'y="7" height="8" rx="4"/><circle cx="{rate.rate:.2%}" cy="11" r="4.5"/></svg>'
    )
