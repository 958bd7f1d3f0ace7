"""Works out from a regular expression which literal text a string must hold to match it.

The answer errs on one side only: whatever is not understood requires nothing.
"""

import re
from collections.abc import Iterator

Choice = tuple[str, ...]
"""A string that matches holds at least one of these."""
_Need = tuple[int, int, Choice]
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


def required(source: str) -> list[Choice]:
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
