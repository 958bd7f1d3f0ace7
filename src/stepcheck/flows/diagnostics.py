"""What the compiler has to say, as data."""

from collections.abc import Callable
from typing import Literal

from msgspec import Struct


class Span(Struct, frozen=True, order=True):
    """Lines and columns count from 1, in characters. The end is just past the last one."""

    file: str
    line: int
    column: int
    end_line: int
    end_column: int


class Diagnostic(Struct, frozen=True):
    code: str
    """Stable, in kebab case, and known to `stepcheck explain`."""
    message: str
    """A headline that stands alone, in lower case and with no full stop."""
    span: Span
    help: str
    """The change that mends it."""
    severity: Literal["error", "warning"] = "error"
    notes: tuple[str, ...] = ()
    related: tuple[tuple[Span, str], ...] = ()
    """Other places that bear on it, each with a few words."""


class Fault(Struct, frozen=True):
    """A diagnostic about the IR, placed by a JSON Pointer. `Draft.locate` finds its span."""

    code: str
    message: str
    pointer: str
    help: str
    severity: Literal["error", "warning"] = "error"
    notes: tuple[str, ...] = ()
    related: tuple[tuple[str, str], ...] = ()
    of_key: bool = False
    """The fault is in the name, and not in its value."""

    def placed(self, span: Span, span_of: Callable[[str], Span]) -> Diagnostic:
        """`span_of` places the related pointers."""
        related = tuple((span_of(pointer), words) for pointer, words in self.related)
        return Diagnostic(
            self.code, self.message, span, self.help, self.severity, self.notes, related
        )


class Code(Struct, frozen=True):
    """Each phase lists those that it gives, in its `codes.py`."""

    name: str
    title: str
    story: str
