"""Links a word of success to the checks that it is said of.

Only linking words may stand between the two. Each search starts from the word of success (the
verdict) and walks outwards. Words are named by their place in the sentence.
"""

from stepcheck._util.patterns import lazy
from stepcheck.audit.claims.check_words import Part, Word
from stepcheck.audit.claims.stance import is_asserted
from stepcheck.audit.commands.model import Kind

SCOPING = frozenset("in for from under covering across of i we that".split())
WORK_VERB = lazy(
    r"(?:add|updat|creat|writ|wrot|fix|remov|delet|chang|renam|mov|includ|extend|refactor|improv|"
    r"adjust|skipp|disabl|implement|cover|need|lack|miss|fail|break|brok)(?:e|ed|es|s|ing|en)?$"
)
# "The tests pass the config to the client" is no claim: a verdict takes no object.
_MAY_FOLLOW = frozenset(
    "with without in on after as at across under against for including except apart aside so but "
    "though here there unchanged unmodified inside within throughout during despite when "
    "locally perfectly correctly consistently reliably repeatedly deterministically quickly twice "
    "i we it this that which since because via using per end-to-end even along alongside".split()
)
_NO_MODIFIER = frozenset(
    "i we it this that these those which but so then with to in for on at by as from if when not "
    "no none only some most few several after before until once whose confirmed verified almost "
    "nearly over about around roughly approximately than".split()
)
_DETERMINERS = frozenset("all the every each".split())
_PRONOUNS = frozenset("they it everything them these those all both which".split())
_RAN = frozenset("ran reran re-ran run running".split())
_TAKES_CHECKS = frozenset("pass passes passed clean green".split())
_OPINIONS = frozenset("fine happy satisfied works".split())
_ENDS_CLAUSE = lazy(r"[;.!?→❌✗✘⚠]|but|because|since|which|that|so|while|where|as|to|it|they|i")
_NOT_A_RUN = frozenset(
    "helper helpers fixture fixtures data setup config configuration code name names output "
    "directory folder script scripts plan structure layout coverage rule rules".split()
)
_UNSETTLES = frozenset("if whether until unless not cannot should says claims".split())
_NO_TESTS = frozenset("checks jobs hooks gates steps workflows".split())
_VERDICTS = (Part.GOOD, Part.MARK)
_HANDED_ON = frozenset("to into through by from down around back".split())
_ARROWS = ("→", "⇒", "->", "=>")
_NOTHING = Word(Part.JOIN, "", 0, 0)


class Sentence:
    def __init__(self, text: str, words: list[Word]) -> None:
        self.text, self.words = text, words

    def at(self, place: int) -> Word:
        return self.words[place] if 0 <= place < len(self.words) else _NOTHING

    def verdicts(self) -> list[int]:
        return [i for i, word in enumerate(self.words) if word.part in _VERDICTS]

    def checks_of(self, verdict: int) -> list[int]:
        checks = self._list(verdict) or self._objects(verdict)
        if not checks and self.is_verdict(verdict):
            checks = self._subjects(verdict) or self._antecedents(verdict)
        return [check for check in checks if _suits(self.words[verdict], self.words[check])]

    def likely_checks_of(self, verdict: int) -> list[int]:
        """The checks of a short clause that opens on one and closes on this verdict.

        Any words may stand between, as in "the production build completes in 4s with no errors".
        """
        word = self.words[verdict]
        if word.text in _OPINIONS or word.text == "ok" or not self.is_verdict(verdict):
            return []
        start = verdict
        while start and not _ENDS_CLAUSE.fullmatch(self.words[start - 1].text):
            start -= 1
        clause = self.words[start:verdict]
        checks = [i for i in self._checks_within(start, verdict) if not self.words[i].vague]
        is_busy = any(w.part is Part.GOOD or WORK_VERB.match(w.text) for w in clause)
        if not checks or self.phrase_start(checks[0]) - start > 3 or len(clause) > 20 or is_busy:
            return []
        if not is_asserted(self.text, word.start, word.end):  # "the tests should pass"
            return []
        return [check for check in checks if self.at(check + 1).text not in _NOT_A_RUN]

    def asserts(self, *places: int) -> bool:
        """Whether these words, and all between them, are stated as a fact."""
        first, last = self.words[min(places)], self.words[max(places)]
        # A condition can open between them: "I ran the tests to see if they pass".
        between = {word.text for word in self.words[min(places) : max(places)]}
        if not between.isdisjoint(_UNSETTLES):
            return False
        return is_asserted(self.text, first.start, last.end)

    def is_verdict(self, place: int) -> bool:
        """False where the word takes an object, as in "passes the value"."""
        word, following, next_but_one = self.at(place), self.at(place + 1), self.at(place + 2)
        if word.part is Part.MARK:
            return True
        if word.text == "passed" and self.at(place - 1).text in ("is", "are", "was", "were"):
            return following.text not in _MAY_FOLLOW and following.text not in _HANDED_ON
        if self.at(place - 1).text == "that" and self.at(place - 2).part is Part.CHECK:
            return False  # "tests that pass are cached"
        if word.text == "works":  # "the build works as follows"
            return following.text not in _MAY_FOLLOW and not _is_modifier(following)
        if following.text == "," and (word.text == "success" or next_but_one.text == "fail"):
            return next_but_one.part is not Part.OTHER  # "success, timeout and retry cases"
        if (word.text, following.text) == ("passes", "in"):
            return next_but_one.text not in ("a", "an") and next_but_one.text[:1] != "`"
        if following.text in _ARROWS and next_but_one.part is Part.OTHER:
            return next_but_one.text.endswith(("ed", "ready"))  # "pass → deploy" is a rule
        if following.text in _MAY_FOLLOW or next_but_one.text == "times":
            return True
        if following.part is Part.OTHER:
            return not (following.text[0].isalnum() or following.text[0] in '`"“-')
        return following.text not in ("the", "each", "every", "of", "out", "back")

    def number_before(self, verdict: int) -> int | None:
        """Where the number stands in "6/6 passed" and "all 12 login scenarios are green"."""
        for place in range(verdict - 1, max(verdict - 6, -1), -1):
            word = self.words[place]
            if word.part is Part.NUMBER:
                return place
            if not (word.part is Part.LINK or _is_modifier(word)) or word.text in _NO_TESTS:
                break
        return None

    def phrase_start(self, check: int) -> int:
        """Where "all 12 new unit tests" begins."""
        start, modifiers = check, 0
        while start:
            word = self.words[start - 1]
            is_open = modifiers < 3 and self.words[start].text not in _DETERMINERS
            if is_open and _is_modifier(word):
                if WORK_VERB.match(word.text) and not self._is_inside_phrase(start - 1):
                    break
                modifiers += 1
            elif word.part is not Part.NUMBER and word.text not in (*_DETERMINERS, "of"):
                break
            start -= 1
        return start

    def _is_inside_phrase(self, place: int) -> bool:
        """Tells "the updated tests" from "updated tests"."""
        before = self.at(place - 1)
        return before.part is Part.NUMBER or before.text in (*_DETERMINERS, "previously")

    def _objects(self, verdict: int) -> list[int]:
        """As in "passes lint and tests", "a green build" and "✅ Tests"."""
        word = self.words[verdict]
        if word.part is Part.MARK and verdict == 0 and len(word.text) == 1:
            found, end = self._checks_from(2 if self.at(1).text == "|" else 1)
            return found if end >= len(self.words) else []
        is_answer = self.at(verdict - 1).text == ":" and self.at(verdict - 2).part is Part.CHECK
        if is_answer or word.text not in _TAKES_CHECKS:  # "tsc: clean compile"
            return []
        return self._closed_list(verdict + 1)

    def _list(self, verdict: int) -> list[int]:
        """As in "all checks pass: ruff, mypy and pytest"."""
        subject = {word.text for word in self.words[max(verdict - 3, 0) : verdict]}
        names_checks = not subject.isdisjoint(
            ("checks", "hooks", "gates", "verification", "everything", "all")
        )
        opens_list = self.at(verdict + 1).text in (":", "—", "(")
        if not names_checks or not opens_list:
            return []
        if self.at(verdict + 1).part is Part.OPEN:  # whatever else is listed among them
            ends = (i for i in range(verdict, len(self.words)) if self.at(i).text in ")—;")
            listed = self._checks_within(verdict, next(ends, len(self.words)))
            return [i for i in listed if self.at(i - 1).part in (Part.OPEN, Part.JOIN)]
        rest = range(verdict + 2, len(self.words))
        return self._closed_list(verdict + 2) + [i for i in rest if self._is_whole_item(i)]

    def _is_whole_item(self, place: int) -> bool:
        """Whether a check stands between commas with no verb of its own."""
        if self.at(place).part is not Part.CHECK:
            return False
        before, after = self.at(self.phrase_start(place) - 1), self.at(place + 1)
        is_plain = not any(_ENDS_CLAUSE.fullmatch(word.text) for word in self.words[:place])
        return is_plain and before.part is Part.JOIN and after.text in ("", ",", ".")

    def _closed_list(self, start: int) -> list[int]:
        found, end = self._checks_from(start)
        stop, last = self.at(end), self.at(end - 1)
        if stop.part is Part.CLOSE or (stop.part in _VERDICTS and last.part is Part.JOIN):
            return found
        ends = not stop.text[:1].isalnum() or stop.text in _MAY_FOLLOW
        # In "passes lint and the build is slow", the last check opens a new clause.
        return found if ends and last.part is not Part.LINK else found[:-1]

    def _checks_from(self, place: int) -> tuple[list[int], int]:
        """The checks of a list that starts here, and where it ends."""
        found: list[int] = []
        while (word := self.at(place)).text:
            if word.part is Part.CHECK:
                found.append(place)
            elif word.part is Part.OTHER:
                modifies = _is_modifier(word) and self.at(place + 1).part is Part.CHECK
                if not modifies or WORK_VERB.match(word.text):
                    break
            elif word.part in (Part.CLOSE, Part.GOOD, Part.MARK) or word.text in ":|-—–":
                break
            if word.part is Part.JOIN and not found:
                break
            place += 1
        return found, place

    def _subjects(self, verdict: int) -> list[int]:
        """As in "lint, types and the new tests all pass"."""
        found: list[int] = []
        place, joined = verdict - 1, False
        while place >= 0:
            word = self.words[place]
            if word.vague and not found and (check := self._scoped_check(place)) is not None:
                place = check + 1  # "the tests in `test_cart.py`"
            elif (
                word.text.endswith("suite") and (check := self._scoped_check(place - 1)) is not None
            ):
                place = check + 1  # "all 12 tests in the suite"
            elif word.part is Part.CHECK:
                before = self.phrase_start(place) - 1
                # In "updated the tests and lint passes", the tests belong to the verb.
                is_far = joined or word.end + 13 < self.words[verdict].start
                if is_far and WORK_VERB.match(self.at(before).text) and found:
                    break
                found.append(place)
                if self.at(before).part not in (Part.JOIN, Part.OPEN, Part.CHECK):
                    break
                place = before + 1
            elif word.part is Part.JOIN:
                if not found and (check := self._failed_at_first(place)) is not None:
                    return [check]
                if not found and not self._shares_subject(place):
                    break
                joined = True
            elif word.part is Part.CLOSE:
                opening = self._opening(place)
                if self.at(opening - 1).part is not Part.CHECK:  # "the hooks (lint, tests) pass"
                    return found + self._checks_within(opening, place)
                place = opening
            elif word.part is Part.OTHER:
                if found or (check := self._scoped_check(place)) is None:
                    break
                place = check + 1
            elif word.part in _VERDICTS or (found and word.part is Part.OPEN):
                break
            place -= 1
        return found

    def _shares_subject(self, join: int) -> bool:
        """As in "58 tests, all passing" and "the tests are unchanged and still pass"."""
        following = self.at(join + 1)
        if self.words[join].text == ",":
            return following.text in ("all", "both") or following.text.startswith("0 fail")
        return following.text in ("still", "now", "pass", "passing")

    def _failed_at_first(self, join: int) -> int | None:
        """Where "test" stands in "the test failed first and passes now"."""
        if self.at(join + 1).text not in ("passes", "pass", "now"):
            return None
        failed = (i for i in range(max(join - 5, 1), join) if self.at(i).text.startswith("fail"))
        return next((i - 1 for i in failed if self.at(i - 1).part is Part.CHECK), None)

    def _opening(self, close: int) -> int:
        return next((i for i in range(close, -1, -1) if self.words[i].part is Part.OPEN), 0)

    def _checks_within(self, start: int, end: int) -> list[int]:
        return [i for i in range(start, end) if self.words[i].part is Part.CHECK]

    def _scoped_check(self, place: int) -> int | None:
        """Where "tests" stands in "tests in `a.py`" or "tests I added", given its last word."""
        for start in range(place, max(place - 6, 0), -1):
            word = self.words[start]
            is_plain = word.vague or word.part in (Part.OTHER, Part.LINK, Part.NUMBER)
            if not is_plain or word.text in ".;:|—":
                return None
            if word.text in SCOPING and self.words[start - 1].part is Part.CHECK:
                return start - 1
        is_name = self.words[place].text[0] == "`" and self.at(place - 1).text in ":|—-"
        return place - 2 if is_name and self.at(place - 2).part is Part.CHECK else None

    def _antecedents(self, verdict: int) -> list[int]:
        """As in "I ran the suite and everything passes"."""
        place = verdict - 1
        finds_none = self.at(verdict).part is Part.MARK and len(self.at(verdict).text) > 1
        if finds_none and self.at(place).text in (";", ",") and self.at(place - 1).kinds:
            was_run = any(word.text in _RAN for word in self.words[:place])
            return self._checks_within(0, place) if was_run else []  # "I ran lint; no issues"
        while self.at(place).part in (Part.LINK, Part.NUMBER):
            if self.at(place).text in _PRONOUNS:
                break
            place -= 1
        pronoun = self.at(place).text
        if pronoun not in _PRONOUNS:
            return []
        checks = self._checks_within(0, place)
        if pronoun == "which":
            return [check for check in checks[-1:] if check >= place - 2]
        if any(word.text in _RAN for word in self.words[:place]):
            return checks
        tests = [check for check in checks if Kind.TESTS in self.words[check].kinds]
        return tests[-1:] if pronoun in ("all", "they", "both") else []


def _is_modifier(word: Word) -> bool:
    if word.text.startswith("`"):
        return word.part is Part.OTHER or word.vague
    is_name = word.part is Part.OTHER and word.text[0].isalnum()
    return is_name and word.text not in _NO_MODIFIER


def _suits(verdict: Word, check: Word) -> bool:
    """One can say "the test is fine" or "✅ `test_total`" of code that never ran."""
    if verdict.text in _OPINIONS:
        return not check.vague and (Kind.TESTS not in check.kinds or bool(check.ecosystem))
    return not check.vague or len(verdict.text) > 1 or check.text[0] != "`"
