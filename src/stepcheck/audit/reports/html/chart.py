"""A transcript at a glance: a few lanes, with a thread from each flag to its evidence."""

from collections.abc import Iterator
from itertools import cycle, pairwise
from typing import get_args

from stepcheck.audit.findings import Transcript
from stepcheck.audit.reports import account
from stepcheck.audit.reports.html.page import escaped
from stepcheck.audit.reports.html.points import Lane, Point, Sign

_LANE_HEIGHT = 30
_COLUMNS = 60
_MOST_THREADED = 40
_SHIFTS = (0, -4, 4)  # keep the threads of neighbouring flags apart
_CAPTION_ROWS, _CAPTION_HEIGHT = 3, 16
_CAPTION_WIDTH = 0.4  # of the chart, on a phone


def chart(points: list[Point], transcript: Transcript, listed: set[Point]) -> str:
    """Points are spaced evenly, in order. Only those in `listed` can be linked to."""
    count = len(points)
    used = {point.lane for point in points}
    names = (lane for lane in get_args(Lane) if lane in used)
    lanes = {lane: 16 + _LANE_HEIGHT * number for number, lane in enumerate(names)}
    threaded = [point for point in points if point.is_flag][-_MOST_THREADED:]
    captions = list(_captions(threaded, count))
    height = _bottom(lanes) + _CAPTION_HEIGHT * max((row + 1 for row, _ in captions), default=0)
    parts = [f'<line class="lane" x2="100%" y1="{y}" y2="{y}"/>' for y in lanes.values()]
    parts += [_threads(flag, count, shift, lanes) for flag, shift in zip(threaded, cycle(_SHIFTS))]
    parts += [
        _sign(point, count, lanes[point.lane], transcript, point in listed)
        for point in _drawn(points, threaded)
    ]
    parts += [_caption(flag, row, count, _bottom(lanes)) for row, flag in captions]
    labels = "".join(f"<span>{lane}</span>" for lane in lanes)
    first, last = (account.position(points[end].at.line, transcript) for end in (0, -1))
    return (
        f'<div class="chart"><div class="lanes" aria-hidden="true">{labels}</div>'
        f'<svg height="{height}" role="group" aria-label="Timeline at a glance">{"".join(parts)}'
        f'</svg><div class="axis"><span>{first}</span><span>{last}</span></div></div>'
    )


def _bottom(lanes: dict[Lane, int]) -> int:
    return _LANE_HEIGHT * len(lanes) + 2


def _drawn(points: list[Point], threaded: list[Point]) -> list[Point]:
    """Of those that share a spot, the weightiest. Flags come last, to lie on top, in order."""
    spots: dict[tuple[Lane, int], Point] = {}
    for point in points:
        if point.sign is not Sign.CITED:
            spot = point.lane, point.index * _COLUMNS // len(points)
            if spot not in spots or point.sign.weight >= spots[spot].sign.weight:
                spots[spot] = point
    ends = [end for flag in threaded for end in (*flag.evidence, flag)]
    drawn = dict.fromkeys([*spots.values(), *ends])
    return sorted(drawn, key=lambda point: (point.is_flag, point.index))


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
    if is_listed:  # the keyboard reaches it in the list
        return f'<a class="{point.sign.tone}" href="#{point.anchor}" tabindex="-1">{drawing}</a>'
    return f'<g class="{point.sign.tone}">{drawing}</g>'


def _threads(flag: Point, count: int, shift: int, lanes: dict[Lane, int]) -> str:
    x, y = _x(flag, count), lanes[flag.lane]
    pieces: dict[str, None] = {}  # where threads share a piece, it is drawn once
    for end in flag.evidence:
        # It runs between the lanes, since a sign that it crossed would seem to be evidence.
        start, top = _x(end, count), lanes[end.lane]
        between = top + _LANE_HEIGHT // 2 * (1 if top <= y else -1) + shift
        for (x1, y1), (x2, y2) in pairwise([(start, top), (start, between), (x, between), (x, y)]):
            pieces[f'<line x1="{x1}" y1="{y1}" x2="{x2}" y2="{y2}"/>'] = None
    lines = "".join(pieces)
    beam = f'<line class="beam" x1="{x}" x2="{x}" y2="{_bottom(lanes)}"/>'
    return f'<g class="threads {flag.sign.tone}">{beam}{lines}</g>'


def _captions(flags: list[Point], count: int) -> Iterator[tuple[int, Point]]:
    """Each flag that has room for a caption, with its row."""
    taken = [-1.0] * _CAPTION_ROWS
    for flag in flags:
        share = _share(flag, count)
        row = next((n for n, last in enumerate(taken) if share - last > _CAPTION_WIDTH), None)
        if row is not None:
            taken[row] = share
            yield row, flag


def _caption(flag: Point, row: int, count: int, bottom: int) -> str:
    share = _share(flag, count)
    side = "end" if share > 0.85 else "start" if share < 0.15 else "middle"
    shift = {"end": 10, "start": -10, "middle": 0}[side]
    y = bottom + 12 + _CAPTION_HEIGHT * row
    return (
        f'<text class="{flag.sign.tone}" x="{_x(flag, count)}" y="{y}" dx="{shift}" '
        f'text-anchor="{side}">{flag.label}</text>'
    )
