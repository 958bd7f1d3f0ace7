"""Rates as a chart: a table in which each rate is a dot on its interval."""

from collections.abc import Iterable, Sequence
from itertools import groupby

from stepcheck.audit.reports.html.page import escaped, page
from stepcheck.audit.stats.counts import (
    FINDINGS,
    SHARE_OF,
    STATES,
    By,
    Rate,
    Row,
    SessionRow,
    Stats,
    wilson,
)
from stepcheck.audit.stats.tables import HEADINGS, NAMELESS, TOTAL, concerns_by_code, method

_TITLE = "How the sessions left the work"
_SESSION_TONES = dict(
    zip(SHARE_OF, ("good", "bad", "warn", "unsure", "warn", "bad", "info"), strict=True)
)
_TONES = {"flagged": "bad", "unverifiable": "info"}
_GRID = "".join(f'<line x1="{x}%" x2="{x}%" y2="100%"/>' for x in range(0, 101, 25))
_AXIS_ENDS = (0.01, 0.02, 0.04, 0.1, 0.2, 0.4, 0.6, 0.8, 1.0)  # each has round quarters
_WIDEST_FITTED = 0.15


def render(stats: Stats) -> str:
    tiles = "".join(_tiles(row, stats) for row in stats.rows if row.by is By.TOTAL)
    grouped = groupby((row for row in stats.rows if row.by is not By.TOTAL), lambda row: row.by)
    sections = "\n".join(_section(by, list(rows), TOTAL[stats.per]) for by, rows in grouped)
    notes = "".join(f'<p class="muted remark">Note: {escaped(note)}.</p>' for note in stats.notes)
    body = f"""<p class="brand">stepcheck stats</p>
<h1>{_TITLE}</h1>
<p class="muted">{escaped(stats.summary)}</p>
<p class="muted">A dot is a rate, and its bar is the range. Each column has its own axis,
and an arrow ends a range that goes beyond it.</p>
{_sessions(stats)}
<h2>Flagged and unknown claims and ticks</h2>
<ul class="tiles">{tiles}</ul>
<p class="muted">{" ".join(method(stats))}</p>
{sections}
{notes}"""
    return page(_TITLE, body, styles=["stats.css"])


def _sessions(stats: Stats) -> str:
    total, *groups = stats.sessions
    parts = []
    for names, heading in ((STATES, "Sessions that changed code"), (FINDINGS, "Concerns and gaps")):
        tiles = "".join(
            _tile(
                HEADINGS[name],
                _SESSION_TONES[name],
                getattr(total, name),
                getattr(total, SHARE_OF[name]),
            )
            for name in names
        )
        parts.append(f'<h2>{heading}</h2><ul class="tiles">{tiles}</ul>')
        if tables := "".join(
            _shares(by, list(rows), names) for by, rows in groupby(groups, lambda row: row.by)
        ):
            parts.append(f'<section class="card" aria-label="{heading}">{tables}</section>')
    parts += (f'<p class="muted">{escaped(one)}</p>' for one in concerns_by_code(stats))
    return "\n".join(parts)


def _shares(by: By, rows: list[SessionRow], names: Sequence[str]) -> str:
    base = SHARE_OF[names[0]]
    ends = {name: _axis_end(row.share(name) for row in rows) for name in names}
    headings = "".join(
        f'<th scope="col" class="{_SESSION_TONES[name]}">{HEADINGS[name].capitalize()}</th>'
        for name in names
    )
    body = "".join(
        f'<tr><th scope="row">{_name(row.group)}</th>'
        f'<td class="number" data-measure="{HEADINGS[base]}">{getattr(row, base)}</td>'
        f"{''.join(_share(row, name, ends[name]) for name in names)}</tr>\n"
        for row in rows
    )
    return (
        f'<table class="shares"><thead><tr><th scope="col">By {by}</th>'
        f'<th scope="col" class="number">{HEADINGS[base].capitalize()}</th>{headings}</tr></thead>'
        f"<tbody>{body}</tbody></table>"
    )


def _share(row: SessionRow, name: str, end: float) -> str:
    shown = "–"
    if rate := row.share(name):
        shown = (
            f"<b>{escaped(rate.percent)}</b> <small>({rate.interval})</small>"
            f'<div class="plot" aria-hidden="true">{_plot(rate, end)}</div>'
        )
    return f'<td class="{_SESSION_TONES[name]}" data-measure="{HEADINGS[name]}">{shown}</td>'


def _name(group: str | None) -> str:
    return escaped(group, 120) if group else f'<span class="muted">{NAMELESS}</span>'


def _tile(label: str, tone: str, count: int, total: int, unit: str = "") -> str:
    rate = wilson(count, total)
    detail = f"{count} of {total}{unit} ({rate.interval}%)" if rate else "none found"
    figure = escaped(rate.percent) if rate else "–"
    return f'<li class="card {tone}"><b>{figure}</b>{label}<br>{detail}</li>'


def _tiles(row: Row, stats: Stats) -> str:
    unit = " transcripts<br>" if stats.per == "transcript" else ""
    return "".join(
        _tile(f"{row.subject} {HEADINGS[name]}", tone, getattr(row, name), row.total, unit)
        for name, tone in _TONES.items()
    )


def _section(by: By, rows: list[Row], total: str) -> str:
    tables = (
        _table(name, list(part), total) for name, part in groupby(rows, lambda row: row.subject)
    )
    return (
        f'<section class="card" tabindex="0" aria-labelledby="{by}">'
        f'<h2 id="{by}">By {by}</h2>{"".join(tables)}</section>'
    )


def _table(subject: str, rows: list[Row], total: str) -> str:
    ends = {
        name: _axis_end(wilson(getattr(row, name), row.total) for row in rows) for name in _TONES
    }
    measures = "".join(
        f'<th scope="col" class="figure {tone}">{HEADINGS[name].capitalize()}</th>'
        '<th class="plot" aria-hidden="true"></th>'
        for name, tone in _TONES.items()
    )
    return (
        f'<table class="rates"><thead><tr><th scope="col">{subject.capitalize()}</th>'
        f'<th scope="col" class="number">{total.capitalize()}</th>{measures}</tr></thead>'
        f"<tbody>{''.join(_row(row, ends) for row in rows)}</tbody></table>"
    )


def _row(row: Row, ends: dict[str, float]) -> str:
    cells = [f'<th scope="row">{_name(row.group)}</th><td class="number">{row.total}</td>']
    for measure, tone in _TONES.items():
        count = getattr(row, measure)
        if rate := wilson(count, row.total):
            cells.append(
                f'<td class="figure" data-measure="{measure}"><b>{escaped(rate.percent)}</b> '
                f"<small>{count} ({rate.interval}%)</small></td>"
                f'<td class="plot {tone}" aria-hidden="true">{_plot(rate, ends[measure])}</td>'
            )
    return f"<tr>{''.join(cells)}</tr>\n"


def _axis_end(rates: Iterable[Rate | None]) -> float:
    """The least round share that holds every rate, and every range that tells something.

    A group of two has a range of most of the scale, which would press all the others against 0.
    """
    found = [rate for rate in rates if rate]
    narrow = [rate.high for rate in found if rate.high - rate.low <= _WIDEST_FITTED]
    highs = narrow or [rate.high for rate in found]
    most = max([*highs, *(rate.rate for rate in found)], default=1)
    return next(end for end in _AXIS_ENDS if end > most or end == 1)


def _plot(rate: Rate, end: float) -> str:
    """A dot on its range, above the axis. An arrow ends a range that goes on beyond the axis."""
    low, high = rate.low / end, min(rate.high / end, 1)
    arrow = '<svg x="100%"><path d="M0 4l7 7l-7 7z"/></svg>' * (rate.high > end)
    return (
        f'<svg>{_GRID}<rect x="{low:.2%}" width="{high - low:.2%}" y="7" height="8" '
        f'rx="{0 if arrow else 4}"/>{arrow}'
        f'<circle cx="{rate.rate / end:.2%}" cy="11" r="4.5"/></svg>'
        f'<span class="axis"><i>0</i><i>{end * 50:g}</i><i>{end:.0%}</i></span>'
    )
