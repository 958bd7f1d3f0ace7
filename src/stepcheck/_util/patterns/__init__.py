"""Regular expressions that are compiled, and run, only for text that could match.

Compiling all of them costs more than auditing a small transcript, which needs only a few. And
looking for each of a pattern's words is much faster than trying them all at every position.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, cast

from stepcheck._util.patterns.literals import Choice, required

_END = (1 << 31) - 1
_SHORT = 1_000  # a longer text takes more time to look through than to match at its start
_ANCHORED = ("match", "fullmatch")
_SCANNING = ("search", "finditer", "findall", "split", "sub")
_KEPT_CHOICES = 3


class _Lazy:
    def __init__(self, source: str, flags: int) -> None:
        self.pattern, self._flags = source, flags
        self._any_case = bool(flags & re.IGNORECASE) or source.startswith("(?i)")
        self._choices: list[Choice] | None = None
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

    def _required(self) -> list[Choice]:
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
    """Use it through its methods: the functions of `re` do not take it."""
    return cast("re.Pattern[str]", _Lazy(source, flags))


def holds_any(text: str, literals: Iterable[str]) -> bool:
    for literal in literals:  # noqa: SIM110 (a generator takes twice as long)
        if literal in text:
            return True
    return False
