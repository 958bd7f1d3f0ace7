"""The flow compiler's diagnostics, for a terminal and as data."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from stepcheck._terminal.diagnostics import Painter, Place, diagnostic, excerpt
from stepcheck._terminal.escaping import one_line, storable
from stepcheck._util.words import plural
from stepcheck.flows.diagnostics import Diagnostic, Span


def render(
    diagnostics: Sequence[Diagnostic], sources: Mapping[str, str], *, colour: bool = False
) -> str:
    files = {span.file for one in diagnostics for span in _spans(one)}
    lines = {file: sources[file].split("\n") for file in files}
    paint = Painter(colour)
    return "".join("\n".join([*_block(one, lines, paint), "", ""]) for one in diagnostics)


def tally(diagnostics: Sequence[Diagnostic]) -> str:
    """Such as `2 errors, 1 warning`."""
    severities = [one.severity for one in diagnostics]
    counts = {word: severities.count(word) for word in ("error", "warning")}
    return ", ".join(plural(n, word) for word, n in counts.items() if n)


def as_data(one: Diagnostic) -> dict[str, Any]:
    return {
        "code": one.code,
        "severity": one.severity,
        "message": storable(one.message),
        **_place(one.span),
        "help": storable(one.help),
        "notes": list(map(storable, one.notes)),
        "related": [{"message": storable(words), **_place(span)} for span, words in one.related],
    }


def _place(span: Span) -> dict[str, Any]:
    start = {"file": storable(span.file), "line": span.line, "column": span.column}
    return start | {"end_line": span.end_line, "end_column": span.end_column}


def _spans(one: Diagnostic) -> list[Span]:
    return [one.span, *(span for span, _ in one.related)]


def _block(found: Diagnostic, lines: Mapping[str, list[str]], paint: Painter) -> Iterator[str]:
    def place(span: Span, mark: str, style: str, words: str = "") -> Place:
        line = "".join(lines[span.file][span.line - 1 : span.line])
        end = span.end_column - 1 if span.end_line == span.line else len(line)
        shown = excerpt(line, span.column - 1, end)
        marks = " " * shown.indent + paint(style, f"{mark * shown.width} {words}".rstrip())
        rows = [(None, ""), (span.line, shown.text), (None, marks)]
        return Place(f"{one_line(span.file)}:{span.line}:{span.column}", rows)

    level = found.severity
    places = [place(found.span, "^", level)]
    places += (place(span, "-", "margin", one_line(words)) for span, words in found.related)
    said = [*(("note", note) for note in found.notes), ("help", found.help)]
    remarks = [(label, one_line(text)) for label, text in said if text]
    margin = " " * max(len(str(span.line)) for span in _spans(found))
    label, headline = f"{level}[{found.code}]", one_line(found.message)
    return diagnostic(paint, level, label, headline, places, remarks, margin)
