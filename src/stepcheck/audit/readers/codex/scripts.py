"""Finds the tool calls in a code-mode script, as far as its text shows them. It runs nothing."""

import re
from collections import Counter

from msgspec import Struct

from stepcheck._util.patterns import lazy
from stepcheck._util.text import without_half_pairs

_TOKEN = lazy(
    r"""//[^\n]*|/\*.*?(?:\*/|\Z)"""
    r"""|"(?:[^"\\\n]++|\\.)*+"?|'(?:[^'\\\n]++|\\.)*+'?|`(?:[^`\\]++|\\.)*+`?"""
    r"""|(?<=[(,=])/(?:[^/\\\n]|\\.){1,200}+/"""  # a regular expression, which may hold quotes
    r"""|[\w$]+|=>|&&|\|\||\?\.|\S""",
    re.DOTALL,
)
_ESCAPE = lazy(
    r"\\(?:u\{([\da-fA-F]{1,5})\}|u([\da-fA-F]{4})|x([\da-fA-F]{2})|(.))|(\$\{)", re.DOTALL
)
_ESCAPED = {"n": "\n", "t": "\t", "r": "\r", "b": "\b", "f": "\f", "v": "\v", "0": "\0", "\n": ""}
_BRANCHES = frozenset("if else for while do switch try catch function => ? && ||".split())
_EXITS = ("return", "throw", "exit")
_VALUE_ENDS = (",", ")", "]", "}", ";", "const", "let", "await", "text", "")
_MOST_SITES = 200
_DEEPEST = 20


class Site(Struct, frozen=True):
    """A place in the script that calls a tool."""

    name: str
    """Empty if the script computes it."""
    given: object
    """None, or None in each part, where it is computed."""
    certain: bool
    """It runs exactly once, unless the script fails first."""
    group: int
    """Shared by the calls that run side by side."""


class _Bracket(Struct):
    branched: bool = False
    """The statement that is being read within it is conditional, or repeats."""
    group: int | None = None


def sites_in(script: str) -> list[Site]:
    tokens = [token for token in _TOKEN.findall(script) if not token.startswith(("//", "/*"))]
    literals = _Literals(tokens)
    sites: list[Site] = []
    brackets = [_Bracket()]
    may_have_ended = False
    for index, token in enumerate(tokens):
        if token in "([{":
            parallel = tokens[max(index - 3, 0) : index - 1] == ["Promise", "."]
            brackets.append(_Bracket(group=index if parallel else brackets[-1].group))
        elif token in ")]}" and len(brackets) > 1:
            brackets.pop()
            brackets[-1].branched &= not (token == "}" and literals.at(index + 1) != ":")
        elif token in _BRANCHES or token == ";":
            brackets[-1].branched = token != ";"
        elif token in _EXITS:
            may_have_ended |= literals.at(index + 1) != ":"
        elif token == "const":
            literals.define(index + 1)
        elif token == "tools" and literals.at(index + 1) == "." and literals.at(index + 3) == "(":
            certain = not may_have_ended and not any(one.branched for one in brackets)
            given = literals.value(index + 4)[0]
            sites.append(Site(tokens[index + 2], given, certain, brackets[-1].group or index))
        elif token == "tools" or (token[0] == "`" and "await tools." in token and "${" in token):
            sites.append(Site("", None, certain=False, group=index))
        if len(sites) == _MOST_SITES:
            return [*sites, Site("", None, certain=False, group=index)]
    return sites


class _Literals:
    def __init__(self, tokens: list[str]) -> None:
        self._tokens = tokens
        self._uses = Counter(tokens)
        self._constants: dict[str, object] = {}

    def at(self, index: int) -> str:
        return self._tokens[index] if index < len(self._tokens) else ""

    def define(self, index: int) -> None:
        if self.at(index + 1) == "=":
            name, value = self.at(index), self.value(index + 2)[0]
            # A list or an object that is named again may be changed before it is used.
            is_fixed = isinstance(value, str) or self._uses[name] <= 2
            self._constants[name] = value if is_fixed and name not in self._constants else None

    def value(self, index: int, depth: int = 0) -> tuple[object, int]:
        """The value that starts at a token, or None, and the first token that was not read."""
        token, end = self.at(index), index + 1
        value: object
        if token in ("[", "{") and depth < _DEEPEST:
            value, end = self._collection(index, depth + 1)
        elif self._tokens[index : index + 3] == ["String", ".", "raw"]:
            raw, end = self.at(index + 3), index + 4
            value = None if "${" in raw else raw[1:-1]
        elif token.startswith(('"', "'", "`")):
            value = _string(token)
        else:
            value = token if token.isdigit() else self._constants.get(token)
        return (value, end) if self.at(end) in _VALUE_ENDS else (None, end)

    def _collection(self, index: int, depth: int) -> tuple[object, int]:
        """It ends early at a part that is computed. Of an object, the fields so far are kept."""
        is_object = self.at(index) == "{"
        fields: dict[str, object] = {}
        index += 1
        while self.at(index) not in ("]", "}", ""):
            key = self.at(index).strip("\"'") if is_object else str(index)
            index += 2 if is_object and self.at(index + 1) == ":" else 0
            fields[key], index = self.value(index, depth)
            if self.at(index) not in (",", "]", "}"):
                return (fields if is_object and depth == 1 else None), len(self._tokens)
            index += self.at(index) == ","
        return (fields if is_object else list(fields.values())), index + 1


def _string(token: str) -> str | None:
    if token[0] == "`" and any(found[5] for found in _ESCAPE.finditer(token)):
        return None
    return str(without_half_pairs(_ESCAPE.sub(_character, token[1:-1])))


def _character(escape: re.Match[str]) -> str:
    if digits := escape[1] or escape[2] or escape[3]:
        return chr(int(digits, 16))
    return escape[5] or _ESCAPED.get(escape[4], escape[4])
