"""Draws pieces of the record: words with the claim marked, diffs, and the end of an output."""

from collections.abc import Iterable

from stepcheck.audit.excerpts import located
from stepcheck.audit.findings import Excerpt, Line
from stepcheck.audit.reports.html.page import escaped

_TAGS = {"added": "ins", "removed": "del"}
_CAPTIONS = {
    "message": "",
    "plan": "The plan",
    "diff": "",
    "script": "The script that changed ",
    "output": "End of the output",
}
_LONGEST, _COMMAND_END = 2_000, 120


def diff_view(lines: Iterable[Line], path: str = "") -> str:
    """Lines, as `excerpts.diff` gives them, under their file's name. The caller bounds them."""
    return _figure("diff", escaped(path), lines, "")


def excerpt_view(excerpt: Excerpt, quote: str = "") -> str:
    """`quote` is what the page already cites of it, and is marked within a message."""
    if excerpt.kind == "diff":
        return diff_view(excerpt.lines, excerpt.path)
    caption = _CAPTIONS[excerpt.kind] + escaped(excerpt.path)
    if excerpt.kind != "output":
        return _figure(excerpt.kind, caption, excerpt.lines, quote)
    command = " ".join(excerpt.command.split())
    if len(command) > 2 * _COMMAND_END:  # a flag such as `--no-verify` may come last
        command = f"{command[:_COMMAND_END]} … {command[-_COMMAND_END:]}"
    if not quote.startswith(command):
        caption += f" of <code>{escaped(command)}</code>"
    return _figure(excerpt.kind, caption, excerpt.lines, "")


def _figure(kind: str, caption: str, lines: Iterable[Line], quote: str) -> str:
    rows = "".join(_line(line, quote) for line in lines)
    caption = caption and f"<figcaption>{caption}</figcaption>"
    return f'<figure class="excerpt of-{kind}">{caption}{rows}</figure>'


def _line(line: Line, quote: str) -> str:
    text = line.text.replace("\t", "    ")
    if line.role == "cited":
        start, end = located(quote, text) or (0, len(text))
        before, cited, after = (
            escaped(part, _LONGEST) for part in (text[:start], text[start:end], text[end:])
        )
        return f"<div>{before}<mark>{cited}</mark>{after}</div>"
    tag, style = _TAGS.get(line.role, "div"), ' class="left-out"' * (line.role == "cut")
    return f"<{tag}{style}>{escaped(text, _LONGEST)}</{tag}>"
