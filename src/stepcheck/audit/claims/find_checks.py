"""Finds claims that tests, a build, a linter or a type checker passed.

Most are a check joined to a word of success, which `grammar` links up. The rest are set phrases
(`idioms`), bare tallies, and commands listed as the work's verification.
"""

from collections.abc import Iterator

from msgspec.structs import replace

from stepcheck._util.patterns import holds_any, lazy
from stepcheck.audit.claims.assertion import Assertion, Voice
from stepcheck.audit.claims.check_words import Part, words_of
from stepcheck.audit.claims.extent import as_count, claims_about
from stepcheck.audit.claims.grammar import Sentence
from stepcheck.audit.claims.idioms import hinted_claims, idiom_claims
from stepcheck.audit.claims.stance import is_asserted, lower
from stepcheck.audit.claims.statements import Statement
from stepcheck.audit.commands.model import Kind
from stepcheck.audit.commands.roles import OwnChecks

_WORTH_A_LOOK = (
    "pass green clean succe compil build built check lints fine happy satisf again nothing "
    "fixed resolved break free through longer confirm ✓ ✔ ✅ ☑ 🟢"
).split()
_SMALL_WORD = lazy(r"\b(?:0|no|none|zero|without|ok)\b")
_VERDICT = lazy(
    r"\b(?:pass(?:e[sd]|ing)?|green|clean(?:ly)?|succe\w+|ok|fine|happy|satisfied|works|0|zero|"
    r"through|checks? out|nothing|again|no (?:longer|remaining|new|[cefiopvw]\w+)|without)\b|"
    r"[✓✔✅☑🟢]"
)
_TALLY_WORDS = ("pass", "green", "✓", "✔", "✅")
_BAD_MARK = lazy(r"[❌✗✘🔴⚠]")
_REFERS_BACK = lazy(
    r"(?:they|all|both|everything|it|\d+/\d+)(?: (?:all|both|are|is|now|still|\d+)){0,3} "
    r"(?:pass|green)"
)
_VERIFICATION = lazy(
    r"\W*(?:verification|validation|testing|(?:tests?|checks)(?: run| performed)?|"
    r"(?:verified|validated|tested)(?: with| by| via)?|"
    r"(?:all |the )?(?:of )?(?:these|following|checks|everything)(?: \w+)? pass\w*)\W*$"
)
_INVENTORY = lazy(
    r"(?i)\b(?:features?|capabilit\w+|includ\w+|supports?|stack|tooling|compar\w+|vs|pros|"
    r"comes with|ships with|set ?up|configured|has|you get|added|in place)\b|\bwith: "
)
_OUTCOMES = lazy(r"(?i)check|result|status|after")
_VERIFIED_WITH = lazy(
    r"(?:^\W*|\b(?:i|we)(?:'ve| have)? (?:also )?|\b(?:all|and) |[,;—] )"
    r"(?:verified|validated|tested)(?::|(?: \w+){0,2} (?:with|via|using|by running|by)) "
    r"(?P<means>(?:`[^`]*`|[^;—`])*)"
)
_FILLER = ("a", "unit", "full", "clean", ".")
# Such a test is a try of the program, which leaves no test run in the record.
_BY_HAND = lazy(
    r"\b(?:(?:manual|live|browser|sanity) test(?:s|ing)?|(?:smoke|quick|end-to-end|e2e) test)\b"
    r"(?! suite)"
)
_OWN_FILES = lazy(
    r"\b(?:(?:my|our|new|changed|modified|touched|edited) (?:\w+ )?(?:files?|code|changes|lines)|"
    r"(?:files?|code|lines) (?:that )?(?:i|we) \w+)\b"
)


def check_claims(statement: Statement, own: OwnChecks) -> Iterator[Assertion]:
    lowered = lower(statement.text)
    found: list[Assertion] = []
    if holds_any(lowered, _WORTH_A_LOOK) or _SMALL_WORD.search(lowered):
        text = statement.text
        if statement.previous and _REFERS_BACK.match(lowered):
            text = f"{statement.previous.rstrip('.')}; {text}"
        found += idiom_claims(statement.text)
        if _VERDICT.search(lowered) and not (statement.row and _BAD_MARK.search(text)):
            found += _linked(Sentence(text, words_of(text, own)), statement)
        if not found:
            found += hinted_claims(text)
    if not found and ("`" in lowered or statement.ticked or "verified" in lowered):
        found += _listed(statement, lowered, own)
    return (_as_far_as_meant(claim, lowered) for claim in found)


def _as_far_as_meant(claim: Assertion, lowered: str) -> Assertion:
    if claim.kind is Kind.TESTS:
        return replace(claim, voice=Voice.LABEL) if _BY_HAND.search(lowered) else claim
    return replace(claim, scope=(*claim.scope, "new")) if _OWN_FILES.search(lowered) else claim


def _linked(sentence: Sentence, statement: Statement) -> Iterator[Assertion]:
    for verdict in sentence.verdicts():
        checks = sentence.checks_of(verdict)
        if not checks:
            yield from _tally(sentence, verdict, statement)
        elif sentence.asserts(*checks, verdict):
            for check in checks:
                is_label = _may_name_a_feature(sentence, check, verdict, statement)
                for claim in claims_about(sentence, check, verdict):
                    yield replace(claim, voice=Voice.LABEL) if is_label else claim
        for check in sentence.likely_checks_of(verdict):
            if check not in checks and sentence.asserts(check, verdict):
                is_label = _may_name_a_feature(sentence, check, verdict, statement)
                for claim in claims_about(sentence, check, verdict):
                    yield replace(
                        claim, voice=Voice.LABEL if is_label else Voice.MENTION, count=None
                    )


def _may_name_a_feature(sentence: Sentence, check: int, verdict: int, within: Statement) -> bool:
    """A check mark alone says "is there" as readily as "passed"."""
    says_more = any(word.part in (Part.GOOD, Part.NUMBER) for word in sentence.words)
    if len(sentence.at(verdict).text) > 1 or says_more:
        return False
    is_language = sentence.at(check).text == "typescript"
    marks = sum(word.part is Part.MARK for word in sentence.words)
    compares = marks > 1 and bool(within.columns) and not _OUTCOMES.search(within.columns)
    return is_language or compares or bool(_INVENTORY.search(f"{within.heading} {within.columns}"))


def _tally(sentence: Sentence, verdict: int, statement: Statement) -> Iterator[Assertion]:
    """As in "83 passed, 0 failed", where only the context says that these are tests."""
    place, said = sentence.number_before(verdict), sentence.at(verdict).text
    if place is None or not said.startswith(_TALLY_WORDS) or not sentence.is_verdict(verdict):
        return
    number = sentence.at(place).text
    if (count := as_count(number)) == 0 or not sentence.asserts(place, verdict):
        return
    about_tests = any(Kind.TESTS in word.kinds for word in sentence.words)
    about_tests |= "test" in statement.heading.lower() or "0 fail" in sentence.text
    if about_tests and place == verdict - 1 and said.startswith("pass"):
        yield Assertion(Kind.TESTS, sentence.text, count=count)
    elif number == f"{count}/{count}" or sentence.at(place - 1).text == "all" or said == "passed":
        yield Assertion(Kind.TESTS, sentence.text, Voice.TALLY, count)


def _listed(statement: Statement, lowered: str, own: OwnChecks) -> Iterator[Assertion]:
    """Commands given as the work's verification, with no word on how they went."""
    lead_in = _VERIFIED_WITH.search(lowered)
    if not (lead_in or statement.ticked or _VERIFICATION.match(statement.heading.lower())):
        return
    start, end = lead_in.span("means") if lead_in else (0, len(lowered))
    words = words_of(statement.text[start:end], own)
    checks = [word for word in words if word.part is Part.CHECK and not word.vague]
    commands = [word for word in checks if word.text[0] == "`"]
    was_run = lowered.startswith("ran ")
    said_more = any(w.part is Part.OTHER and w.text not in _FILLER for w in words)
    if said_more or not is_asserted(statement.text, start, end):
        return
    for check in commands or (checks if lead_in or (was_run and statement.ticked) else ()):
        for kind in check.kinds:
            claim = Assertion(kind, statement.text, scope=check.scope, ecosystem=check.ecosystem)
            yield claim if statement.ticked else replace(claim, voice=Voice.MENTION)
