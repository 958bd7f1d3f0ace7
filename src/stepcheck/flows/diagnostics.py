"""A flow's source text, places in it, and what the compiler has to say about them."""

from bisect import bisect_right
from collections.abc import Callable
from itertools import accumulate
from typing import Literal

from msgspec import Struct

from stepcheck._util.patterns import lazy
from stepcheck._util.text import encoding_of, text_of


class Span(Struct, frozen=True, order=True):
    """A range in a source file.

    Lines and columns count from 1, in characters. The end is just past the last one.
    """

    file: str
    line: int
    column: int
    end_line: int
    end_column: int


class Diagnostic(Struct, frozen=True):
    """An error or a warning about a place in a source file."""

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
    """What `stepcheck explain` says of a diagnostic. `compiler/codes.py` lists them all."""

    name: str
    title: str
    story: str


MAX_BYTES = 1 << 20
_WIDEST = 8  # bytes for a CRLF in UTF-32
# The parser takes U+0085, U+2028 and U+2029 for line breaks, which YAML 1.2 and editors do not.
_UNPRINTABLE = lazy("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\ufffe\uffff]")


class Source:
    """A flow's source file, which turns offsets into lines and columns.

    Its lines end in a line feed alone.
    """

    def __init__(self, file: str, text: str) -> None:
        self.file = file
        self.text = text.replace("\r\n", "\n").replace("\r", "\n")
        self._starts = [0, *accumulate(len(line) + 1 for line in self.text.split("\n"))]

    def span(self, start: int, end: int) -> Span:
        return Span(self.file, *self._place(start), *self._place(end))

    def line_around(self, offset: int) -> tuple[int, int]:
        line, _ = self._place(offset)
        return self._starts[line - 1], self._starts[line] - 1

    def _place(self, offset: int) -> tuple[int, int]:
        offset = min(offset, len(self.text))
        line = bisect_right(self._starts, offset)
        return line, offset - self._starts[line - 1] + 1


def decode(file: str, data: bytes) -> tuple[Source, Diagnostic | None]:
    """The text, and why it cannot be parsed, if it cannot."""
    encoding = encoding_of(data)
    kept = data[: (MAX_BYTES + 2) * _WIDEST]
    source = Source(file, text_of(kept))
    # Measured as UTF-8, so that the way a flow is saved never decides whether it compiles.
    plain = source.text.encode()
    if len(plain) > MAX_BYTES or len(kept) < len(data):
        at = len(plain[:MAX_BYTES].decode(errors="ignore"))
        return source, Diagnostic(
            "yaml-too-large",
            "the file is larger than 1 MiB",
            source.span(at, at + 1),
            "split it into flows that `call` each other, and keep long scripts in files",
        )
    try:
        data.decode(encoding)
    except UnicodeDecodeError as error:
        at = len(Source(file, text_of(data[: error.start])).text)
        message = f"the file is not valid {encoding.upper()}"
        return source, Diagnostic(
            "yaml-encoding", message, source.span(at, at + 1), "save it as UTF-8"
        )
    if found := _UNPRINTABLE.search(source.text):
        point = f"{ord(found[0]):04X}"
        return source, Diagnostic(
            "yaml-control-character",
            f"the file holds the invisible character U+{point}",
            source.span(*found.span()),
            f"delete it, or write it as `\\u{point}` inside double quotes",
        )
    return source, None
