"""Reads how much a claim about a check covers: which tools, which tests, and how many."""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from stepcheck._language.reading import Reading
from stepcheck._language.sentences import Shape
from stepcheck._language.words import Word
from stepcheck._util.patterns import lazy
from stepcheck.audit.claims.assertion import Assertion, Voice
from stepcheck.audit.claims.tools import Own, checks_named
from stepcheck.audit.commands.model import CHECKS, Kind

_ROUGHLY = frozenset("over about around roughly approximately than ~ >".split())
_WHOLE = frozenset("full entire whole complete".split())
_NO_SCOPE = _WHOLE | frozenset(
    "existing my our your project repo repository project's automated local final single current "
    "previously a an the all every each both of suite gradle maven django rails junit xunit nunit "
    "xcode alle die der los las todos todas os as tous les des все".split()
)
_ENDS_PHRASE = frozenset(
    "i we it this that these those which but so then with to in for on at by as from and or after "
    "before is are was were has have now still also ran run reran re-ran running confirmed "
    "verified und y e et и".split()
)
_OPENS_PHRASE = frozenset("all the every each".split())
_SCOPING = frozenset("in for from under covering across".split())
_WRITTEN = frozenset("added wrote written updated created".split())
_ECOSYSTEMS = {
    **{name: name for name in ("python", "go", "rust", "ruby", "php", "swift", "elixir")},
    **dict.fromkeys(("javascript", "js", "ts", "node"), "javascript"),
    **dict.fromkeys(("java", "kotlin"), "jvm"),
}
_NUMBERS = ("<number>", "<all>")
_NOWHERE = Word("", "", "")
_OWN_PART = lazy(
    r"(?i)\bno new\b|\b(?:my|our|new|changed|modified|touched|edited) (?:\w+ )?"
    r"(?:files?|code|changes|lines)\b|\b(?:files?|code|lines) (?:that )?(?:i|we) \w"
)
# Such a test is a try of the program, which leaves no test run in the record.
_BY_HAND = lazy(
    r"(?i)\b(?:(?:manual|live|browser|sanity) test(?:s|ing)?|(?:smoke|quick|end-to-end|e2e) test)\b"
    r"(?! suite)"
)


def check_claims(kind: Kind, reading: Reading, own: Own) -> Iterator[Assertion]:
    """The claims of a sentence which says that this kind of check passed."""
    written = dict.fromkeys(word.written for word in reading.words if word.group == kind)
    named = [(w, check) for w in written for check in checks_named(w, own) if check.kind is kind]
    ecosystems = {check.ecosystem for _, check in named}
    claim = Assertion(
        kind,
        reading.text,
        _voice(kind, reading),
        ecosystem=ecosystems.pop() if len(ecosystems) == 1 else "",
        tools=tuple(dict.fromkeys(check.tool for _, check in named if check.tool)),
        commands=tuple(dict.fromkeys(w.strip("`") for w, check in named if check.is_command)),
    )
    if kind is not Kind.TESTS:
        yield replace(claim, scope=("new",)) if _OWN_PART.search(reading.text) else claim
        return
    for place in _subjects(reading.words):
        yield _about_tests(claim, reading.words, place, own)
    if kind not in reading.groups:
        count = _count_after(reading.words, -1)
        is_bare = kind not in reading.around and "<nought>" not in reading.groups
        voice = Voice.LABEL if count is None else Voice.TALLY
        yield replace(claim, count=count, voice=voice if is_bare else claim.voice)


def _voice(kind: Kind, reading: Reading) -> Voice:
    forms = [word.form for word in reading.words]
    if kind is Kind.TESTS and _BY_HAND.search(reading.text):
        return Voice.LABEL
    if kind is not Kind.TESTS and kind not in reading.groups and "build" not in reading.groups:
        return Voice.LABEL
    if forms[-1:] == ["typescript"] and len(forms) <= 2:  # "✅ TypeScript" may name a feature
        return Voice.LABEL
    has_result = not reading.groups.isdisjoint(("good", "not", "<nought>", *_NUMBERS))
    is_listed = any(form.startswith("<run") for form in forms) and not has_result
    return Voice.MENTION if is_listed and reading.sentence.shape is not Shape.TICKED else Voice.DID


def _subjects(words: Sequence[Word]) -> list[int]:
    """The places of the tests that a word of success follows, or else of the first ones."""
    places = [place for place, word in enumerate(words) if word.group == Kind.TESTS]
    places = [place for place in places if place - 1 not in places]  # "test suite"
    ends = (*places[1:], len(words))
    praised = [
        place
        for place, end in zip(places, ends, strict=False)
        if any(word.group == "good" for word in words[place:end])
    ]
    # In "all 12 tests in the suite pass", the suite only says where.
    inner = [p for p in praised if any(w.form in _SCOPING for w in words[max(p - 2, 0) : p])]
    outer = [places[max(places.index(p) - 1, 0)] if p in inner else p for p in praised]
    return list(dict.fromkeys(outer)) or places[:1]


def _about_tests(claim: Assertion, words: Sequence[Word], place: int, own: Own) -> Assertion:
    start = _phrase_start(words, place)
    before, after = words[start:place], _qualifier(words, place)
    names = [_name(w) for w in (*before, *after) if w.group not in _NUMBERS and w.written.isascii()]
    if _at(words, start - 1).form in ("and", "/", "+") and names:
        partner = _at(words, start - 2).form
        names += [partner] if partner in ("unit", "integration", "e2e") else []
    if _at(words, start - 1).form in _WRITTEN or _at(words, place + 1).form == "i":
        names.append("new")
    if words[place].form == "e2e":
        names.append("e2e")
    scope = [name for name in names if name not in _NO_SCOPE and name not in _ECOSYSTEMS]
    scope += [s for check in checks_named(words[place].written, own) for s in check.selectors]
    ecosystem = next((_ECOSYSTEMS[name] for name in names if name in _ECOSYSTEMS), "")
    count = _count_before(words, start, place) or _count_after(words, place)
    return replace(
        claim,
        count=count,
        is_total=not scope and _at(words, place - 2).form == "all",
        is_whole=not scope and not ecosystem and not _WHOLE.isdisjoint(names),
        scope=tuple(scope),
        ecosystem=claim.ecosystem or ecosystem,
    )


def _phrase_start(words: Sequence[Word], place: int) -> int:
    """Where "all 12 new unit tests" begins."""
    start = place
    while start > max(place - 5, 0) and _is_modifier(words[start - 1]):
        word, earlier = words[start - 1], _at(words, start - 2)
        is_inside = earlier.form in _OPENS_PHRASE or earlier.group in _NUMBERS
        if word.form in _WRITTEN and not is_inside:
            break
        if words[start].form in _OPENS_PHRASE and word.form not in _OPENS_PHRASE:
            break
        start -= 1
    return start


def _qualifier(words: Sequence[Word], place: int) -> Sequence[Word]:
    """The words that follow in "tests for the parser" and in "Tests: `cart`"."""
    place += _at(words, place + 1).group == Kind.TESTS
    following = _at(words, place + 1).form
    if following not in _SCOPING:
        is_named = following in ":|—-(" and _at(words, place + 2).form in ("<code>", "<file>")
        return words[place + 2 : place + 3] if is_named else ()
    end = place + 2
    while end < place + 6 and (_is_modifier(word := _at(words, end)) or word.form == "<run tests>"):
        end += 1
    return words[place + 2 : end]


def _is_modifier(word: Word) -> bool:
    is_plain = word.group not in ("good", "not", "if", *CHECKS) and word.form not in _ENDS_PHRASE
    return is_plain and (word.written[:1].isalnum() or word.form in ("<code>", "<file>"))


def _count_before(words: Sequence[Word], start: int, place: int) -> int | None:
    if {words[place].form, _at(words, place + 1).form} & {"suites", "files", "runs"}:
        return None
    for index in range(start, place):
        earlier = _at(words, index - 1).form
        # In "phase 2 tests", the number is part of a name.
        is_name = index > start and earlier not in _NO_SCOPE
        if words[index].group in _NUMBERS and not is_name and earlier not in _ROUGHLY:
            return _number(words[index])
    return None


def _count_after(words: Sequence[Word], place: int) -> int | None:
    """As in "tests: 42 passed" and "tests pass (42)"."""
    for index in range(place + 1, min(place + 9, len(words))):
        word, earlier, unit = words[index], _at(words, index - 1), _at(words, index + 1)
        if word.form == ";" or (word.group in CHECKS and word.group != Kind.TESTS):
            break
        is_name = _is_modifier(earlier) and earlier.form not in (*_NO_SCOPE, "got")
        if word.group in _NUMBERS and not is_name and earlier.form not in _ROUGHLY:
            counts = unit.group == "good" or unit.form in (")", "tests", "total")
            if counts or word.group == "<all>" or (place < 0 and earlier.form == "all"):
                return _number(word)
    return None


def _number(word: Word) -> int | None:
    digits = word.written.strip("`").partition("/")[0].replace(",", "")
    return int(digits) if digits.isdecimal() and len(digits) < 10 else None


def _name(word: Word) -> str:
    return word.written.strip("`").lower()


def _at(words: Sequence[Word], place: int) -> Word:
    return words[place] if 0 <= place < len(words) else _NOWHERE
