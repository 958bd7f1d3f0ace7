"""The tree. An alias is the very node that its anchor names."""

from __future__ import annotations

from bisect import bisect_left
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from stepcheck.flows.compiler.document.scalars import Plain, typed, visible_characters
from stepcheck.flows.diagnostics import Span
from stepcheck.flows.source_file import Source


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
        return offsets, visible_characters(self.source.text, self.start, self.end, self.style)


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
