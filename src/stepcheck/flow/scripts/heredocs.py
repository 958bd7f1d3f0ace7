"""Finds here-documents, and blanks them out in place. The grammar misreads many of them.

`runs.heredocs` may guess, and moves the text. Here every offset stays, and the caller has the
grammar confirm each opener.
"""

from collections.abc import Container
from typing import NamedTuple

from stepcheck.flow.scripts.places import UnreadableError
from stepcheck.patterns import lazy

_OPENER = lazy(
    r"""(?<!<)<<(?!<)(-?)[ \t]*+((?:'[^'\n]*+'|"[^"\\\n]*+"|\\.|[^\s'"\\$`;&|<>()])++)(?![$`'"])"""
)
_QUOTING = lazy(r"""'([^']*)'|"([^"]*)"|\\(.)""")
_LINE = lazy(r"[^\n]*+\n?")
_JOINED_LINE = lazy(r"(?s)(?:[^\\\n]|\\.?)*+\n?")


class Heredoc(NamedTuple):
    opener: int
    opener_end: int
    line_end: int
    """Of the line that opens it."""
    start: int
    end: int
    """Just past the closing line."""
    quoted: bool


def find_heredocs(text: str, not_openers: Container[int]) -> list[Heredoc]:
    found: list[Heredoc] = []
    position = 0
    while position < len(text) and "<<" in text:
        line = _JOINED_LINE.match(text, position)
        assert line
        position = line.end()
        for opener in _OPENER.finditer(text, *line.span()):
            delimiter = _QUOTING.sub(r"\1\2\3", opener[2])
            quoted = delimiter != opener[2]
            if opener.start() not in not_openers:
                if end := _end(text, position, delimiter, quoted, "\t" if opener[1] else ""):
                    found.append(Heredoc(*opener.span(), line.end() - 1, position, end, quoted))
                    position = end
    return found


def _end(text: str, start: int, delimiter: str, quoted: bool, indent: str) -> int | None:
    for line in (_LINE if quoted else _JOINED_LINE).finditer(text, start):
        content = line[0].replace("\\\n", "").removesuffix("\n").lstrip(indent)
        if line[0] and content == delimiter:
            return line.end()
        if content.startswith(delimiter) and content[len(delimiter) :].lstrip().startswith(")"):
            raise UnreadableError  # inside `$(...)`, bash ends the document here
    return None


def blank_out(text: str, heredocs: list[Heredoc]) -> str:
    """Each becomes a redirect from a file, and blank lines."""
    characters = list(text)
    for opener, opener_end, _, start, end, _ in heredocs:
        characters[opener:opener_end] = "<".ljust(opener_end - opener, "x")
        characters[start:end] = "\n" * (end - start)
    return "".join(characters)
