"""Where in a script a value can stand, and why it cannot stand elsewhere."""

from enum import Enum, auto
from typing import NamedTuple

Span = tuple[int, int]


class Place(Enum):
    WORD = auto()
    """Its reference needs double quotes."""
    QUOTED = auto()
    """It is in double quotes already, or in a here-document."""


class Refusal(NamedTuple):
    code: str
    message: str
    help: str
    once: bool = False
    """The cause is the whole script's, so only its first hole is reported."""


_BY_ENV = 'put the value in `env`, and write `"$NAME"` here'

SINGLE_QUOTES = Refusal(
    "value-not-expanded",
    "a value cannot be passed inside single quotes",
    "use double quotes, or close the quotes around it: `'before '${{ ... }}' after'`",
)
QUOTED_HEREDOC = Refusal(
    "value-not-expanded",
    "a value cannot be passed inside a quoted here-document",
    "remove the quotes from the delimiter, or put the value in `env` for the program to read",
)
ESCAPED = Refusal(
    "value-not-expanded",
    "the backslash before this value would stop it from being passed",
    "remove or double the backslash; for the characters `${{`, write `${{ '${{' }}`",
)
ARITHMETIC = Refusal(
    "value-as-code",
    "bash would evaluate this value as arithmetic, which can run commands",
    "compute inside the braces, as in `${{ params.n + 1 }}`",
)
COMPARISON = ARITHMETIC._replace(
    help="use single brackets, as in `[ ${{ ... }} -gt 0 ]`, or compare inside the braces"
)
SUBSCRIPT = ARITHMETIC._replace(help="pick the part in an expression, or loop with `foreach`")
COMMAND = Refusal(
    "value-as-code",
    "a value cannot be the name of a command",
    f"write the command out; to run what the value names, {_BY_ENV}",
)
CODE = Refusal(
    "value-as-code",
    "a shell would run this value as code",
    "run the command directly, or pass the value apart: `bash -c 'cmd \"$1\"' _ ${{ ... }}`; "
    f"if it is meant as code, {_BY_ENV}",
)
NAME = Refusal(
    "value-as-code",
    "bash would read this value as a variable's name, which can run commands",
    "write the name out, as in `NAME=${{ ... }}`",
)
ARRAY = Refusal(
    "value-as-code",
    "bash would read this value as the items of an array, which can run commands",
    "put it in brackets: `NAME=(${{ ... }})`",
)
FORMAT = Refusal(
    "value-as-code",
    "`printf` would read this value as its format",
    "pass it as an argument: `printf '%s\\n' ${{ ... }}`",
)
DESCRIPTOR = Refusal(
    "value-as-code",
    "bash would expand this value a second time after `>&`",
    "write `> ${{ ... }} 2>&1`",
)
BACKTICKS = Refusal(
    "script-not-understood",
    "cannot tell how this value is quoted inside these backticks",
    "write `$(...)` instead of backticks",
)
UNCLEAR = Refusal("script-not-understood", "cannot tell how bash would read this value", _BY_ENV)
UNREADABLE = Refusal(
    "script-not-understood",
    "cannot parse this script, so cannot tell how its values are quoted",
    f"look for an unclosed quote, bracket or here-document; if the script is right, {_BY_ENV}",
    once=True,
)
TOO_LARGE = Refusal(
    "script-not-understood",
    "this script is too large to tell how its values are quoted",
    "move it to a file, and pass the values as arguments or in `env`",
    once=True,
)


class UnreadableError(Exception):
    def __init__(self, refusal: Refusal = UNREADABLE) -> None:
        super().__init__(refusal.message)
        self.refusal = refusal
