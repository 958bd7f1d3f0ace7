"""Tells what kinds of thing a task names, and whether some words state a fact."""

import re

from stepcheck._language.english import FINITE, NOT_OPENERS, SMALL, words, words_of
from stepcheck._language.stems import stem
from stepcheck._language.verbs import VERBS
from stepcheck.items.grading.rules.names import PRODUCTS, PROGRAMS
from stepcheck.items.grading.rules.references import URL, is_path, tokens

_SYMBOL = re.compile(
    r"`[^`]{1,200}`|(?<![\w-])--[a-z]|\w\(\)|\w_\w|\b[a-z]{2,40}[A-Z][a-z]|"
    r"\b[A-Z][a-z]{1,40}[A-Z][a-z]|[a-z]{2}\.[a-z]{3}|(?<![^\s(])/[a-z]|"
    r"\b(?:README|CHANGELOG|LICENSE|Dockerfile|Makefile)\b|(?<!\S)\.[a-z]{3}"
)
_VALUE = re.compile(r"""["“][^"”]{1,80}["”]|(?<!\w)'[^']{1,80}'(?!\w)|#\d|\bv?\d{1,4}\.\d""")
_LIMIT = re.compile(
    r"\d ?(?:%|[mk]?[sb]\b|px|sec|min)|"
    r"\b(?:to|than|under|below|above|least|most|within|returns?) v?\d",
    re.IGNORECASE,
)
_OF_ANY_PROJECT = frozenset(
    map(
        stem,
        """code codebase app application project system feature functionality support thing stuff
        logic handling management issue problem bug error performance security quality ui ux user
        experience improvement cleanup refactoring optimization basic proper additional extra
        various real full general overall remaining existing necessary needed appropriate
        comprehensive advanced missing possible way work etc not""".split(),
    )
)
"""They would fit any task, so they tell nothing of this one."""
_OUTCOMES = words("pass fail work exist match succeed compile return run render load appear green")


def names_code(text: str) -> bool:
    """Whether it names a file, a symbol, a flag or an endpoint."""
    own = " ".join(word for word in URL.sub("", text).split() if word.lower() not in PRODUCTS)
    return bool(_SYMBOL.search(own)) or any(map(is_path, tokens(own)))


def names_value(text: str) -> bool:
    """Whether it gives a quoted text, a limit, a version or a ticket."""
    return names_limit(text) or bool(_VALUE.search(URL.sub("", text)))


def names_limit(text: str) -> bool:
    """Whether it gives a figure to reach, such as "under 200 ms"."""
    return bool(_LIMIT.search(URL.sub("", text)))


def names_program(text: str) -> bool:
    return not PROGRAMS.isdisjoint(words_of(text))


def particulars(text: str) -> int:
    """Counts the different things that set this task apart from others. A path counts once."""
    said = [word.strip("`*_.,:;()").lower() for word in URL.sub("", text).split()]
    own = {stem(word) for word in said if word not in NOT_OPENERS and any(map(str.isalnum, word))}
    return len(own - _OF_ANY_PROJECT)


def is_claim(text: str) -> bool:
    """Whether a verb follows a subject, as in "the cache expires" but not "the cache entries"."""
    clauses = re.split(r"[,;()]", re.sub(r"`[^`]*`", "it", text))
    return any(_has_verb(words_of(clause)) for clause in clauses)


def _has_verb(said: list[str]) -> bool:
    for at, word in enumerate(said[1:], 1):
        if word in FINITE or word in _OUTCOMES or word.removesuffix("s") in _OUTCOMES:
            return True
        if said[at - 1] in SMALL and said[at - 1] != "it":
            continue
        follows_plural = said[at - 1].endswith("s") and word in VERBS
        is_inflected = word.endswith(("s", "ed")) and not word.endswith("ss")
        has_object = at + 1 < len(said) and said[at + 1] not in ("and", "or", "for", "of", "in")
        if follows_plural or word in ("passes", "include") or (is_inflected and has_object):
            return True
    return False
