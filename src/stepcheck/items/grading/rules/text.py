"""Text as the rules see it, and what they say of it."""

import re
from typing import NamedTuple

from stepcheck._language.stems import stem
from stepcheck.items.grading.model import Request, Source
from stepcheck.items.grading.rules.tables.grammar import NOT_OPENERS

_WORD = re.compile(r"\w+(?:['-]\w+)*")
_QUOTED_LENGTH = 60


class Fault(NamedTuple):
    reason: str
    request: Request


def plain(text: str) -> str:
    """Lower case, straight apostrophes and single spaces, with no markup or full stop around it."""
    return " ".join(text.replace("’", "'").replace("**", "").casefold().split()).strip(" .!")


def words_of(text: str) -> list[str]:
    return _WORD.findall(plain(text))


def stems(text: str) -> set[str]:
    return {stem(part) for word in words_of(text) for part in (word, *re.split("[-_]", word))}


def topics(text: str) -> set[str]:
    """The stems of the words that say what a text is about."""
    return {stem(word) for word in words_of(text) if word not in NOT_OPENERS}


def typed_by_operator(text: str, source: Source) -> bool:
    wanted = plain(text)
    return any(wanted in plain(fact) for fact in source.facts())


def quoted(text: str) -> str:
    """Someone's words, fit to stand inside one short question."""
    shown = "".join(c if c.isprintable() and c not in '?？"“”' else " " for c in text)
    shown = " ".join(shown.split()).rstrip(".")
    if len(shown) > _QUOTED_LENGTH:
        shown = shown[:_QUOTED_LENGTH].rsplit(" ", 1)[0] + "…"
    return f'"{shown}"' if shown else "this task"
