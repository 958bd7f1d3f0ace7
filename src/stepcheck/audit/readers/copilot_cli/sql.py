"""Just enough SQL to tell which rows a statement means. Nothing is ever executed."""

import re
from collections.abc import Iterator
from fnmatch import fnmatchcase

from stepcheck._util.patterns import lazy

Words = list[str]
"""A text keeps its opening quote, and all else is in lower case."""
Row = dict[str, str]

_TOKEN = lazy(
    r"""--[^\n]*|/\*.*?(?:\*/|\Z)|'(?:[^']++|'')*+'?|"(?:[^"]++|"")*+"?|\w+|[<>!=]+|\S""", re.DOTALL
)
_DEPTHS = {"(": 1, "case": 1, ")": -1, "end": -1}
_NAMES = ("todos", "id", "title", "status")
_DEEPEST = 20


class TooHardError(Exception):
    """The statement is beyond this module."""


def statements(query: str) -> Iterator[Words]:
    words: Words = []
    for token in [*_TOKEN.findall(query), ";"]:
        if token == ";":
            yield words
            words = []
        elif token[0] in "'\"":
            body = token[1:-1].replace(token[0] * 2, token[0])
            words.append(body if token[0] == '"' and body in _NAMES else f"'{body}")
        elif not token.startswith(("--", "/*", "`", "[", "]")):
            words.append(token.lower())


def split(words: Words, *separators: str) -> list[Words]:
    """At each separator that is not in brackets."""
    parts: list[Words] = [[]]
    depth = 0
    for word in words:
        depth += _DEPTHS.get(word, 0)
        if depth == 0 and word in separators:
            parts.append([])
        else:
            parts[-1].append(word)
    return parts


def listed(words: Words) -> list[Words]:
    """The members of `(a, b, c)`."""
    if words[:1] != ["("] or words[-1] != ")" or words[1] == "select":
        raise TooHardError
    return split(words[1:-1], ",")


def value(words: Words, row: Row, depth: int = 0) -> str:
    match words:
        case [word] if word.startswith("'") or word.isdigit():
            return word.removeprefix("'")
        case [column] | ["todos", ".", column] if column in row:
            return row[column]
        case ["case", *body, "end"] if depth < _DEEPEST:
            choices, *otherwise = split(body, "else")
            subject, *arms = split(choices, "when")
            for arm in arms:
                test, *then = split(arm, "then")
                if then and holds([*subject, "=", *test] if subject else test, row, depth + 1):
                    return value(then[0], row, depth + 1)
            return value(otherwise[0], row, depth + 1) if otherwise else ""
    raise TooHardError


def holds(condition: Words, row: Row, depth: int = 0) -> bool:
    if depth > _DEEPEST:
        raise TooHardError
    for joiner, combine in (("or", any), ("and", all)):
        if len(parts := split(condition, joiner)) > 1:
            return combine(holds(part, row, depth + 1) for part in parts)
    match condition:
        case ["(", *inner, ")"]:
            return holds(inner, row, depth + 1)
        case ["not", *rest]:
            return not holds(rest, row, depth + 1)
        case [column, "not", *rest]:
            return not holds([column, *rest], row, depth + 1)
        case [column, "=" | "==" | "!=" | "<>" as sign, other]:
            return (value([column], row) == value([other], row)) == sign.startswith("=")
        case [column, "in", *members]:
            return value([column], row) in [value(member, row) for member in listed(members)]
        case [column, "like", pattern]:
            wild = {"%": "*", "_": "?", "*": "[*]", "?": "[?]", "[": "[[]"}
            glob = "".join(wild.get(letter, letter) for letter in value([pattern], row)[:200])
            return fnmatchcase(value([column], row).lower(), glob.lower())
    raise TooHardError
