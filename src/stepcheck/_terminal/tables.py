"""Lines up the columns of a table, in plain text."""

from collections.abc import Sequence
from functools import lru_cache
from unicodedata import category, east_asian_width

from stepcheck._util.patterns import without_escapes


def aligned(rows: Sequence[Sequence[str]], *, has_numbers: bool = False) -> list[str]:
    """The lines of a table.

    An empty row is a blank line. Numbers, which follow the first column, go to the right.
    """
    widths = [max(map(_width, column)) for column in zip(*filter(None, rows), strict=True)]

    def padded(index: int, cell: str) -> str:
        gap = " " * (widths[index] - _width(cell))
        return gap + cell if has_numbers and index else cell + gap

    return ["  ".join(padded(*one) for one in enumerate(row)).rstrip() for row in rows]


def _width(cell: str) -> int:
    return cells(without_escapes(cell))


def fitted(text: str, width: int) -> str:
    """Cut to so many of a terminal's cells."""
    if cells(text) <= width:
        return text
    end = used = 0
    while (used := used + _cells_of(text[end])) < width:
        end += 1
    return text[:end].rstrip() + "…"


def cells(text: str) -> int:
    """How wide a terminal shows it."""
    return len(text) if text.isascii() else sum(map(_cells_of, text))


@lru_cache(4_096)
def _cells_of(character: str) -> int:
    if category(character) in ("Mn", "Me", "Cf"):
        return 0
    return 2 if east_asian_width(character) in "WF" else 1
