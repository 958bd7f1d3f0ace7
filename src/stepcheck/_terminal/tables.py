"""Lines up the columns of a table, in plain text."""

from collections.abc import Sequence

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
    return len(without_escapes(cell))
