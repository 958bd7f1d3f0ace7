"""Finds here-documents, and blanks them out in place. The grammar misreads many of them.

`runs.heredocs` may guess, and moves the text. Here every offset stays, and the caller has the
grammar confirm each opener.
"""

import re
from collections.abc import Container
from typing import NamedTuple

from stepcheck._util.patterns import lazy
from stepcheck.flows.compiler.scripts.places import UnreadableError

_OPENER = lazy(
    r"""(?<!<)<<(?!<)(-?)[ \t]*+((?:'[^'\n]*+'|"[^"\\\n]*+"|\\.|[^\s'"\\$`;&|<>()])++)(?![$`'"])"""
)
_QUOTING = lazy(r"""'([^']*)'|"([^"]*)"|\\(.)""")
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
                if end := _end(text, position, delimiter, quoted, "\t*+" if opener[1] else ""):
                    found.append(Heredoc(*opener.span(), line.end() - 1, position, end, quoted))
                    position = end
    return found


def _end(text: str, start: int, delimiter: str, quoted: bool, indent: str) -> int | None:
    # Unless the delimiter is quoted, bash joins continued lines before it compares them.
    gap = "" if quoted else r"(?:\\\n)*+"
    closing = gap.join([f"(?m)^{indent}", *map(re.escape, delimiter), r"(\n|\Z|[ \t]*+\))"])
    for line in re.compile(closing).finditer(text, start):
        before = text[text.rfind("\n", 0, line.start() - 1) + 1 : line.start() - 1]
        if not quoted and line.start() > start and ends_in_escape(before):
            continue
        if line[1].endswith(")"):
            raise UnreadableError  # inside `$(...)`, bash ends the document here
        return line.end()
    return None


def ends_in_escape(text: str) -> bool:
    return (len(text) - len(text.rstrip("\\"))) % 2 == 1


def blank_out(text: str, heredocs: list[Heredoc]) -> str:
    """Each becomes a redirect from a file, and blank lines."""
    characters = list(text)
    for opener, opener_end, _, start, end, _ in heredocs:
        characters[opener:opener_end] = "<".ljust(opener_end - opener, "x")
        characters[start:end] = "\n" * (end - start)
    return "".join(characters)
