"""Where in a script a value can stand, and why it cannot stand elsewhere."""

from enum import Enum, auto
from typing import NamedTuple

Offsets = tuple[int, int]


class Place(Enum):
    WORD = auto()
    """Its reference needs double quotes."""
    QUOTED = auto()
    """It is in double quotes already, or in a here-document."""


class Guarded(NamedTuple):
    """A place where the value stays data only through a longer reference."""

    place: Place
    reference: str
    """`NAME` stands for the variable."""


class Refusal(NamedTuple):
    """Why a value cannot stand at some place in a script."""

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
    "bash would read this value as a command line, or as a function's name",
    f"write the name out, or as a word of its own: `${{{{ ... }}}} ARG`; or {_BY_ENV}",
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

GUARDS = {
    # Anything but a whole number becomes a syntax error, as it is between single brackets.
    COMPARISON: "${NAME//[!0123456789-]/@}",
    # Escaped to print as itself. A dash could start an option, and `$(...)` drops line ends.
    FORMAT: r"$(v=${NAME//\\/\\\\}; v=${v//%/%%}; v=${v//-/\\055}; v=${v//$'\n'/\\n}; "
    'printf %s "$v")',
}
"""The refusals that a longer reference lifts, where the value is written straight in the word."""

Placing = Place | Guarded | Refusal


class UnreadableError(Exception):
    def __init__(self, refusal: Refusal = UNREADABLE) -> None:
        super().__init__(refusal.message)
        self.refusal = refusal
