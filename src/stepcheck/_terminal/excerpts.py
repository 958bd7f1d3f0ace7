"""One line of a source file, made safe to show, with the place of the marks under it."""

from typing import NamedTuple
from unicodedata import category, east_asian_width

from stepcheck._terminal.escaping import one_line

_WIDEST = 100
_CONTEXT = 30  # characters kept before the span of a line that is too long
_TAB = "    "


class Excerpt(NamedTuple):
    text: str
    indent: int
    width: int
    """This and `indent` count a terminal's cells."""


def excerpt(line: str, start: int, end: int) -> Excerpt:
    """`start` and `end` are offsets in `line`."""
    start = min(start, len(line))
    first = max(0, min(start - _CONTEXT, len(line) - _WIDEST))
    last = min(len(line), first + _WIDEST)
    opening, closing = "…" * (first > 0), "…" * (last < len(line))

    def cells_to(offset: int) -> int:
        return _cells(opening + _shown(line[first : min(offset, last)]))

    indent = cells_to(start)
    text = opening + _shown(line[first:last]) + closing
    return Excerpt(text.rstrip(" "), indent, max(1, cells_to(end) - indent))


def _shown(text: str) -> str:
    return one_line(text.replace("\t", _TAB))


def _cells(text: str) -> int:
    return len(text) if text.isascii() else sum(map(_cells_of, text))


def _cells_of(character: str) -> int:
    if category(character) in ("Mn", "Me", "Cf"):
        return 0
    return 2 if east_asian_width(character) in "WF" else 1
