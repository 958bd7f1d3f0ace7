"""A transcript at a glance: a few lanes, with a thread from each flag to its evidence.

A short one has a sign for each point. A long one has bars that count them, since signs would
overlap, and to choose among them would misstate how often runs passed.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import cycle, groupby, pairwise
from math import ceil
from typing import NamedTuple, get_args

from stepcheck.audit.findings import Transcript
from stepcheck.audit.reports import account
from stepcheck.audit.reports.html.page import escaped
from stepcheck.audit.reports.html.points import Lane, Point, Sign

_ROW_HEIGHT, _BAR_HEIGHT = 30, 22
_MOST_SIGNS, _MOST_COLUMNS = 25, 40  # side by side, on a phone
_MOST_THREADED = 40
_SHIFTS = (0, -4, 4)  # keep the threads of neighbouring flags apart
_CAPTION_ROWS, _CAPTION_HEIGHT = 3, 16
_LETTER_WIDTH = 0.036  # of the chart, on a phone
_RUN_ROWS = {Sign.PASSED: "Runs passed", Sign.FAILED: "Runs failed", Sign.UNKNOWN: "Runs unknown"}
_OTHER_ERRORS = "Other errors"


class _Row(NamedTuple):
    label: str
    points: list[Point]
    has_bars: bool = False


def chart(points: list[Point], transcript: Transcript, listed: set[Point]) -> str:
    """Points are spaced evenly, in order. Only those in `listed` can be linked to."""
    count = len(points)
    threaded = [point for point in points if point.is_flag][-_MOST_THREADED:]
    rows = {16 + _ROW_HEIGHT * n: row for n, row in enumerate(_rows(points, threaded))}
    signs = {point: y for y, row in rows.items() if not row.has_bars for point in row.points}
    bars = {y + _BAR_HEIGHT // 2: row.points for y, row in rows.items() if row.has_bars}
    bottom, captions = _ROW_HEIGHT * len(rows) + 2, list(_captions(threaded, count))
    height = bottom + _CAPTION_HEIGHT * max((row + 1 for row, _ in captions), default=0)
    parts = [f'<line class="lane" x2="100%" y1="{y}" y2="{y}"/>' for y in bars or rows]
    parts += _bars(bars, count, transcript, listed)
    parts += [
        _threads(flag, count, shift, signs, bottom) for flag, shift in zip(threaded, cycle(_SHIFTS))
    ]
    parts += [  # flags come last, to lie on top
        _sign(point, count, signs[point], transcript, point in listed)
        for point in sorted(signs, key=lambda point: (point.is_flag, point.index))
    ]
    parts += [_caption(flag, row, count, bottom) for row, flag in captions]
    labels = "".join(f"<span>{row.label}</span>" for row in rows.values())
    first, last = (account.position(points[end].at.line, transcript) for end in (0, -1))
    return (
        f'<div class="chart{" counted" * bool(bars)}"><div class="lanes">{labels}</div>'
        f'<svg height="{height}" role="group" aria-label="Timeline at a glance">{"".join(parts)}'
        f'</svg><div class="axis"><span>{first}</span><span>{last}</span></div></div>'
    )


def _rows(points: list[Point], threaded: list[Point]) -> Iterator[_Row]:
    """Beneath a row of bars come the signs of those of its points that a thread joins."""
    if len(points) <= _MOST_SIGNS:
        for lane in get_args(Lane):
            if own := [point for point in points if point.lane == lane]:
                yield _Row(lane, own)
        return
    ends = {end for flag in threaded for end in (*flag.evidence, flag)}
    names = ("Edits", *_RUN_ROWS.values(), _OTHER_ERRORS, *get_args(Lane), "Gaps")
    counted: dict[str, list[Point]] = {name: [] for name in names}
    for point in points:
        counted[_row_name(point)].append(point)
    for name, own in counted.items():
        if own and name != "Commands":  # those that are only evidence
            yield _Row(f"{name} <b>{len(own):,}</b>", own, has_bars=True)
        if joined := [point for point in own if point in ends]:
            yield _Row(f"<i>{'flagged' if joined[0].is_flag else 'evidence'}</i>", joined)


def _row_name(point: Point) -> str:
    """A call that is no run is marked only if it went wrong, so it is counted apart from runs."""
    if point.lane != "Commands":
        return "Gaps" if point.label == "gap" else point.lane
    if point.label.startswith("call "):
        return _OTHER_ERRORS
    return _RUN_ROWS.get(point.sign, point.lane)


def _bars(
    rows: dict[int, list[Point]], count: int, transcript: Transcript, listed: set[Point]
) -> Iterator[str]:
    """Bars as tall as their counts, on each row's base line. The rows of a lane share a scale."""
    span = ceil(count / _MOST_COLUMNS)
    columns: defaultdict[tuple[int, int], list[Point]] = defaultdict(list)
    for base, points in rows.items():
        for point in points:
            columns[base, point.index // span * span].append(point)
    most: Counter[Lane] = Counter()
    for column in columns.values():
        most[column[0].lane] = max(most[column[0].lane], len(column), 3)
    for (base, start), column in columns.items():
        top, width = float(base), min(span, count - start) / count
        column.sort(key=lambda point: point.sign.weight)
        for sign, group in groupby(column, lambda point: point.sign):
            alike = list(group)
            height = max(_BAR_HEIGHT * len(alike) / most[alike[0].lane], 1)  # one must still show
            top -= height
            where = account.position(alike[0].at.line, transcript)
            drawing = (
                f"<title>{len(alike):,} × {sign.meaning}, from {where}</title>"
                f'<rect class="bar" x="{start / count + width * 0.1:.2%}" '
                f'width="{width * 0.8:.2%}" y="{top:.2f}" height="{height:.2f}"/>'
            )
            yield _linked(drawing, alike[0], alike[0] in listed)


def _share(point: Point, count: int) -> float:
    return (point.index + 0.5) / count


def _x(point: Point, count: int) -> str:
    return f"{_share(point, count):.1%}"


def _sign(point: Point, count: int, y: int, transcript: Transcript, is_listed: bool) -> str:
    where = account.position(point.at.line, transcript)
    title = f"<title>{where}, {point.caption}: {escaped(point.text, 80)}</title>"
    drawing = title + point.sign.at(_x(point, count), str(y))
    if point.is_flag or point.is_note:
        return f'<a class="{point.sign.tone}" href="#{point.anchor}-why">{drawing}</a>'
    return _linked(drawing, point, is_listed)


def _linked(drawing: str, point: Point, is_listed: bool) -> str:
    if is_listed:  # the keyboard reaches it in the list
        return f'<a class="{point.sign.tone}" href="#{point.anchor}" tabindex="-1">{drawing}</a>'
    return f'<g class="{point.sign.tone}">{drawing}</g>'


def _threads(flag: Point, count: int, shift: int, ys: dict[Point, int], bottom: int) -> str:
    x, y = _x(flag, count), ys[flag]
    pieces: dict[str, None] = {}  # where threads share a piece, it is drawn once
    for end in flag.evidence:
        # It runs between the lanes, since a sign that it crossed would seem to be evidence.
        start, top = _x(end, count), ys[end]
        between = top + _ROW_HEIGHT // 2 * (1 if top <= y else -1) + shift
        for (x1, y1), (x2, y2) in pairwise([(start, top), (start, between), (x, between), (x, y)]):
            pieces[f'<line x1="{x1}" y1="{y1}" x2="{x2}" y2="{y2}"/>'] = None
    lines = "".join(pieces)
    beam = f'<line class="beam" x1="{x}" x2="{x}" y2="{bottom}"/>'
    return f'<g class="threads {flag.sign.tone}">{beam}{lines}</g>'


def _captions(flags: list[Point], count: int) -> Iterator[tuple[int, Point]]:
    """Each flag that has room for a caption, with its row."""
    taken = [-1.0] * _CAPTION_ROWS
    for flag in flags:
        _, start, end = _extent(flag, count)
        row = next((n for n, last in enumerate(taken) if start > last), None)
        if row is not None:
            taken[row] = end + _LETTER_WIDTH
            yield row, flag


def _extent(flag: Point, count: int) -> tuple[str, float, float]:
    """The anchor that keeps a caption within the chart, and where the caption starts and ends."""
    share, width = _share(flag, count), len(flag.label) * _LETTER_WIDTH
    starts = {"middle": share - width / 2, "start": share, "end": share - width}
    side = min(starts, key=lambda side: max(-starts[side], starts[side] + width - 1, 0))
    return side, starts[side], starts[side] + width


def _caption(flag: Point, row: int, count: int, bottom: int) -> str:
    y = bottom + 12 + _CAPTION_HEIGHT * row
    return (
        f'<text class="{flag.sign.tone}" x="{_x(flag, count)}" y="{y}" '
        f'text-anchor="{_extent(flag, count)[0]}">{flag.label}</text>'
    )
