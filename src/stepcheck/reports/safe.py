"""Makes a transcript's text safe to show."""

import re

from stepcheck.patterns import lazy

# Controls, the marks that reorder or hide text, and halves of surrogate pairs.
_UNPRINTABLE = lazy(
    "[\x00-\x1f\x7f-\x9f\u061c\u200b\u200e\u200f\u2028-\u202e\u2066-\u2069\ud800-\udfff]"
)


def one_line(text: str, longest: int = 1_000) -> str:
    """On one line, with every control character spelt out."""
    text = re.sub(r"[\t\n\r]+", " ", text)
    if len(text) > longest:
        text = f"{text[: longest - 1].rstrip()}…"
    return _UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], text)


def storable(text: str) -> str:
    """A file's name may hold bytes that are not UTF-8."""
    return text.encode("utf-8", "backslashreplace").decode()
