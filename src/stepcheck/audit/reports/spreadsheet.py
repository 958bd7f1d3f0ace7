"""Writes CSV in which outside text stays text."""

import csv
import io
from collections.abc import Iterable, Mapping, Sequence

from stepcheck._terminal.escaping import one_line
from stepcheck._util.patterns import lazy

_LONGEST_CELL = 32_000  # a spreadsheet holds 32,767 characters
# Where a cell may begin: some locales split a line at `;`. A CI runner obeys a leading `::`.
_FORMULA = lazy(r"(?:^|(?<=;))(?=[\s\"]*(?:[-=+@＝＋－＠]|::))")


def table(columns: Sequence[str], records: Iterable[Mapping[str, object]]) -> str:
    out = io.StringIO()
    writer = csv.writer(out, lineterminator="\n")
    writer.writerow(columns)
    writer.writerows([_cell(record[column]) for column in columns] for record in records)
    return out.getvalue()


def _cell(value: object) -> object:
    """A spreadsheet takes a cell for text if it opens with an apostrophe."""
    return _FORMULA.sub("'", one_line(value, _LONGEST_CELL)) if isinstance(value, str) else value
