"""The values of number and string tokens."""

import json
import math

from stepcheck._util.patterns import lazy
from stepcheck.flows.expressions.tokens import ParseError, Token
from stepcheck.flows.expressions.values import INTEGERS

CONSTANTS = {"true": True, "false": False, "null": None}
_NUMBER = lazy(r"(?:0|[1-9][0-9]*)(?P<inexact>(?:\.[0-9]+)?(?:[eE][+-]?[0-9]+)?)")
_SURROGATE = lazy(r"[\ud800-\udfff]")
_MOST_DIGITS = 20


def number(token: Token, sign: str = "") -> int | float:
    as_text = f"if it is text, quote it: `'{sign}{token.text[:40]}'`"
    found = _NUMBER.fullmatch(token.text)
    if not found:
        help = f"write a number as JSON does, such as `7` or `0.5`; {as_text}"
        raise ParseError(f"`{token.text[:40]}` is not a number", token.start, token.end, help)
    if found["inexact"]:
        if math.isfinite(value := float(sign + token.text)):
            return value
    elif len(token.text) <= _MOST_DIGITS and int(sign + token.text) in INTEGERS:
        return int(sign + token.text)
    raise ParseError("this number is too large to keep exactly", token.start, token.end, as_text)


def string(token: Token) -> str:
    if token.text[0] == "'":
        value = token.text[1:-1].replace("''", "'")
    else:
        try:
            value = json.loads(token.text, strict=False)
        except json.JSONDecodeError as error:
            at = token.start + token.text.rfind("\\", 0, error.pos + 1)
            help = "double the backslash, or use single quotes, where it has no special meaning"
            raise ParseError("JSON has no such escape", at, at + 2, help) from None
    if _SURROGATE.search(value):
        help = "write the character itself"
        raise ParseError("this string holds half a surrogate pair", token.start, token.end, help)
    return value
