"""Points out what web pages and word processors put in the place of plain characters."""

import unicodedata

from msgspec.structs import replace

from stepcheck._util.patterns import lazy
from stepcheck.flows.diagnostics import Diagnostic

_UNSEEN = "\xa0\u2000-\u200b\u202f\u2060\u3000\ufeff"
_IN_ANY = lazy(f"[{_UNSEEN}]")
# Prose has dashes and curly quotes too, but not where a line or a value starts.
_IN_SYNTAX = lazy(f"[{_UNSEEN}]|(?:^ *+|: )[\u2010-\u2015\u2018\u201c\u2022\u2212]")
_REACH = 200  # characters of a line, which may be the whole file


def with_lookalike(diagnostic: Diagnostic, lines: list[str]) -> Diagnostic:
    """With a note, if such a character may be the error's cause."""
    if diagnostic.severity != "error":
        return diagnostic
    span, is_syntax = diagnostic.span, diagnostic.code in ("yaml-syntax", "ir-syntax")
    if is_syntax:  # the parser often notices a line later
        start = max(span.column - _REACH, 0)
        places = [(span.line, start, span.column + _REACH), (span.line - 1, 0, _REACH)]
    else:
        end = span.end_column - 1 if span.end_line == span.line else 0
        places = [(span.line, span.column - 1, min(end, span.column + _REACH))]
    for number, start, end in places:
        line = "".join(lines[number - 1 : number])
        if found := (_IN_SYNTAX if is_syntax else _IN_ANY).search(line[start:end]):
            odd = found[0][-1]
            name = f"U+{ord(odd):04X} ({unicodedata.name(odd).lower()})"
            note = f"line {number} has {name} at column {start + found.end()}; type it afresh"
            return replace(diagnostic, notes=(*diagnostic.notes, note))
    return diagnostic
