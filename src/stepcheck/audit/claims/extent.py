"""Reads how much a claim covers: which tests, and how many."""

from collections.abc import Iterator

from stepcheck.audit.claims.assertion import Assertion
from stepcheck.audit.claims.check_words import Part
from stepcheck.audit.claims.grammar import SCOPING, WORK_VERB, Sentence
from stepcheck.audit.commands.model import Kind

_NOT_ALL = frozenset("no none not some most few only almost nearly".split())
_ROUGHLY = frozenset("over about around roughly approximately than".split())
_WHOLE = frozenset(
    "existing full entire whole complete my our your project repo repository project's automated "
    "local final single current previously a an "
    "gradle maven django rails junit xunit nunit xcode".split()
)
_ECOSYSTEMS = {
    **{name: name for name in ("python", "go", "rust", "ruby", "php", "swift", "elixir")},
    **dict.fromkeys(("javascript", "js", "ts", "node"), "javascript"),
    **dict.fromkeys(("java", "kotlin"), "jvm"),
}
_GROUPS = ("suites", "files", "runs")


def claims_about(sentence: Sentence, place: int, verdict: int) -> Iterator[Assertion]:
    """The claims that a verdict makes of the check at this place."""
    check, start = sentence.at(place), sentence.phrase_start(place)
    if sentence.at(start - 1).text in _NOT_ALL:
        return
    own_scope = (*check.scope, "new") if " new " in sentence.at(verdict).text else check.scope
    for kind in check.kinds:
        if kind is not Kind.TESTS:
            yield Assertion(kind, sentence.text, scope=own_scope, ecosystem=check.ecosystem)
        elif (count := _count(sentence, start, place, verdict)) != 0:
            words = _narrowing(sentence, start, place, verdict)
            named = next((_ECOSYSTEMS[word] for word in words if word in _ECOSYSTEMS), "")
            scope = (*(word for word in words if word not in _ECOSYSTEMS), *own_scope)
            yield Assertion(
                kind,
                sentence.text,
                count=count,
                is_total=not scope and sentence.at(place - 2).text == "all",
                scope=scope,
                ecosystem=check.ecosystem or named,
            )


def as_count(number: str) -> int | None:
    """None for a rough one, such as "40+"."""
    digits = number.partition("/")[0].replace(",", "")
    return int(digits) if digits.isdecimal() and len(digits) < 10 else None


def _narrowing(sentence: Sentence, start: int, check: int, verdict: int) -> list[str]:
    around = sentence.words[start:check]
    if sentence.at(check + 1).text in SCOPING:
        around += sentence.words[check + 1 : verdict]
    words = [word.text for word in around if word.part is Part.OTHER or word.vague]
    before, partner = sentence.at(start - 1), sentence.at(start - 2)
    if words and before.part is Part.JOIN and partner.text in ("unit", "integration", "e2e"):
        words.append(partner.text)  # "unit and integration tests"
    if WORK_VERB.match(before.text):
        words.append("new")  # "added tests, all passing"
    return [word.strip("`") for word in words if word not in _WHOLE and word not in SCOPING]


def _count(sentence: Sentence, start: int, check: int, verdict: int) -> int | None:
    places = [] if sentence.at(check).text.endswith(_GROUPS) else list(range(start, check))
    places += [i for i in range(check + 1, verdict + 3) if _counts_tests(sentence, i, verdict)]
    for place in places:
        number, before = sentence.at(place), sentence.at(place - 1)
        # In "phase 2 tests" and "tests for ticket 77", the number is part of a name.
        is_name = before.part is Part.OTHER and place > start and before.text not in _WHOLE
        if number.part is Part.NUMBER and not is_name:
            return None if before.text in _ROUGHLY else as_count(number.text)
    return None


def _counts_tests(sentence: Sentence, place: int, verdict: int) -> bool:
    """For a number after the check: "tests: 42 passed", "tests pass (42)"."""
    unit = sentence.at(place + 1)
    if place > verdict + 1 and sentence.at(verdict + 1).part is not Part.OPEN:
        return False
    is_whole = unit.part in (Part.CLOSE, Part.GOOD) or "/" in sentence.at(place).text
    return is_whole or unit.text in ("tests", "total", "of", "out")
