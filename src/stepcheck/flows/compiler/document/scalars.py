"""Scalars: their types by YAML 1.2's core schema, and where their characters were written."""

import math

from stepcheck._util.patterns import lazy

Plain = str | int | float | bool | None

_WORDS: dict[str, Plain] = {
    **dict.fromkeys(("", "~", "null", "Null", "NULL")),
    **dict.fromkeys(("true", "True", "TRUE"), True),
    **dict.fromkeys(("false", "False", "FALSE"), False),
    **dict.fromkeys((".nan", ".NaN", ".NAN"), math.nan),
    **{sign + word: math.inf for sign in ("", "+") for word in (".inf", ".Inf", ".INF")},
    **dict.fromkeys(("-.inf", "-.Inf", "-.INF"), -math.inf),
}
_NUMBER = lazy(
    r"(?P<whole>[-+]?[0-9]+)|(?P<based>0o[0-7]+|0x[0-9a-fA-F]+)"
    r"|[-+]?(?:\.[0-9]+|[0-9]+(?:\.[0-9]*)?)(?:[eE][-+]?[0-9]+)?"
)
_INTEGERS = range(-(2**63), 2**64)
"""Those that the IR holds exactly."""
_LONGEST = 250  # digits that are sure to fit a double

_VISIBLE = lazy(r"([^ \t\n])")
_IN_QUOTES = {
    "'": lazy(r"(''|[^ \t\n])"),
    '"': lazy(
        r"\\(?:[nt \t\n]|(?:x|u00|U000000)(?:09|0[aA]|20))"
        r"|(\\(?:x..|u.{4}|U.{8}|.)|[^ \t\n])"
    ),
}


def typed(text: str) -> Plain:
    if text in _WORDS:
        return _WORDS[text]
    number = _NUMBER.fullmatch(text) if text[0] in "+-.0123456789" else None
    if number is None:
        return text
    if number.lastgroup is None:
        return float(text)
    if len(text) > _LONGEST:
        return math.inf if number["based"] else float(text)
    whole = int(text, 0 if number["based"] else 10)
    return whole if whole in _INTEGERS else float(whole)


def visible_characters(text: str, start: int, end: int, style: str) -> list[tuple[int, int]]:
    """The offsets of what gave each character, but for white space, of the scalar there."""
    if style in _IN_QUOTES:
        start, end = start + 1, end - 1
    elif style:
        start = text.find("\n", start, end) + 1 or end
    units = _IN_QUOTES.get(style, _VISIBLE).finditer(text, start, end)
    return [unit.span() for unit in units if unit[1]]
