"""Editors leave tabs on blank lines, which the parser takes for indentation and refuses."""

from collections.abc import Iterable
from typing import Any

from stepcheck._util.patterns import lazy

_TABBED = lazy(r"(?m)^ *+\t[ \t]*+$")
_INDENTED = lazy(r"(?m)^( *+)[ \t]*+[^\n]")


def emptied(text: str) -> str:
    """Every line keeps its number, and all that can be seen keeps its column."""
    return _TABBED.sub("", text)


def emptied_outside(text: str, block_scalars: Iterable[Any]) -> str:
    """Past a block scalar's indentation, a tab is content. The events are of the emptied text."""
    written, lines = text.split("\n"), emptied(text).split("\n")
    for event in block_scalars:
        body = range(event.start_mark.line + 1, min(event.end_mark.line + 1, len(lines)))
        first = next((number for number in body if lines[number].strip(" ")), None)
        if first is None or not event.value.strip("\n"):
            continue
        margin = " " * (_indentation(lines[first]) - _indentation(event.value))
        for number in range(first, body.stop):
            if written[number].startswith(margin):
                lines[number] = written[number]
    return "\n".join(lines)


def _indentation(text: str) -> int:
    """Of the first line that is not blank."""
    found = _INDENTED.search(text)
    return len(found[1]) if found else 0
