"""The flow compiler's diagnostics, for a terminal and as data."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from stepcheck._terminal.escaping import one_line, storable
from stepcheck._terminal.excerpts import excerpt
from stepcheck.audit.reports.as_text import Painter
from stepcheck.audit.reports.wording import plural
from stepcheck.flows.diagnostics import Diagnostic, Span


def render(
    diagnostics: Sequence[Diagnostic], sources: Mapping[str, str], *, colour: bool = False
) -> str:
    files = {span.file for diagnostic in diagnostics for span in _spans(diagnostic)}
    lines = {file: sources[file].split("\n") for file in files}
    paint = Painter(colour)
    return "".join("\n".join([*_block(one, lines, paint), "", ""]) for one in diagnostics)


def tally(diagnostics: Sequence[Diagnostic]) -> str:
    """Such as `2 errors, 1 warning`."""
    severities = [diagnostic.severity for diagnostic in diagnostics]
    counts = {word: severities.count(word) for word in ("error", "warning")}
    return ", ".join(plural(n, word) for word, n in counts.items() if n)


def as_data(diagnostic: Diagnostic) -> dict[str, Any]:
    return {
        "code": diagnostic.code,
        "severity": diagnostic.severity,
        "message": storable(diagnostic.message),
        **_place(diagnostic.span),
        "help": storable(diagnostic.help),
        "notes": list(map(storable, diagnostic.notes)),
        "related": [
            {"message": storable(words), **_place(span)} for span, words in diagnostic.related
        ],
    }


def _place(span: Span) -> dict[str, Any]:
    start = {"file": storable(span.file), "line": span.line, "column": span.column}
    return start | {"end_line": span.end_line, "end_column": span.end_column}


def _spans(diagnostic: Diagnostic) -> list[Span]:
    return [diagnostic.span, *(span for span, _ in diagnostic.related)]


def _block(diagnostic: Diagnostic, lines: Mapping[str, list[str]], paint: Painter) -> Iterator[str]:
    width = max(len(str(span.line)) for span in _spans(diagnostic))
    margin, level = " " * width, diagnostic.severity
    bar = paint("margin", f"{margin} |")

    def place(span: Span, arrow: str, mark: str, style: str, words: str) -> Iterator[str]:
        yield f"{margin}{paint('margin', arrow)} {one_line(span.file)}:{span.line}:{span.column}"
        line = "".join(lines[span.file][span.line - 1 : span.line])
        end = span.end_column - 1 if span.end_line == span.line else len(line)
        shown = excerpt(line, span.column - 1, end)
        yield bar
        yield f"{paint('margin', f'{span.line:>{width}} |')} {shown.text}".rstrip(" ")
        yield f"{bar} {' ' * shown.indent}{paint(style, f'{mark * shown.width} {words}'.rstrip())}"

    headline = paint("bold", f": {one_line(diagnostic.message)}")
    yield paint(level, f"{level}[{diagnostic.code}]") + headline
    yield from place(diagnostic.span, "-->", "^", level, "")
    for span, words in diagnostic.related:
        # Not rustc's `:::`, since a CI runner obeys a line that opens with `::`.
        yield from place(span, "...", "-", "margin", one_line(words))
    remarks = [*(("note", note) for note in diagnostic.notes), ("help", diagnostic.help)]
    for label, remark in remarks:
        if remark:
            yield f"{margin} {paint('margin', '=')} {label}: {one_line(remark)}"
