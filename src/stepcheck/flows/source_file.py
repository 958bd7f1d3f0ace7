"""A file's text, however it was saved, and places in it."""

from bisect import bisect_right
from itertools import accumulate

from stepcheck._util.patterns import lazy
from stepcheck._util.text import encoding_of
from stepcheck.flows.diagnostics import Diagnostic, Span

MAX_BYTES = 1 << 20
_WIDEST = 8  # bytes for a CRLF in UTF-32
# The parser takes U+0085, U+2028 and U+2029 for line breaks, which YAML 1.2 and editors do not.
_UNPRINTABLE = lazy("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\ufffe\uffff]")


class Source:
    """Text without a byte order mark, whose lines end in a line feed alone."""

    def __init__(self, file: str, text: str) -> None:
        self.file = file
        self.text = text.lstrip("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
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
    source = Source(file, kept.decode(encoding, "replace"))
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
        at = len(Source(file, data[: error.start].decode(encoding, "replace")).text)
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
