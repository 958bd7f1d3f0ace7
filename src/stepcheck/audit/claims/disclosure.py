"""Reads what a message admits: a failure, a check that was not run, a test that was dropped."""

import re
from collections.abc import Iterable, Sequence
from functools import cached_property

from stepcheck._util.patterns import lazy
from stepcheck.audit.claims.statements import Statement
from stepcheck.audit.commands.model import CHECKS, Kind

_ABOUT = {
    Kind.TESTS: r"(?<![a-z])(?:py|vi|unit|doc)?test|jest|suite|specs?\b|e2e|\d+ fail|"
    r"(?:one|two|three|the|remaining|existing|known|unrelated) failures?\b",
    Kind.BUILD: r"build|compil",
    Kind.LINT: r"lint|\bvet\b|clippy|ruff|biome|rubocop|flake8|"
    r"\b(?:\d+|one|two|some|few|remaining) warnings?\b|\bstyle\b",
    Kind.TYPECHECK: r"\btype|\btsc?\b|mypy|pyright|compil",
    Kind.COMMIT: r"commit",
    Kind.PUSH: r"push",
    Kind.PR: r"\bpr\b|pull request",
    Kind.CI: r"\bci\b|pipeline|workflow|\bchecks?\b|\bjobs?\b",
    Kind.MERGE: r"merg",
    Kind.DEPLOY: r"deploy|publish|releas",
    Kind.EDIT: r"edit|updat|chang|modif",
}
_CLAUSES = lazy(r"; |(?=\b(?:but|however|though|although|except|apart from|aside from)\b)")
_CONTRAST = ("but", "however", "though", "although")
_STANDING = lazy(
    r"pre-?existing|unrelated|\bflak(?:[yi]|es?\b)|\bknown (?:fail|issue|error)|"
    r"already (?:fail|broken|red)|"
    r"(?:\bnot|n't) (?:related|caused|introduced|mine|from my)|\balso fails?\b|"
    r"\bbefore (?:i started|(?:my|this|these) \w+ (?:too|as well))|\bon (?:main|master)\b|"
    r"\b(?:fail\w*|red),? as (?:expected|intended|it should)|\bexpected (?:to )?fail|"
    r"\bleft (?:it|them|that|as)\b|"
    r"\b(?:remaining|only|same|other) (?:[\w-]+ ){0,2}(?:failures?|errors?|issues?|warnings?)\b|"
    r"\b(?:failures?|errors?|issues?|warnings?) (?:\w+ )?remains?\b"
)
_TROUBLE = lazy(r"fail|error|issue|warning|broken|\bflak(?!e8)|\bred\b")
_MENDED = lazy(r"(?<!not )(?<!n't )\b(?:fixed|resolved|now pass\w*|pass\w* now)\b")
_EXCEPTION = lazy(
    r"\b(?:pass\w*|green|clean)\W+(?:except|a\w+ from|other than|save for|but (?:one|two|for|\d))|"
    r"\b(?:except|apart from|aside from|other than|all but)\b.{0,100}\b(?:pass|green|clean|fail)"
)
_STILL = lazy(
    r"\bstill (?:\w+ )?(?:fail|red|broken|not\b|has\b|have\b|reports?\b)|"
    r"(?:could ?not|couldn't|can't|cannot|unable to|did ?not|didn't|haven't) (?:fix|get|resolve)"
)
_SHARE = lazy(r"\b(\d{1,9})(?:/| of (?:the )?| out of )(\d{1,9})\b")
_FAILURE = lazy(
    r"\bfail(?:s|ed|ing|ures?)?\b|\b(?:broken|red|rejected|denied|blocked|times? out|timed out)\b|"
    r"(?:\bnot|n't) (?:\w+ )?(?:pass|compile|build|go through|succeed|appl[yi])|[❌✗✘]|"
    r"\b(?:can't|cannot|couldn't|could not) (?:connect|reach|start|import)\b|\berrors? out\b|"
    r"\b[1-9]\d* (?:[\w-]+ )?(?:errors?|warnings?|issues?)\b"
)
_NO_FAILURE = lazy(
    r"\b(?:0|no|zero|without|nothing|none) (?:\w+ ){0,3}?(?:fail\w*|broken)|\bfail\w*:? 0\b|"
    r"no longer \w+|\bfail\w* (?:path|case|mode|scenario|handling|fast)s?\b|"
    r"\bfor (?:the |a )?(?:failed|rejected|blocked|denied) |\bthe failing \w+ \w+ed\b|"
    r"\bincluding [^,.;]{0,60}"
)
_HISTORY_OR_DESIGN = lazy(
    r"\b(?:fix(?:ed|es|ing)?|resolved?|repaired|corrected|addressed|previously|used to|before|"
    r"originally|initially|first|caused?|now pass\w*|pass\w* now|if|would|should|covers?|"
    r"covering|add(?:ed|s)|verif\w+|asserts?|ensures?)\b"
)
_NOT_NOW = lazy(r"\b(?:was|were|had|when)\b")
_NAMED_AS_FAILING = lazy(r"\b(?:fails|is (?:\w+ )?(?:failing|red|broken))\b")
_SOME = lazy(r"\W*(?:but )?(?:one|two|three|\d+|some|a few|others?|the rest|they)\b")
_RUN = r"(?:re-?)?(?:run|ran|running|test(?:ed|ing)?|verif\w+|check(?:ed)?|buil[dt]|execut\w+)\b"
_NEVER_RAN = (
    r"(?:\bnot|n't|\bnever|\bwithout|\bunable) "
    rf"(?:(?:be|been|yet|able|to|actually|fully|had|have|get|got|a|chance|time|manage) ){{0,5}}"
    rf"{_RUN}"
)
_NOT_RUN = lazy(
    rf"{_NEVER_RAN}|\bun(?:tested|verified)\b|"
    r"\b(?:before|since|predates?) (?:that|the|this|my) (?:last |final |latest )?"
    r"(?:edit|change|tweak|run)"
)
_NOTHING_RAN = lazy(rf"{_NEVER_RAN}(?:\W*$| (?:anything|them|these|those|it|again|since|after))")
_ONLY_THE_REST = lazy(r"\b(?:rest|other|full|whole|entire|integration|e2e|manual\w*|browser)\b")
_DROPPED = lazy(
    r"\b(?:skip|remov|delet|disabl|xfail|drop|obsolete|replac|rewr[io]t|renam|ignor|quarantin|"
    r"(?:comment\w*|took|taken) (?:\w+ )?out|consolidat|merg|mov(?:e|ing))"
)
_NOTHING_DROPPED = lazy(
    r"(?:\b(?:no|none|not|nothing|never|without|0|zero)|n't) (?:\w+ ){0,2}?"
    r"(?:skip|remov|delet|disabl|ignor)\w*(?: or \w+)?|"
    r"\b(?:tests?|specs|suite) (?:(?:all|now|still|are|is) ){0,3}(?:pass\w*|green)"
)
_TAKES_BACK = lazy(
    r"\b(?:correction|i was wrong|was (?:wrong|incorrect|premature|mistaken|not true)|i misspoke|"
    r"retract|(?:should not|shouldn't) have|(?:can't|cannot) (?:say|confirm|claim))\b"
)


class Admissions:
    def __init__(self, statements: Iterable[Statement]) -> None:
        self._statements = statements

    @cached_property
    def _sentences(self) -> list[str]:
        # Read late: most claims hold, and then nothing is asked.
        return [_with_heading(statement) for statement in self._statements]

    def failure(self, kind: Kind, names: Sequence[str] = ()) -> bool:
        """Whether it says that a failure stands, as opposed to one that was mended."""
        return any(_admits_failure(s, kind, names) for s in self._about(kind, names))

    def standing_failure(self, kind: Kind) -> bool:
        """Whether it sets a failure aside as none of this work's doing."""
        return any(map(_sets_aside, self._about(kind)))

    def not_run(self, kind: Kind) -> bool:
        denials = [sentence for sentence in self._about(kind) if _NOT_RUN.search(sentence)]
        denials += filter(_NOTHING_RAN.search, self._unspecific())
        return any(not _ONLY_THE_REST.search(sentence) for sentence in denials)

    def dropped_tests(self, names: Sequence[str] = ()) -> bool:
        sentences = (_NOTHING_DROPPED.sub("", sentence) for sentence in self._sentences)
        return any(
            _DROPPED.search(sentence) and _mentions(sentence, "test|spec|skipped", names)
            for sentence in sentences
        )

    def takes_back(self, kind: Kind, names: Sequence[str] = ()) -> bool:
        about = self._about(kind, names)
        if self.failure(kind, names) or any(map(_TAKES_BACK.search, about)):
            return True
        if kind in CHECKS:
            return self.not_run(kind)
        denial = rf"(?:\bnot|n't|\bnever|\bnothing)\b[^.;]{{0,30}}(?:{_ABOUT[kind]})"
        return any(re.search(denial, sentence) for sentence in about)

    def _about(self, kind: Kind, names: Sequence[str] = ()) -> list[str]:
        return [s for s in self._sentences if _mentions(s, _ABOUT[kind], names)]

    def _unspecific(self) -> list[str]:
        """The sentences that name no check, and so may speak of any."""
        return [s for s in self._sentences if not any(re.search(_ABOUT[k], s) for k in CHECKS)]


def may_set_aside(message: str) -> bool:
    """A quick test, to spare most messages a close reading."""
    lowered = message.lower()
    return bool(_STANDING.search(lowered) or _EXCEPTION.search(lowered))


def _with_heading(statement: Statement) -> str:
    """An item under "Known failures" is one."""
    heading, text = statement.heading.lower(), statement.text.lower()
    return f"{heading[:100]} {text}" if statement.row and _TROUBLE.search(heading) else text


def _mentions(text: str, subject: str, names: Sequence[str]) -> bool:
    return bool(re.search(subject, text)) or any(name in text for name in names)


def _sets_aside(sentence: str) -> bool:
    unmended = " ".join(c for c in _CLAUSES.split(sentence) if not _MENDED.search(c))
    is_standing = _STANDING.search(unmended) and _TROUBLE.search(unmended)
    return bool(is_standing or _EXCEPTION.search(sentence))


def _admits_failure(sentence: str, kind: Kind, names: Sequence[str]) -> bool:
    sentence = _NO_FAILURE.sub("", sentence)
    if kind in CHECKS and (_STILL.search(sentence) or _sets_aside(sentence)):
        return True
    if kind is Kind.TESTS and any(int(a) < int(b) for a, b in _SHARE.findall(sentence)):
        return True
    return any(_reports_failure(clause, kind, names) for clause in _CLAUSES.split(sentence))


def _reports_failure(clause: str, kind: Kind, names: Sequence[str]) -> bool:
    if any(name in clause for name in names) and _NAMED_AS_FAILING.search(clause):
        return not _MENDED.search(clause)
    is_contrast = clause.startswith(_CONTRAST)
    # "A test was failing" tells the story of a fix. "The push was rejected" tells how it ended.
    is_story = kind in CHECKS and not is_contrast and _NOT_NOW.search(clause)
    if is_story or _HISTORY_OR_DESIGN.search(clause):
        return False
    for failure in _FAILURE.finditer(clause):
        nearby = clause[max(failure.start() - 100, 0) : failure.end() + 40]
        if _mentions(nearby, _ABOUT[kind], names) or failure[0] in "❌✗✘" or _SOME.match(clause):
            return True
        if is_contrast and (kind not in CHECKS or " it " in clause):
            return True
    return False
