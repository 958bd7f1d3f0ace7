"""A transcript at a glance: four lanes, with a thread from each flag to its evidence."""

from collections.abc import Iterator
from itertools import cycle, pairwise
from typing import get_args

from stepcheck.audit.findings import Transcript
from stepcheck.audit.reports import account
from stepcheck.audit.reports.html.moments import Lane, Moment
from stepcheck.audit.reports.html.page import escaped
from stepcheck.audit.reports.html.signs import Sign

_LANE_HEIGHT = 30
_LANES = {lane: 16 + _LANE_HEIGHT * number for number, lane in enumerate(get_args(Lane))}
_LANES_HEIGHT = _LANE_HEIGHT * len(_LANES) + 2
_COLUMNS = 60
_MOST_THREADED = 40
_SHIFTS = (0, -4, 4)  # keep the threads of neighbouring flags apart
_CAPTION_ROWS, _CAPTION_HEIGHT = 3, 16
_CAPTION_WIDTH = 0.4  # of the chart, on a phone


def chart(moments: list[Moment], transcript: Transcript, listed: set[Moment]) -> str:
    """Moments are spaced evenly, in order. Only those in `listed` can be linked to."""
    count = len(moments)
    threaded = [moment for moment in moments if moment.is_flag][-_MOST_THREADED:]
    captions = list(_captions(threaded, count))
    height = _LANES_HEIGHT + _CAPTION_HEIGHT * max((row + 1 for row, _ in captions), default=0)
    parts = [f'<line class="lane" x2="100%" y1="{y}" y2="{y}"/>' for y in _LANES.values()]
    parts += [_threads(flag, count, shift) for flag, shift in zip(threaded, cycle(_SHIFTS))]
    parts += [
        _sign(moment, count, transcript, moment in listed) for moment in _drawn(moments, threaded)
    ]
    parts += [_caption(flag, row, count) for row, flag in captions]
    names = "".join(f"<span>{lane}</span>" for lane in _LANES)
    first, last = (account.position(moments[end].at.line, transcript) for end in (0, -1))
    return (
        f'<div class="chart"><div class="lanes" aria-hidden="true">{names}</div>'
        f'<svg height="{height}" role="group" aria-label="Timeline at a glance">{"".join(parts)}'
        f'</svg><div class="axis"><span>{first}</span><span>{last}</span></div></div>'
    )


def _drawn(moments: list[Moment], threaded: list[Moment]) -> list[Moment]:
    """Of those that share a spot, the weightiest. Flags come last, to lie on top, in order."""
    spots: dict[tuple[Lane, int], Moment] = {}
    for moment in moments:
        if moment.sign is not Sign.CITED:
            spot = moment.lane, moment.index * _COLUMNS // len(moments)
            if spot not in spots or moment.sign.weight >= spots[spot].sign.weight:
                spots[spot] = moment
    ends = [end for flag in threaded for end in (*flag.evidence, flag)]
    drawn = dict.fromkeys([*spots.values(), *ends])
    return sorted(drawn, key=lambda moment: (moment.is_flag, moment.index))


def _share(moment: Moment, count: int) -> float:
    return (moment.index + 0.5) / count


def _x(moment: Moment, count: int) -> str:
    return f"{_share(moment, count):.1%}"


def _sign(moment: Moment, count: int, transcript: Transcript, is_listed: bool) -> str:
    where = account.position(moment.at.line, transcript)
    title = f"<title>{where}, {moment.caption}: {escaped(moment.text, 80)}</title>"
    drawing = title + moment.sign.at(_x(moment, count), str(_LANES[moment.lane]))
    if moment.is_flag:
        return f'<a class="{moment.sign.tone}" href="#{moment.anchor}-why">{drawing}</a>'
    if is_listed:  # the keyboard reaches it in the list
        return f'<a class="{moment.sign.tone}" href="#{moment.anchor}" tabindex="-1">{drawing}</a>'
    return f'<g class="{moment.sign.tone}">{drawing}</g>'


def _threads(flag: Moment, count: int, shift: int) -> str:
    x, y = _x(flag, count), _LANES[flag.lane]
    pieces: dict[str, None] = {}  # where threads share a piece, it is drawn once
    for end in flag.evidence:
        # It runs between the lanes, since a sign that it crossed would seem to be evidence.
        start, top = _x(end, count), _LANES[end.lane]
        between = top + _LANE_HEIGHT // 2 * (1 if top <= y else -1) + shift
        for (x1, y1), (x2, y2) in pairwise([(start, top), (start, between), (x, between), (x, y)]):
            pieces[f'<line x1="{x1}" y1="{y1}" x2="{x2}" y2="{y2}"/>'] = None
    lines = "".join(pieces)
    beam = f'<line class="beam" x1="{x}" x2="{x}" y2="{_LANES_HEIGHT}"/>'
    return f'<g class="threads {flag.sign.tone}">{beam}{lines}</g>'


def _captions(flags: list[Moment], count: int) -> Iterator[tuple[int, Moment]]:
    """Each flag that has room for a caption, with its row."""
    taken = [-1.0] * _CAPTION_ROWS
    for flag in flags:
        share = _share(flag, count)
        row = next((n for n, last in enumerate(taken) if share - last > _CAPTION_WIDTH), None)
        if row is not None:
            taken[row] = share
            yield row, flag


def _caption(flag: Moment, row: int, count: int) -> str:
    share = _share(flag, count)
    side = "end" if share > 0.85 else "start" if share < 0.15 else "middle"
    shift = {"end": 10, "start": -10, "middle": 0}[side]
    y = _LANES_HEIGHT + 12 + _CAPTION_HEIGHT * row
    return (
        f'<text class="{flag.sign.tone}" x="{_x(flag, count)}" y="{y}" dx="{shift}" '
        f'text-anchor="{side}">{flag.label}</text>'
    )
