"""The parser's errors, told by their likely cause."""

from yaml import MarkedYAMLError

from stepcheck.flows.diagnostics import Diagnostic
from stepcheck.flows.source_file import Source

_QUOTE = "put the whole value in quotes, or on the lines below a `|`"
_INDENT = "indent it like the keys or items that it belongs with; a key ends with `: `"
_QUOTE_EXPRESSION = 'put the whole value in quotes, as in `"${{ params.name }}"`'


def explain(error: MarkedYAMLError, source: Source, *, in_brackets: bool) -> Diagnostic:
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
