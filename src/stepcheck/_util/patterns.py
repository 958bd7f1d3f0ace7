"""Regular expressions that are compiled, and run, only for text that could match.

Compiling all of them costs more than auditing a small transcript, which needs only a few. And
looking for each of a pattern's words is much faster than trying them all at every position.
Whatever is not understood of a pattern requires no word, so no match is ever lost.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, cast

_Choice = tuple[str, ...]
"""A string that matches holds at least one of these."""
_Need = tuple[int, int, _Choice]
"""A choice behind its shortest length and its negated size, so that the rarer is the greater."""

_TOKENS = re.compile(
    r"([^\\\[(){|.^$?*+]+(?![?*+{])|[^\\\[(){|.^$?*+]|\\[^\w])|"  # literal text
    r"(\[\^?\]?(?:\\.|[^\]\\])*\]|\\.|\((?:\?(?:P<\w+>|<?[=!]|[:>]|[a-z]+:)?)?|"
    r"(?:[?*+]|\{\d*,?\d*\})[?+]?|.)",
    re.DOTALL,
)
# Escapes with an argument, comments, and flags that are set on the way.
_NOT_UNDERSTOOD = re.compile(r"\\[xuUN\d]\w|\\N|\(\?(?:[#(]|[a-z]*[-x]|[a-z]+\))")
_OPTIONAL = ("?", "*", "{0", "{,", "{}")
_ALWAYS_MATCHED = ("(", "(?:", "(?>", "(?=", "(?<=")


def required(source: str) -> list[_Choice]:
    """The choices that every match satisfies, the most telling first."""
    if _NOT_UNDERSTOOD.search(source):
        return []
    needs = _group(iter(_TOKENS.findall(source)))
    return [choice for _, _, choice in sorted(set(needs), reverse=True)]


def _group(tokens: Iterator[tuple[str, str]]) -> list[_Need]:
    """Takes the tokens up to the bracket that closes the group."""
    needs: list[_Need] = []
    branches = [needs]
    before = 0  # the needs before the latest item, which a quantifier may yet make optional
    for text, sign in tokens:
        if sign.startswith(_OPTIONAL):
            del needs[before:]
        before = len(needs)
        if text:
            literal = text[-1] if text[0] == "\\" else text
            needs.append((len(literal), -1, (literal,)))
        elif sign == "|":
            branches.append(needs := [])
        elif sign == ")":
            break
        elif sign[0] == "(":
            inner = _group(tokens)
            if sign in _ALWAYS_MATCHED or sign.startswith("(?P<"):
                needs += inner
        elif sign[0] == "[" and _lists_its_members(sign):
            needs.append((1, 2 - len(sign), tuple(sign[1:-1])))
    if len(branches) == 1:
        return needs
    if not all(branches):
        return []
    best = list(map(max, branches))
    choice = tuple({literal: None for _, _, literals in best for literal in literals})
    return [(min(best)[0], -len(choice), choice)]


def _lists_its_members(brackets: str) -> bool:
    return brackets[1] != "^" and "\\" not in brackets and "-" not in brackets[2:-2]


_END = (1 << 31) - 1
_SHORT = 1_000  # a longer text takes more time to look through than to match at its start
_ANCHORED = ("match", "fullmatch")
_SCANNING = ("search", "finditer", "findall", "split", "sub")
_KEPT_CHOICES = 3


class _Lazy:
    def __init__(self, source: str, flags: int) -> None:
        self.pattern, self._flags = source, flags
        self._any_case = bool(flags & re.IGNORECASE) or source.startswith("(?i)")
        self._choices: list[_Choice] | None = None
        self._regex: re.Pattern[str] | None = None

    @property
    def groupindex(self) -> Mapping[str, int]:
        return self._compiled().groupindex

    def match(self, text: str, pos: int = 0, endpos: int = _END) -> re.Match[str] | None:
        is_ruled_out = len(text) < _SHORT and self._rules_out(text)
        return None if is_ruled_out else self._compiled().match(text, pos, endpos)

    def fullmatch(self, text: str, pos: int = 0, endpos: int = _END) -> re.Match[str] | None:
        is_ruled_out = len(text) < _SHORT and self._rules_out(text)
        return None if is_ruled_out else self._compiled().fullmatch(text, pos, endpos)

    # A search from a position may be one of many, and must not read the whole text each time.
    def search(self, text: str, pos: int = 0, endpos: int = _END) -> re.Match[str] | None:
        is_ruled_out = not pos and self._rules_out(text)
        return None if is_ruled_out else self._compiled().search(text, pos, endpos)

    def finditer(self, text: str, pos: int = 0, endpos: int = _END) -> Iterator[re.Match[str]]:
        is_ruled_out = not pos and self._rules_out(text)
        return iter(()) if is_ruled_out else self._compiled().finditer(text, pos, endpos)

    def findall(self, text: str, pos: int = 0, endpos: int = _END) -> list[Any]:
        is_ruled_out = not pos and self._rules_out(text)
        return [] if is_ruled_out else self._compiled().findall(text, pos, endpos)

    def split(self, text: str, maxsplit: int = 0) -> list[Any]:
        return [text] if self._rules_out(text) else self._compiled().split(text, maxsplit)

    def sub(self, new: str | Callable[[re.Match[str]], str], text: str, count: int = 0) -> str:
        return text if self._rules_out(text) else self._compiled().sub(new, text, count)

    def subn(
        self, new: str | Callable[[re.Match[str]], str], text: str, count: int = 0
    ) -> tuple[str, int]:
        return self._compiled().subn(new, text, count)

    def _rules_out(self, text: str) -> bool:
        if self._choices is None:
            self._choices = self._required()
        if self._any_case:
            text = _folded(text)
        for choice in self._choices:
            for literal in choice:
                if literal in text:
                    break
            else:
                return True
        return False

    def _required(self) -> list[_Choice]:
        source = self.pattern.removeprefix("(?i)").removeprefix("(?m)")
        choices = [] if self._flags & re.VERBOSE else required(source)
        if self._any_case:
            choices = [tuple(map(_folded, choice)) for choice in choices]
        return [choice for choice in choices if " " not in choice]

    def _compiled(self) -> re.Pattern[str]:
        if self._regex is None:
            self._regex = re.compile(self.pattern, self._flags)
            # From now on a look at the text has to be faster than the pattern itself.
            choices = self._required() if self._choices is None else self._choices
            self._choices = choices[:_KEPT_CHOICES]
            for name in _ANCHORED if choices else _ANCHORED + _SCANNING:
                setattr(self, name, getattr(self._regex, name))
        return self._regex


def _folded(text: str) -> str:
    """The same for all that `re.IGNORECASE` takes for the same, the Turkish i's included."""
    if text.isascii():
        return text.lower()
    return text.replace("\u0130", "i").replace("\u0131", "i").casefold()


def lazy(source: str, flags: int = 0) -> re.Pattern[str]:
    """A pattern that is compiled on first need.

    Use it through its methods: the functions of `re` do not take it.
    """
    return cast("re.Pattern[str]", _Lazy(source, flags))


def holds_any(text: str, literals: Iterable[str]) -> bool:
    for literal in literals:  # noqa: SIM110 (a generator takes twice as long)
        if literal in text:
            return True
    return False


_SEQUENCE = lazy(
    r"\x1b(?:\[[0-?]{0,99}[ -/]{0,4}[@-~]|\][^\x07\x1b\n]{0,2000}(?:\x07|\x1b\\)|[()][0-9A-B])"
)


def without_escapes(text: str) -> str:
    """The text without a terminal's escape sequences: colours, movements, titles and links."""
    return _SEQUENCE.sub("", text) if "\x1b" in text else text
