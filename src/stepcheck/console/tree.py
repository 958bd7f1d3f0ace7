"""A run's steps as the rows of a tree, few enough for a page however many rounds it has."""

from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

from stepcheck.flows.machine import keys
from stepcheck.flows.machine.instances import Instance
from stepcheck.flows.runner.summary import Snapshot
from stepcheck.flows.views import steps
from stepcheck.flows.views.details import UNEVENTFUL

_MOST_ROWS = 200
_ENDS = 3
_DEEPEST = 5


class Row(NamedTuple):
    depth: int
    number: int
    name: str
    kind: str
    word: str
    outcome: str


class Gap(NamedTuple):
    start: int
    """The position of the first step that is left out, from 1."""
    size: int


def rows(snapshot: Snapshot, start: int | None, *, is_live: bool) -> list[Row | Gap]:
    """With `start`, every step from that one on. Otherwise long, even stretches are folded."""
    ordered = snapshot.in_order()
    words = [steps.standing(it, snapshot.state, is_live=is_live) for it in ordered]
    kept = list(range(start - 1, len(ordered)) if start else _unfolded(ordered, words))
    if len(kept) > _MOST_ROWS:  # the end is where a run is at work, or has stopped
        ending = [] if start else kept[-_MOST_ROWS // 4 :]
        kept = kept[: _MOST_ROWS - len(ending)] + ending
    found: list[Row | Gap] = []
    expected = start - 1 if start else 0
    for position in (*kept, len(ordered)):
        if position > expected:
            found.append(Gap(expected + 1, position - expected))
        if position < len(ordered):
            found.append(_row(ordered[position], words[position]))
        expected = position + 1
    return found


def _unfolded(ordered: list[Instance], words: list[str]) -> Iterator[int]:
    def likeness(position: int) -> str | None:
        if "[" not in ordered[position].key:
            return None
        return "uneventful" if words[position] in UNEVENTFUL else words[position]

    for alike, group in groupby(range(len(ordered)), likeness):
        stretch = list(group)
        is_long = alike and len(stretch) > 4 * _ENDS
        yield from stretch[:_ENDS] + stretch[-_ENDS:] if is_long else stretch


def _row(it: Instance, word: str) -> Row:
    depth, key = 0, it.key
    while key := keys.parent_of(key):
        depth += 1
    name = it.key[len(keys.parent_of(it.key)) :].removeprefix("/")
    return Row(min(depth, _DEEPEST), it.order, name, it.kind, word, steps.outcome(it))
