"""The escape sequences that programs print for a terminal."""

from stepcheck._util.patterns import lazy

_SEQUENCE = lazy(
    r"\x1b(?:\[[0-?]{0,99}[ -/]{0,4}[@-~]|\][^\x07\x1b\n]{0,2000}(?:\x07|\x1b\\)|[()][0-9A-B])"
)


def without_escapes(text: str) -> str:
    """Colours, cursor movements, titles, links and choices of character set."""
    return _SEQUENCE.sub("", text) if "\x1b" in text else text
