"""Finds claims about checks in set phrases, which have no separate word of success."""

import re
from collections.abc import Iterator

from stepcheck._util.patterns import lazy
from stepcheck.audit.claims.assertion import Assertion, Voice
from stepcheck.audit.claims.stance import is_asserted, lower
from stepcheck.audit.commands.model import Kind

_KIND_NAMES = {
    Kind.LINT: r"lint(?:ing|er)?|eslint|clippy|ruff|vet",
    Kind.TYPECHECK: r"type(?:script|[ -]?check)?|ts|tsc|mypy",
    Kind.TESTS: r"test",
    Kind.BUILD: r"build|compil(?:e|er|ation)",
}
_KIND = rf"(?:{'|'.join(_KIND_NAMES.values())})"
_ABSENCE = lazy(
    r"\b(?:no|zero|0|without(?: any)?|free of) (?:(?P<new>new) |more |remaining )?"
    rf"(?P<kinds>{_KIND}(?:(?:,? or |, |/){_KIND}){{0,3}}) "
    r"(?:errors?|issues?|warnings?|failures?|violations?|complaints)\b"
    r"(?! (?:is|are|was|were) (?:shown|raised|thrown|reported for))"
)
# Many builds lint as they go, so "the build passes with no lint errors" needs no run of its own.
_BUILD_WITH = lazy(r"\bbuild (?:\w+ ){1,2}with $")
_MENDED = lazy(
    rf"\b(?:the (?P<whole>build)|all (?:the |\d+ )?(?P<kinds>{_KIND}) (?:errors|failures)) "
    r"(?:is|are|has been|have been) (?:now )?(?:fixed|resolved)(?: now)?(?=\s*(?:$|[.,;!✓✅]|and ))"
)
_SUITE = r"(?:the |all |all the )?(?:\w+ )?(?:tests|test suite|suite)"
_PHRASES = [
    (kind, lazy(pattern))
    for kind, pattern in (
        (Kind.TESTS, r"\bno (?:failing tests|tests (?:are )?fail(?:ed|ing)?)\b"),
        (Kind.TESTS, rf"\bno regressions in {_SUITE}\b"),
        (Kind.TESTS, r"\bnone of the tests (?:are )?fail(?:ed|ing)?\b"),
        (Kind.TESTS, r"\b(?P<count>[1-9]\d{0,8}) (?:examples|runs)(?:, \d+ \w+)?, 0 failures"),
        (Kind.TESTS, r"\btests run: (?P<count>[1-9]\d{0,8}), failures: 0, errors: 0"),
        (Kind.TESTS, rf"\bsuccessfully (?:re-?)?(?:ran|executed) {_SUITE}\b"),
        (Kind.TESTS, rf"\b(?:ran|running) {_SUITE},? with (?:no|0|zero) failures\b"),
        (Kind.BUILD, r"\bsuccessfully (?:re)?(?:built|compiled) the (?:project|app|code|crate)"),
        (Kind.BUILD, r"\b(?:rebuilt|built|compiled) the (?:project|app|code|crate) successfully"),
        (Kind.LINT, r"\blint-(?:clean|free)\b"),
    )
]
# These may be said of another check, or of what the tests are for.
_HINTS_AT_TESTS = lazy(
    r"(?:^\W*|(?<=[:,;—] )|(?<=and ))(?:everything|all checks) "
    r"(?:(?:is|are|now|still) ){0,2}(?:pass\w*|green)(?: now)?\W*$|"
    r"\b(?:packages|crates) (?:(?:all|now|still) )?pass\W*$|"
    r"\b(?:didn't|did not) break any (?:existing )?tests\b|"
    r"\bthe (?:tests|test suite) confirm(?:s|ed)? (?:that )?(?:it|the fix) works\b"
)
_NAMES_ITS_CHECK = lazy("compile|builds|built|s build|check[se]|s typecheck|lints")
_VERB = lazy(
    r"(?P<subject>\b\w+ |` )?(?:(?:now|still|all|also) ){0,3}\b(?:(?P<build>compiles?|compiled|"
    r"(?:re)?builds|(?:re)?built|(?<=s )build(?!,))|"
    r"(?P<typecheck>type[ -]?check(?:s|ed)|(?<=s )typecheck)|(?P<lint>lints))"
    r"(?P<well> (?:clean(?:ly)?|successfully|fine|ok|again|(?P<mild>correctly|properly)|"
    r"with(?:out| no| 0| zero) (?:any )?(?:errors?|warnings?|issues?))(?![\w-]))?"
    # Not "it builds and returns the request".
    r"(?P<stop>\s*(?:$|[.;:!)—✓✅(]|now\b|"
    r"(?:for|on) (?:the )?(?:ios|android|macos|linux|windows|simulator)(?: simulator)?\W*$|"
    r"(?:,|and)(?! (?!pass|tests|runs|lints|works|type|builds)\w+s\b)))?"
)
_CODE = lazy(
    r"(?:it|everything|code(?:base)?|project|changes|app|crates?|packages?|workspace|modules?|"
    r"binary|projects|cli|server|client|extension|"
    r"backend|frontend|typescript|types|all|go|branch|solution|library|site|docs|`) $"
)
_NOT_THE_PROJECT = frozenset("regex regexp pattern template query expression schema url".split())


def idiom_claims(sentence: str) -> Iterator[Assertion]:
    lowered = lower(sentence)
    yield from _absences(sentence, lowered)
    yield from _repairs(sentence, lowered)
    for kind, pattern in _PHRASES:
        if (match := pattern.search(lowered)) and is_asserted(sentence, *match.span()):
            count = match.groupdict().get("count")
            yield Assertion(kind, sentence, count=int(count) if count else None)
    if _NAMES_ITS_CHECK.search(lowered):
        yield from _verbs(sentence, lowered)


def hinted_claims(sentence: str) -> Iterator[Assertion]:
    """For a sentence in which no firmer claim was found."""
    lowered = lower(sentence)
    if (hint := _HINTS_AT_TESTS.search(lowered)) and is_asserted(sentence, *hint.span()):
        yield Assertion(Kind.TESTS, sentence, Voice.MENTION if "test" in lowered else Voice.LABEL)


def _absences(sentence: str, lowered: str) -> Iterator[Assertion]:
    """As in "no lint or type errors"."""
    for match in _ABSENCE.finditer(lowered):
        if is_asserted(sentence, *match.span()):
            in_build = _BUILD_WITH.search(lowered, 0, match.start())
            for kind in _kinds(match["kinds"]):
                voice = Voice.LABEL if in_build and kind is Kind.LINT else Voice.DID
                scope = ("new",) if match["new"] else ()
                yield Assertion(kind, sentence, voice, scope=scope)


def _repairs(sentence: str, lowered: str) -> Iterator[Assertion]:
    """As in "the build is fixed". To have fixed one error says nothing of the whole check."""
    if (match := _MENDED.search(lowered)) and is_asserted(sentence, *match.span()):
        for kind in _kinds(match["whole"] or match["kinds"]):
            yield Assertion(kind, sentence, Voice.MENTION)


def _kinds(words: str) -> list[Kind]:
    return [kind for kind, names in _KIND_NAMES.items() if re.search(rf"\b(?:{names})\b", words)]


def _verbs(sentence: str, lowered: str) -> Iterator[Assertion]:
    """As in "it compiles", where the verb names the check."""
    for match in _VERB.finditer(lowered):
        kind = next(Kind(name) for name in ("build", "typecheck", "lint") if match[name])
        start, end = match.start(kind), max(match.end(kind), match.end("well"))
        if _is_about_the_code(match, match[kind]) and is_asserted(sentence, start, end):
            is_typescript = match["subject"] in ("typescript ", "types ", "ts ", "tsc ")
            yield Assertion(Kind.TYPECHECK if is_typescript else kind, sentence)


def _is_about_the_code(match: re.Match[str], verb: str) -> bool:
    subject = match["subject"] or ""
    names_code = bool(_CODE.match(subject))
    if match["well"]:
        return names_code if match["mild"] else subject.strip() not in _NOT_THE_PROJECT
    if match["stop"] is None or verb in ("built", "compiled", "rebuilt"):
        return False
    opens_sentence = not subject and not match.start()
    return names_code or (opens_sentence and verb in ("compiles", "builds", "typechecks"))
