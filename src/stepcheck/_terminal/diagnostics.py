"""Lays out every error, warning and finding, in the manner of a compiler:

    error[unknown-step]: there is no step `biuld`       the label and the headline
     --> flow.yaml:7:11                                 a place
      |
    7 |     when: biuld                                 its rows
      |           ^^^^^
      = help: did you mean `build`?                     a remark

Callers escape users' text first, with `one_line` or `excerpt`.
"""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from stepcheck._terminal.escaping import one_line
from stepcheck._terminal.tables import cells

_STYLES = {"error": "1;31", "warning": "1;33", "note": "1;36", "margin": "1;34", "bold": "1"}
_STYLES |= {"good": "1;32", "faint": "2", "unknown": "1;35"}
_WIDEST = 100
_CONTEXT = 30  # characters kept before the span of a line that is too long
_TAB = "    "


class Painter:
    """Colours a text in a named style, or leaves it plain."""

    def __init__(self, colour: bool) -> None:
        self._colour = colour

    def __call__(self, style: str, text: str) -> str:
        return f"\x1b[{_STYLES[style]}m{text}\x1b[0m" if self._colour else text


class Place(NamedTuple):
    name: str
    rows: Sequence[tuple[int | None, str]] = ()
    """The lines to quote, each with its number if it has one."""


def diagnostic(
    paint: Painter,
    style: str,
    label: str,
    headline: str,
    places: Iterable[Place] = (),
    remarks: Iterable[tuple[str, str]] = (),
    margin: str = " ",
) -> Iterator[str]:
    """The lines of one message. `margin` is as wide as its line numbers."""
    yield paint(style, label) + paint("bold", f": {headline}")
    yield from quoted(places, paint, margin)
    for name, text in remarks:
        yield from remarked(name, text, paint, margin)


def quoted(places: Iterable[Place], paint: Painter, margin: str) -> Iterator[str]:
    for index, place in enumerate(places):
        # Not rustc's `:::`, since a CI runner obeys a line that opens with `::`.
        yield f"{margin}{paint('margin', '...' if index else '-->')} {place.name}"
        for number, text in place.rows:
            bar = paint("margin", f"{'' if number is None else number:>{len(margin)}} |")
            yield f"{bar} {text}" if text else bar


def remarked(label: str, text: str, paint: Painter, margin: str = " ") -> Iterator[str]:
    """A note or a help. Later lines follow a bar, so that no text can pass for one of ours."""
    first, *rest = (f"{label}: {text}" if label else text).split("\n")
    yield f"{margin} {paint('margin', '=')} {first}".rstrip()
    for line in rest:
        yield f"{margin} {paint('margin', '|')}   {line}".rstrip()


def problem(level: str, message: str, help: str, *, colour: bool) -> str:
    """An error or a warning that quotes nothing. It escapes its own text."""
    remarks = [("help", one_line(help))] if help else []
    lines = diagnostic(Painter(colour), level, level, one_line(message), remarks=remarks)
    return "".join(f"{line}\n" for line in lines)


class Excerpt(NamedTuple):
    text: str
    indent: int
    width: int
    """This and `indent` count a terminal's cells."""


def excerpt(line: str, start: int, end: int) -> Excerpt:
    """A source line made safe to show, and where to mark its offsets `start` to `end`."""
    start = min(start, len(line))
    first = max(0, min(start - _CONTEXT, len(line) - _WIDEST))
    last = min(len(line), first + _WIDEST)
    opening, closing = "…" * (first > 0), "…" * (last < len(line))

    def cells_to(offset: int) -> int:
        return cells(opening + _shown(line[first : min(offset, last)]))

    indent = cells_to(start)
    text = opening + _shown(line[first:last]) + closing
    return Excerpt(text.rstrip(" "), indent, max(1, cells_to(end) - indent))


def _shown(text: str) -> str:
    return one_line(text.replace("\t", _TAB))
