"""Splits what stands between `${{` and `}}` into tokens, and reads numbers and strings."""

import json
import math
from typing import NamedTuple

from msgspec import Struct

from stepcheck._util.patterns import lazy
from stepcheck.flows.expressions.values import INTEGERS
from stepcheck.flows.ir.base import SEGMENT

OPEN, CLOSE = "${{", "}}"
MAX_LENGTH = 16_384

_TOKEN = lazy(
    rf"""(?sx) \s*+ (?:
        (?P<name>{SEGMENT})
      | (?P<number>[0-9](?:[eE][+-](?=[0-9])|[\w.])*+)
      | (?P<string>"(?:[^"\\]|\\.)*+"|'(?:[^']|'')*+')
      | (?P<sign>\$\{{\{{|[=!]==?|[<>]=|=[~<>]|<>|&&|\|\||\?\?|\*\*|.)
    )"""
)


class Problem(Struct, frozen=True):
    """A diagnostic placed by offsets in the text of a template."""

    code: str
    message: str
    start: int
    end: int
    help: str


class ParseError(Exception):
    def __init__(
        self, message: str, start: int, end: int, help: str, code: str = "expression-syntax"
    ) -> None:
        super().__init__(message)
        self.problem = Problem(code, message, start, end, help)


class Token(NamedTuple):
    kind: str
    """`name`, `number`, `string`, `sign`, or `end` for the closing braces."""
    text: str
    start: int
    end: int


def tokenize(text: str, opening: int) -> list[Token]:
    """From the `${{` at `opening` up to its `}}`, which is the last token."""
    tokens: list[Token] = []
    position = inside = opening + len(OPEN)
    limit = inside + MAX_LENGTH + 1  # the first closing brace is read as a token
    braces: list[Token] = []
    while found := _TOKEN.match(text, position, limit):
        kind = found.lastgroup or ""
        token = Token(kind, found[kind], *found.span(kind))
        position = token.end
        if not braces and text.startswith(CLOSE, token.start):
            return [*tokens, Token("end", CLOSE, token.start, token.start + len(CLOSE))]
        if token.text == OPEN:
            if "}" not in text[inside : token.start]:
                help = "close the first with `}}`; inside an expression, write names bare"
                raise ParseError("`${{` inside an expression", token.start, token.end, help)
            break
        if token.text in ("'", '"'):
            if text.find(token.text, limit) >= 0 and text.find(CLOSE, inside, limit) < 0:
                raise _too_long(opening)
            if CLOSE not in text[token.start : limit]:
                break
            help = f"end it with `{token.text}`; in single quotes, write a quote as `''`"
            raise ParseError("this string never ends", token.start, token.end, help)
        if token.text == "{":
            braces.append(token)
        elif token.text == "}" and braces:
            braces.pop()
        tokens.append(token)
    else:
        if text.find(CLOSE, limit - 1) >= 0:
            raise _too_long(opening)
    help = "end it with `}}`; for the characters themselves, write `${{ '${{' }}`"
    raise ParseError("this `${{` is never closed", opening, inside, help, "unclosed-expression")


def _too_long(opening: int) -> ParseError:
    message = f"this expression is over {MAX_LENGTH:,} characters long"
    help = "name its parts in a `let` step"
    return ParseError(message, opening, opening + len(OPEN), help, "expression-too-large")


CONSTANTS = {"true": True, "false": False, "null": None}
_NUMBER = lazy(r"(?:0|[1-9][0-9]*)(?P<inexact>(?:\.[0-9]+)?(?:[eE][+-]?[0-9]+)?)")
_SURROGATE = lazy(r"[\ud800-\udfff]")
_MOST_DIGITS = 20


def number_value(token: Token, sign: str = "") -> int | float:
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


def string_value(token: Token) -> str:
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
