"""What the name of a task or a script says that it does."""

import re
from functools import lru_cache

from stepcheck._util.patterns import lazy
from stepcheck.audit.commands.model import Kind

WIDE_TASKS = frozenset({"test", "tests", "run", "all", "ci", "full", "cov", "coverage", "sh"})
_KIND_WORDS = {
    Kind.TYPECHECK: lazy(r"\b(?:type ?check\w*|check types?|types?|tsc|mypy|pyright)\b"),
    Kind.LINT: lazy(r"\b(?:\w{0,9}lint\w*|vet|clippy|ruff|checkstyle|detekt|rubocop)\b"),
    Kind.TESTS: lazy(r"\b(?:(?:py|unit|run|vi)?tests?|specs?|e2e|jest|coverage|cov)\b"),
    Kind.BUILD: lazy(r"\b(?:(?:re)?build|compile|bundle|assemble|dist)\b"),
}
ANY_CHECK = lazy(r"\b(?:checks?|ci|verify|validate|qa|all|smoke|pre ?(?:commit|push))\b")
FORMAT_TASK = lazy(r"\b(?:fmt|format|prettier|spotless)\b")
DELIVERS = lazy(r"\b(?:release|ship|publish|deploy|commit|push|pr|sync)\b")
_WORD_BREAK = lazy(r"[^A-Za-z0-9]+|(?<=[a-z])(?=[A-Z])")


def words_of(name: str) -> str:
    """`testDebugUnitTest` and `test:e2e` as lower-case words."""
    return _WORD_BREAK.sub(" ", name[:200]).lower()


@lru_cache(maxsize=256)
def kinds_named(name: str) -> tuple[Kind, ...]:
    """The checks that the name of a task or a script speaks of."""
    words = words_of(name)
    return tuple(kind for kind, pattern in _KIND_WORDS.items() if pattern.search(words))


@lru_cache(maxsize=256)
def task_kinds(task: str) -> tuple[Kind, ...]:
    """`build:test` builds and `lint:tests` lints: the first word that names a check decides."""
    words = words_of(task)
    if re.search(r"\b(?:clean|setup|install|watch|generate|gen|update|seed|serve|db)\b", words):
        return ()
    found = [(m.start(), kind) for kind, p in _KIND_WORDS.items() if (m := p.search(words))]
    if " and " in words:
        return tuple(kind for _, kind in found)
    if re.search(r"\btest compile\b", words):
        return (Kind.BUILD,)
    if any(kind is Kind.TYPECHECK for _, kind in found):
        return (Kind.TYPECHECK,)
    return (min(found)[1],) if found else ()
