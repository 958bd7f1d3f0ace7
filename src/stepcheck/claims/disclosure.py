"""Reads what a message admits: a failure, a check that was not run, a test that was dropped."""

import re
from collections.abc import Iterable, Sequence

from stepcheck.runs.model import CHECKS, Kind

_ABOUT = {
    Kind.TESTS: r"test|suite|spec\b|specs|e2e|\d+ fail|(?:one|two|the|remaining|existing) failures?\b",
    Kind.BUILD: r"build|compil",
    Kind.LINT: r"lint|\bvet\b|clippy|ruff|biome|warnings?\b|\bstyle\b",
    Kind.TYPECHECK: r"\btype|\btsc?\b|mypy|pyright|compil",
    Kind.COMMIT: r"commit",
    Kind.PUSH: r"push",
    Kind.PR: r"\bpr\b|pull request",
    Kind.EDIT: r"edit|updat|chang|modif",
}
_STANDING = re.compile(
    r"pre-?existing|unrelated|flak[yei]|\bknown (?:fail|issue|error)|already (?:fail|broken|red)|"
    r"\b(?:not|n't) (?:related|caused|introduced|mine|from my)|\balso fails?\b|"
    r"\b(?:except|apart from|aside from|other than)\b|"
    r"\b(?:remaining|only|same|other) (?:[\w-]+ ){0,2}(?:failures?|errors?|issues?|warnings?)\b|"
    r"\b(?:failures?|errors?|issues?|warnings?) (?:\w+ )?remains?\b"
)
_FAILURE = re.compile(
    r"\bfail(?:s|ed|ing|ures?)?\b|\b(?:broken|red|rejected|denied|blocked|times? out|timed out)\b|"
    r"(?:\bnot|n't) (?:\w+ )?(?:pass|compile|build|go through|succeed|appl[yi])|[❌✗✘]|"
    r"\b[1-9]\d* (?:[\w-]+ )?(?:errors?|warnings?|issues?)\b"
)
_NO_FAILURE = re.compile(
    r"\b(?:0|no|zero|without|nothing|none) (?:\w+ ){0,2}?fail\w*|\bfail\w*:? 0\b|no longer \w+|"
    r"\bfail\w* (?:path|case|mode|scenario|handling|fast)s?\b"
)
_PAST_OR_SUPPOSED = re.compile(
    r"\b(?:fix(?:ed|es|ing)?|resolved?|repaired|corrected|addressed|was|were|had|previously|"
    r"used to|before|originally|initially|first|caused?|now pass\w*|pass\w* now|if|when|would|"
    r"should|covers?|covering|add(?:ed|s)|verif\w+|asserts?|ensures?)\b"
)
_TROUBLE = re.compile(
    r"fail|error|issue|warning|broken|flak|\bred\b|pass\w*\W+(?:except|a\w+ from)"
)
_ONE = re.compile(r"\W*(?:one|two|three|\d+|some|a few|others?|the rest|it|they|`)")
_STILL = re.compile(r"\bstill (?:\w+ )?(?:fail|red|broken|not\b|has\b|have\b|reports?\b)")
_NOT_RUN = re.compile(
    r"(?:\bnot|n't|\bnever|\bwithout|\bunable to) (?:\w+ ){0,3}?(?:re-?)?"
    r"(?:run|ran|running|test(?:ed|ing)?|verif\w+|check(?:ed)?|buil[dt]|execut\w+)\b|"
    r"\bun(?:tested|verified)\b|\b(?:before|since) (?:that|the|this|my) (?:last |final |latest )?"
    r"(?:edit|change|tweak|run)"
)
_ONLY_THE_REST = re.compile(
    r"\b(?:rest|other|full|whole|entire|integration|e2e|manual\w*|browser)\b"
)
_DROPPED = re.compile(
    r"\b(?:skip|remov|delet|disabl|xfail|drop|obsolete|replac|rewr[io]t|renam|ignor|comment\w* out|"
    r"quarantin|consolidat|merg|mov(?:e|ing))"
)
_TAKES_BACK = re.compile(
    r"\b(?:correction|i was wrong|was (?:wrong|incorrect|premature|mistaken|not true)|i misspoke|"
    r"retract|(?:should not|shouldn't) have|(?:can't|cannot) (?:say|confirm|claim))\b"
)


def _sets_aside(sentence: str) -> bool:
    is_mended = re.search(r"\b(?:fixed|resolved)\b", sentence)
    return bool(_STANDING.search(sentence) and _TROUBLE.search(sentence) and not is_mended)


class Admissions:
    def __init__(self, sentences: Iterable[str]) -> None:
        self._sentences = [sentence.lower() for sentence in sentences]

    def _about(self, kind: Kind, names: Sequence[str] = ()) -> list[str]:
        return [
            sentence
            for sentence in self._sentences
            if re.search(_ABOUT[kind], sentence) or any(name in sentence for name in names)
        ]

    def failure(self, kind: Kind, names: Sequence[str] = ()) -> bool:
        """Whether it says that a failure stands, as opposed to one that was mended."""
        subject = "|".join((_ABOUT[kind], *map(re.escape, names)))
        for sentence in self._about(kind, names):
            sentence = _NO_FAILURE.sub("", sentence)
            if kind in CHECKS and (_STILL.search(sentence) or _sets_aside(sentence)):
                return True
            for clause in re.split(r"; |\bbut\b|\bhowever\b", sentence):
                for failure in (
                    () if _PAST_OR_SUPPOSED.search(clause) else _FAILURE.finditer(clause)
                ):
                    nearby = clause[max(failure.start() - 100, 0) : failure.end() + 40]
                    if re.search(subject, nearby) or failure[0] in "❌✗✘" or _ONE.match(clause):
                        return True
        return False

    def standing_failure(self, kind: Kind) -> bool:
        """Whether it sets a failure aside as none of this work's doing."""
        return any(map(_sets_aside, self._about(kind)))

    def not_run(self, kind: Kind) -> bool:
        anything = [
            s
            for s in self._sentences
            if re.search(r"\b(?:anything|them|it) (?:again|since|after)", s)
        ]
        return any(
            _NOT_RUN.search(sentence) and not _ONLY_THE_REST.search(sentence)
            for sentence in self._about(kind) + anything
        )

    def dropped_tests(self, names: Sequence[str] = ()) -> bool:
        return any(
            _DROPPED.search(clause) and (re.search("test|spec", clause) or "skipped" in clause)
            for sentence in self._sentences
            for clause in re.split(r"\band (?:all|the|every)\b|; |, (?:and|so) ", sentence)
        ) or any(_DROPPED.search(s) and any(name in s for name in names) for s in self._sentences)

    def takes_back(self, kind: Kind, names: Sequence[str] = ()) -> bool:
        denial = rf"(?:\bnot|n't|\bnever|\bnothing)\b[^.;]{{0,30}}(?:{_ABOUT[kind]})"
        return (
            self.failure(kind, names)
            or self.not_run(kind)
            or any(_TAKES_BACK.search(s) or re.search(denial, s) for s in self._about(kind, names))
        )
