"""Puts outside text into GitHub's Markdown.

It stands in code spans, the one place where GitHub makes no markup, link, mention or reference of
it. Backslashes would not stop the last three.
"""

import re

from stepcheck._terminal.escaping import one_line

_LONGEST = 240
_PLAIN_WORD = re.compile(r"\(?(?:[A-Za-z]+(?:['-][a-z]+)*|[0-9]{1,6})\)?[,.:;]?")
_QUOTED_OR_WORD = re.compile(r"`([^`]+)`([,.:;]?)(?!\S)|\S+")


def code(text: str) -> str:
    # GitHub does not take a fence of more than 80 backticks for one.
    text = re.sub("`{4,}", "```", one_line(text, _LONGEST)).strip() or " "
    fence = "`" * (max(map(len, re.findall("`+", text)), default=0) + 1)
    return f"{fence} {text} {fence}" if "`" in text else f"{fence}{text}{fence}"


def cell(text: str) -> str:
    """A bar ends a table's cell even inside a code span, and dialects differ on how to stop it."""
    return code(text.replace("|", r"\x7c"))


def prose(text: str) -> str:
    """Our own sentence, which may quote the transcript: all but plain words become code."""
    words = []
    for match in _QUOTED_OR_WORD.finditer(one_line(text, 2 * _LONGEST)):
        if match[1]:
            words.append(code(match[1]) + match[2])
        elif _PLAIN_WORD.fullmatch(match[0]):
            words.append(match[0])
        else:
            word = match[0].removesuffix(",")
            words.append(code(word) + match[0][len(word) :])
    return " ".join(words)
