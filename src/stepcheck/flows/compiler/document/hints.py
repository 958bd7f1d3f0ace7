"""Explains errors by their likely cause: the YAML parser's, and those of lookalike characters."""

import unicodedata

from msgspec.structs import replace
from yaml import MarkedYAMLError

from stepcheck._util.patterns import lazy
from stepcheck.flows.diagnostics import Diagnostic, Source

_QUOTE = "put the whole value in quotes, or on the lines below a `|`"
_INDENT = "indent it like the keys or items that it belongs with; a key ends with `: `"
_QUOTE_EXPRESSION = 'put the whole value in quotes, as in `"${{ params.name }}"`'


def explain(error: MarkedYAMLError, source: Source, *, in_brackets: bool) -> Diagnostic:
    """Turns the YAML parser's error into a diagnostic."""
    text, problem, context = source.text, error.problem or "", error.context or ""
    last = max(len(text.rstrip()) - 1, 0)
    at = min(error.problem_mark.index if error.problem_mark else 0, len(text))
    opened = min(error.context_mark.index if error.context_mark else at, last)
    line_start, line_end = source.line_around(at)

    def syntax(message: str, offset: int, help: str) -> Diagnostic:
        offset = min(offset, last)
        return Diagnostic("yaml-syntax", message, source.span(offset, offset + 1), help)

    def unquoted(message: str, start: int) -> Diagnostic:
        close = text.find("}}", start, line_end)
        span = source.span(start, line_end if close < 0 else close + 2)
        return Diagnostic("unquoted-expression", message, span, _QUOTE_EXPRESSION)

    if text.startswith("\t", at):
        return Diagnostic(
            "yaml-tab",
            "a tab cannot indent YAML",
            source.span(at, at + 1),
            "replace the tabs with spaces",
        )
    if text.startswith("```", line_start):
        return syntax("a Markdown fence is not YAML", line_start, "delete the lines with ```")
    if in_brackets and at and text.startswith("${{", at - 1):
        return unquoted("an expression inside `{ }` or `[ ]` needs quotes", at - 1)
    if problem.startswith("mapping values"):
        expression = text.rfind("${{", line_start, at)
        if expression >= 0 and "}}" not in text[expression:at]:
            return unquoted("an expression that holds `: ` needs quotes", expression)
        if ": " in text[line_start:at]:
            return syntax("a value that holds `: ` needs quotes", at, _QUOTE)
        return syntax("a key cannot start here", at, f"{_INDENT}. If it is text, {_QUOTE}")
    if "escape" in problem or "hexdecimal" in problem:
        return syntax(
            "this is not an escape that YAML knows",
            max(text.rfind("\\", line_start, at + 1), line_start),
            "double the backslash, or use single quotes, in which it is an ordinary character",
        )
    if "quoted scalar" in context:
        return syntax("this quote is never closed", opened, f"end the text with `{text[opened]}`")
    if "simple key" in context:
        return syntax("this line is neither a key nor an item", opened, _INDENT)
    if "flow" in context and text[opened] in "[{":
        close = "]" if text[opened] == "[" else "}"
        help = f"add the `,` or `{close}`; quote any text that holds a comma or a bracket"
        if at <= last and opened >= line_start:
            return syntax(f"expected `,` or `{close}`", at, help)
        return syntax(f"this `{text[opened]}` is not closed", opened, help)
    if "next token" in context or context.endswith(("alias", "anchor", "tag", "block scalar")):
        return syntax(f"YAML gives `{text[opened]}` a meaning of its own here", opened, _QUOTE)
    if "block" in context and at <= last:
        if text[line_start:at].strip():
            return syntax("the value has ended, but its line goes on", at, _QUOTE)
        return syntax("this line is not in line with those above", at, _INDENT)
    if problem.startswith("block sequence entries"):
        return syntax("a list cannot start on the line of its key", at, "move it to the next line")
    return syntax(f"this is not YAML: {problem}", at, "check the quotes and the indentation here")


_UNSEEN = "\xa0\u2000-\u200b\u202f\u2060\u3000\ufeff"
_IN_ANY = lazy(f"[{_UNSEEN}]")
# Prose has dashes and curly quotes too, but not where a line or a value starts.
_IN_SYNTAX = lazy(f"[{_UNSEEN}]|(?:^ *+|: )[\u2010-\u2015\u2018\u201c\u2022\u2212]")
_REACH = 200  # characters of a line, which may be the whole file


def with_lookalike(diagnostic: Diagnostic, lines: list[str]) -> Diagnostic:
    """Adds a note if the cause may be a character from a web page or a word processor."""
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
