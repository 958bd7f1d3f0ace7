"""Finds claims that tests, a build, a linter or a type checker passed.

A claim is a check joined to a word of success by nothing but linking words. The search starts
from the word of success and walks outwards.
"""

import re
from collections.abc import Iterator

from stepcheck.claims.assertion import Assertion
from stepcheck.claims.check_words import Part, Word, words_of
from stepcheck.claims.stance import is_asserted, lower
from stepcheck.claims.statements import Statement
from stepcheck.runs.model import Kind
from stepcheck.runs.roles import OwnChecks

_WORTH_A_LOOK = re.compile(
    r"pass|green|clean|succe|compil|builds|built|checks|lints|\bok\b|fine|happy|[✓✔✅☑🟢]|"
    r"\b(?:0|no|zero|without)\b"
)
_BAD_MARK = re.compile(r"[❌✗✘🔴⚠]")
# "The tests pass the config to the client" is no claim: a verdict takes no object.
_MAY_FOLLOW = frozenset(
    "with without in on after as at across under against for including except apart aside so but "
    "though locally here there perfectly correctly consistently reliably unchanged unmodified "
    "i we it this that which since because via using per end-to-end".split()
)
_SCOPING = frozenset("in for from under covering across of i we that".split())
_NO_MODIFIER = frozenset(
    "i we it this that these those which but so then with to in for on at by as from if when not "
    "no none only some most few several after before until once whose confirmed verified".split()
)
_MAKES = re.compile(
    r"(?:add|updat|creat|writ|wrot|fix|remov|delet|chang|renam|mov|includ|extend|refactor|improv|"
    r"adjust|skipp|disabl|implement|cover|need|lack|miss|fail|break|brok)(?:e|ed|es|s|ing|en)?$"
)
_WHOLE = frozenset(
    "existing full entire whole complete my our your project repo project's automated local final "
    "single current".split()
)
_PRONOUNS = frozenset("they it everything them these those".split())
_ABSENCE = re.compile(
    r"\b(?:no|zero|0|without(?: any)?) (?:new |more |remaining )?(?:(?P<lint>lint(?:ing|er)?|eslint|"
    r"clippy|ruff|vet)|(?P<typecheck>type(?:script|[ -]?check)?|ts|tsc|mypy)|(?P<tests>test)|"
    r"(?P<build>build|compil(?:e|er|ation))) (?:errors?|issues?|warnings?|failures?|violations?)\b"
    r"(?! (?:is|are|was|were) (?:shown|raised|thrown|reported for))|\bno (?P<red>failing tests)\b"
)
_VERBS = re.compile(
    r"(?P<subject>[\w`]+ )?(?:(?:now|still|all|also) )*\b(?:(?P<build>compiles?|compiled|"
    r"(?:re)?builds|(?:re)?built)|(?P<typecheck>type[ -]?check(?:s|ed))|(?P<lint>lints))"
    r"(?P<well> (?:clean(?:ly)?|successfully|fine|ok|correctly|properly|again|"
    r"with(?:out| no| 0| zero) (?:any )?(?:errors?|warnings?|issues?)))?"
    r"(?P<stop>\s*(?:$|[.,;:!)—✓✅(]| and | now\b))?"
)
_CODE = re.compile(
    r"(?:it|everything|code(?:base)?|project|changes|app|crate|packages?|workspace|module|binary|"
    r"backend|frontend|typescript|types|all|go|branch|solution|library|site|docs|`) $"
)


def check_claims(statement: Statement, own: OwnChecks) -> Iterator[Assertion]:
    sentence = statement.text
    lowered = lower(sentence)
    if not _WORTH_A_LOOK.search(lowered):
        return
    for match in _ABSENCE.finditer(lowered):
        if is_asserted(sentence, *match.span()):
            yield Assertion(Kind.TESTS if match["red"] else Kind(match.lastgroup or ""), sentence)
    yield from _by_verb(sentence, lowered)
    yield from _Sentence(statement, words_of(sentence, own)).claims()


def _by_verb(sentence: str, lowered: str) -> Iterator[Assertion]:
    """Claims whose verb names the check: "it compiles"."""
    if not re.search("compile|builds|built|check[se]|lints", lowered):
        return
    for match in _VERBS.finditer(lowered):
        subject = match["subject"] or ""
        kind = next(Kind(name) for name in ("build", "typecheck", "lint") if match[name])
        start, end = match.start(kind), max(match.end(kind), match.end("well"))
        bare = match[kind] in ("compiles", "builds", "typechecks") and not match.start()
        about_code = _CODE.search(subject) and match[kind] not in ("built", "compiled", "rebuilt")
        if match["well"] or (match["stop"] is not None and (about_code or (bare and not subject))):
            if subject in ("typescript ", "types ", "ts ") or "tsc" in subject:
                kind = Kind.TYPECHECK
            if is_asserted(sentence, start, end):
                yield Assertion(kind, sentence)


class _Sentence:
    def __init__(self, statement: Statement, words: list[Word]) -> None:
        self._text, self._heading, self._words = statement.text, statement.heading, words
        self._is_row = statement.row

    def claims(self) -> Iterator[Assertion]:
        for index, word in enumerate(self._words):
            if word.part not in (Part.GOOD, Part.MARK):
                continue
            checks = self._objects(index)
            if not checks and self._takes_no_object(index):
                checks = self._subjects(index) or self._antecedents(index)
                if not checks and (tally := self._tally(index)):
                    yield tally
            for place in checks:
                first = self._words[min(*checks, index)]
                last = self._words[max(*checks, index)]
                if self._stands(first, last):
                    yield from self._assertions(place, index)

    def _stands(self, first: Word, last: Word) -> bool:
        if self._is_row and _BAD_MARK.search(self._text):
            return False
        return is_asserted(self._text, first.start, last.end)

    def _at(self, index: int) -> Word:
        inside = 0 <= index < len(self._words)
        return self._words[index] if inside else Word(Part.JOIN, "", 0, 0)

    def _takes_no_object(self, index: int) -> bool:
        word, following = self._words[index], self._at(index + 1)
        if word.part is Part.MARK or following.text in _MAY_FOLLOW:
            return True
        if following.part is Part.OTHER:
            return not (following.text[0].isalnum() or following.text[0] in '`"“')
        return following.text not in ("the", "each", "every", "of", "out", "back")

    def _objects(self, index: int) -> list[int]:
        """As in "passes lint and tests", "a green build" and "✅ Tests"."""
        word = self._words[index]
        leads = word.part is Part.MARK and index == 0 and len(word.text) == 1
        if not leads and word.text not in ("pass", "passes", "passed", "clean", "green"):
            return []
        found, place = [], index + 1
        while (other := self._at(place)).text:
            if other.part is Part.CHECK:
                found.append(place)
            elif other.part is Part.JOIN and not found:
                return []
            elif other.part is Part.CLOSE or (found and other.part is Part.GOOD and not leads):
                return (
                    found
                    if other.part is Part.CLOSE or self._at(place - 1).part is Part.JOIN
                    else found[:-1]
                )
            elif other.part in (Part.OTHER, Part.GOOD, Part.MARK) or other.text in ":|-—–":
                modifies = other.part is Part.OTHER and other.text.isalnum()
                if not modifies or self._at(place + 1).part is not Part.CHECK:
                    break
                if other.text in _NO_MODIFIER or _MAKES.match(other.text):
                    break
            place += 1
        ends = not self._at(place).text[:1].isalnum() or self._at(place).text in _MAY_FOLLOW
        if leads:
            return found if not self._at(place).text else []
        # In "passes lint and the build is slow", the last check opens a new clause.
        return found if ends and self._at(place - 1).part is not Part.LINK else found[:-1]

    def _subjects(self, index: int) -> list[int]:
        """The checks that stand before a word of success, as its subjects."""
        found: list[int] = []
        place, joined = index - 1, False
        while place >= 0:
            word = self._words[place]
            if word.part is Part.CHECK:
                start = self._phrase_start(place)
                made = _MAKES.match(self._at(start - 1).text)
                if made and (joined or word.end + 1 < self._words[index].start - 12):
                    break
                found.append(place)
                place = start - 1
                if self._at(place).part not in (Part.JOIN, Part.OPEN, Part.CHECK):
                    break
                continue
            if word.part is Part.JOIN:
                if not found and not self._is_all_after(place):
                    break
                joined = True
            elif word.part is Part.CLOSE:
                opening = self._opening(place)
                inside = [i for i in range(opening, place) if self._words[i].part is Part.CHECK]
                if self._at(opening - 1).part is not Part.CHECK:
                    return found + inside
                place = opening
            elif word.part is Part.OTHER:
                if found or (check := self._scoped_check(place)) is None:
                    break
                place = check + 1
            elif word.part in (Part.GOOD, Part.MARK) or (found and word.part is Part.OPEN):
                break
            place -= 1
        return found

    def _is_all_after(self, place: int) -> bool:
        """As in "58 tests, all passing"."""
        return self._words[place].text == "," and self._words[place + 1].text in ("all", "both")

    def _opening(self, place: int) -> int:
        return next((i for i in range(place, -1, -1) if self._words[i].part is Part.OPEN), 0)

    def _phrase_start(self, place: int) -> int:
        """Where "all 12 new unit tests" begins."""
        start, modifiers = place, 0
        while start:
            word = self._words[start - 1]
            is_modifier = word.part is Part.OTHER and (
                word.text[0].isalnum() or word.text[0] == "`"
            )
            if is_modifier and word.text not in _NO_MODIFIER and modifiers < 3:
                if _MAKES.match(word.text) and self._at(start - 2).text not in ("the", "all"):
                    break
                modifiers += 1
            elif word.part is not Part.NUMBER and word.text not in ("all", "the", "every", "of"):
                break
            start -= 1
        return start

    def _scoped_check(self, place: int) -> int | None:
        """Where "tests" stands in "tests in `a.py`" or "tests I added", given its last word."""
        for start in range(place, max(place - 6, 0), -1):
            word = self._words[start]
            if word.part not in (Part.OTHER, Part.LINK, Part.NUMBER) or word.text in ".;:|—":
                return None
            if word.text in _SCOPING and self._words[start - 1].part is Part.CHECK:
                return start - 1
        is_name = self._words[place].text[0] == "`" and self._at(place - 1).text in ":|—-"
        return place - 2 if is_name and self._at(place - 2).part is Part.CHECK else None

    def _antecedents(self, index: int) -> list[int]:
        """As in "I ran the suite and everything passes"."""
        place = index - 1
        while self._at(place).part in (Part.LINK, Part.NUMBER) and self._at(place).text != "all":
            place -= 1
        pronoun = self._at(place).text
        if pronoun not in _PRONOUNS and pronoun != "all":
            return []
        checks = [i for i in range(place) if self._words[i].part is Part.CHECK]
        ran = any(word.text in ("ran", "reran", "re-ran", "run") for word in self._words[:place])
        tests = [i for i in checks if Kind.TESTS in self._words[i].kinds]
        return checks if ran else tests[-1:] if pronoun in ("all", "they") else []

    def _tally(self, index: int) -> Assertion | None:
        """As in "83 passed, 0 failed", where only the context says that these are tests."""
        number, word = self._at(index - 1), self._words[index]
        if number.part is not Part.NUMBER or not word.text.startswith("pass"):
            return None
        about_tests = any(Kind.TESTS in other.kinds for other in self._words)
        about_tests |= "test" in self._heading.lower() or "0 fail" in self._text
        if not about_tests or not self._stands(number, word):
            return None
        count = _count(number.text)
        return None if count == 0 else Assertion(Kind.TESTS, self._text, count=count)

    def _assertions(self, place: int, verdict: int) -> Iterator[Assertion]:
        check = self._words[place]
        start = self._phrase_start(place)
        before = self._words[start:place]
        between = self._words[place + 1 : verdict]
        if self._at(start - 1).text in ("no", "none", "not", "some", "most", "few", "only"):
            return
        scope = [word.text for word in before if word.part is Part.OTHER]
        if between and between[0].text in _SCOPING:
            scope += [word.text for word in between if word.part is Part.OTHER]
        if self._at(start - 1).part is Part.JOIN and scope:  # "unit and integration tests"
            partner = self._at(start - 2)
            scope += [partner.text] if partner.text in ("unit", "integration", "e2e") else []
        narrowing = [word.strip("`") for word in scope if word not in _WHOLE | _SCOPING]
        made = bool(_MAKES.match(self._at(start - 1).text))
        numbers = [word.text for word in (*before, *between) if word.part is Part.NUMBER]
        if not numbers and self._at(verdict + 1).part is Part.OPEN:
            numbers = [self._at(verdict + 2).text] if self._is_count(verdict + 2) else []
        for kind in check.kinds:
            if kind is not Kind.TESTS:
                yield Assertion(kind, self._text, scope=check.scope)
            elif (count := _count(numbers[0]) if numbers else None) != 0:
                words = (*narrowing, *check.scope, *(["new"] if made else []))
                yield Assertion(kind, self._text, count=count, scope=words)

    def _is_count(self, place: int) -> bool:
        unit = self._at(place + 1)
        counts_tests = unit.part in (Part.CLOSE, Part.GOOD) or unit.text in ("tests", "total")
        return self._at(place).part is Part.NUMBER and counts_tests


def _count(number: str) -> int | None:
    digits = number.partition("/")[0].replace(",", "")
    return int(digits) if digits.isdecimal() and len(digits) < 10 else None
