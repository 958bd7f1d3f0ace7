"""The tree of YAML nodes, with scalars typed by YAML 1.2's core schema.

An alias is the very node that its anchor names.
"""

from __future__ import annotations

import math
from bisect import bisect_left
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from stepcheck._util.patterns import lazy
from stepcheck.flows.diagnostics import Source, Span


@dataclass(frozen=True, eq=False)
class Scalar:
    text: str
    """As written, but for its quotes, escapes and folded lines."""
    style: str
    """Its quote, `|` or `>`; empty if it is plain."""
    span: Span
    source: Source
    start: int
    end: int

    @property
    def value(self) -> Plain:
        """What YAML 1.2 takes it for."""
        return self.text if self.style else typed(self.text)

    def span_of(self, start: int, end: int) -> Span:
        """Where `text[start:end]` stands in the file."""
        if self._shift is not None:
            return self.source.span(self._shift + start, self._shift + end)
        offsets, places = self._visible
        if not places:
            return self.span
        first = min(bisect_left(offsets, start), len(places) - 1)
        last = max(bisect_left(offsets, end) - 1, first)
        return self.source.span(places[first][0], places[last][1])

    @cached_property
    def _shift(self) -> int | None:
        """Where the text starts, if it stands in the file unchanged."""
        quote = len(self.style)
        inside = self.source.text[self.start + quote : self.end - quote]
        return self.start + quote if inside == self.text and self.style not in ("|", ">") else None

    @cached_property
    def _visible(self) -> tuple[list[int], list[tuple[int, int]]]:
        # Folding and indentation change only white space, so all the rest pairs off in order.
        offsets = [at for at, character in enumerate(self.text) if character not in " \t\n"]
        return offsets, _visible_characters(self.source.text, self.start, self.end, self.style)


@dataclass(frozen=True, eq=False)
class Sequence:
    items: tuple[Node, ...]
    span: Span


class Entry(NamedTuple):
    key: Scalar
    value: Node


@dataclass(frozen=True, eq=False)
class Mapping:
    entries: dict[str, Entry]
    span: Span
    damaged: bool = False
    """An entry was refused, so a key that seems to be missing may not be."""


@dataclass(frozen=True, eq=False)
class Refused:
    """Stands for a value that already has an error."""

    span: Span


Node = Scalar | Sequence | Mapping | Refused


Plain = str | int | float | bool | None

_WORDS: dict[str, Plain] = {
    **dict.fromkeys(("", "~", "null", "Null", "NULL")),
    **dict.fromkeys(("true", "True", "TRUE"), True),
    **dict.fromkeys(("false", "False", "FALSE"), False),
    **dict.fromkeys((".nan", ".NaN", ".NAN"), math.nan),
    **{sign + word: math.inf for sign in ("", "+") for word in (".inf", ".Inf", ".INF")},
    **dict.fromkeys(("-.inf", "-.Inf", "-.INF"), -math.inf),
}
_NUMBER = lazy(
    r"(?P<whole>[-+]?[0-9]+)|(?P<based>0o[0-7]+|0x[0-9a-fA-F]+)"
    r"|[-+]?(?:\.[0-9]+|[0-9]+(?:\.[0-9]*)?)(?:[eE][-+]?[0-9]+)?"
)
_INTEGERS = range(-(2**63), 2**64)
"""Those that the IR holds exactly."""
_LONGEST = 250  # digits that are sure to fit a double

_VISIBLE = lazy(r"([^ \t\n])")
_IN_QUOTES = {
    "'": lazy(r"(''|[^ \t\n])"),
    '"': lazy(
        r"\\(?:[nt \t\n]|(?:x|u00|U000000)(?:09|0[aA]|20))"
        r"|(\\(?:x..|u.{4}|U.{8}|.)|[^ \t\n])"
    ),
}


def typed(text: str) -> Plain:
    if text in _WORDS:
        return _WORDS[text]
    number = _NUMBER.fullmatch(text) if text[0] in "+-.0123456789" else None
    if number is None:
        return text
    if number.lastgroup is None:
        return float(text)
    if len(text) > _LONGEST:
        return math.inf if number["based"] else float(text)
    whole = int(text, 0 if number["based"] else 10)
    return whole if whole in _INTEGERS else float(whole)


def _visible_characters(text: str, start: int, end: int, style: str) -> list[tuple[int, int]]:
    """The offsets of what gave each character, but for white space, of the scalar there."""
    if style in _IN_QUOTES:
        start, end = start + 1, end - 1
    elif style:
        start = text.find("\n", start, end) + 1 or end
    units = _IN_QUOTES.get(style, _VISIBLE).finditer(text, start, end)
    return [unit.span() for unit in units if unit[1]]
