"""Makes a transcript's text safe to show."""

from stepcheck._util.bounded import shortened
from stepcheck._util.patterns import lazy

# Controls, the marks that reorder or hide text, and halves of surrogate pairs.
_UNPRINTABLE = lazy(
    "[\x00-\x1f\x7f-\x9f\u061c\u200b\u200e\u200f\u2028-\u202e\u2066-\u2069\ud800-\udfff]"
)
_BREAKS = lazy(r"[\t\n\r]+")
# CI runners obey `##[error]` and `##vso[...]` anywhere in a line of a job's log.
_LOG_COMMAND = lazy(r"(?i)(##(?:vso)?)\[")


def one_line(text: str, longest: int = 1_000) -> str:
    """On one line, with every control character spelt out.

    Never begin a line with it: there, a CI runner obeys `::name::`.
    """
    text = shortened(text if text.isprintable() else _BREAKS.sub(" ", text), longest)
    if not text.isprintable():
        text = _UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], text)
    return defused(text, r"\x5b")


def defused(text: str, bracket: str) -> str:
    """With `bracket` for each `[` that would open a CI runner's command."""
    return _LOG_COMMAND.sub(lambda match: match[1] + bracket, text) if "##" in text else text


def storable(text: str) -> str:
    """The text as valid UTF-8, which a file's name may not be."""
    return text.encode("utf-8", "backslashreplace").decode()
