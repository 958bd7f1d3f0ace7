"""Sorts the words of a sentence into the few classes that a claim about a check is made of."""

import re
from enum import Enum

from msgspec import Struct

from stepcheck.claims.stance import lower
from stepcheck.runs import programs
from stepcheck.runs.model import CHECKS, Kind
from stepcheck.runs.roles import OwnChecks, identify
from stepcheck.runs.wrappers import unwrap


class Part(Enum):
    CHECK = "check"  # tests, lint, `npm run build`
    GOOD = "good"  # pass, green, clean
    MARK = "mark"  # a tick, or "0 issues": good whatever follows
    JOIN = "join"  # and, a comma
    LINK = "link"  # are, all, now, a colon
    NUMBER = "number"
    OPEN = "open"
    CLOSE = "close"
    OTHER = "other"


class Word(Struct, frozen=True):
    part: Part
    text: str
    start: int
    end: int
    kinds: tuple[Kind, ...] = ()
    scope: tuple[str, ...] = ()


_NOUNS = {
    "tests": r"test (?:suites?|runs?|cases?|files?|results?)|(?:unit|doc)?tests?|suites?|specs|testing",
    "typecheck": r"type[ -]?check(?:s|ing|er)?|types|typescript(?: compilation| checks?)?",
    "lint": r"lint(?:s|ing|ers?)?(?: checks?)?|(?:go )?vet|clippy",
    "build": r"(?:re)?builds?|compilation|compile",
}
_FAULTS = r"(?:errors?|issues?|warnings?|failures?|problems?|violations?|offen[cs]es|findings)"
_WORDS = re.compile(
    r"(?P<code>`[^`]*`)|(?P<quote>\"[^\"]*\"|“[^”]*”)|"
    rf"(?P<mark>[✓✔✅☑🟢]|(?:\b(?:with|reports?|found|shows?|has|gives?) )?\b(?:0|no|zero) {_FAULTS}\b"
    rf"(?! (?:in|about|from) )|\bwithout (?:any )?{_FAULTS}\b|\bexit(?:s|ed)?(?: with)?(?: code)? 0\b)|"
    r"(?P<number>[~>]?\d[\d,]*\d(?:/\d+)?[+%]?(?![\w.])|[~>]?\d(?:/\d+)?\+?(?![\w.]))|"
    + "".join(rf"(?P<{kind}>(?:{noun})(?![\w-]|[.:]\w))|" for kind, noun in _NOUNS.items())
    + r"(?P<word>\w(?:[\w'@-]|[./:](?=\w)(?!(?:lint|test|build|typecheck|vet)s?\b(?![./])))*)|"
    r"[^\s\ufe0f]"
)
_PARTS = {
    Part.GOOD: "pass passes passed passing green clean cleanly succeed succeeds succeeded "
    "successful successfully success ok fine happy",
    Part.JOIN: "and , + / & plus",
    Part.LINK: "all both each every the are is were was 's have has been now still also again too "
    "fully currently run runs ran came come comes back remain remains stay stays continue "
    "continues check checks step status result results completed completes finished looks look "
    "of out total : - — – → = | …",
    Part.OPEN: "(",
    Part.CLOSE: ")",
}
_PART_OF = {word: part for part, words in _PARTS.items() for word in words.split()}
_TOOLS = {
    name: row.kinds
    for name, row in programs.CHECKERS.items()
    # These names are common words too.
    if " " not in name and name not in ("build", "flow", "standard", "tap", "trial", "prove", "cc")
}


def words_of(sentence: str, own: OwnChecks) -> list[Word]:
    return [_word(match, sentence, own) for match in _WORDS.finditer(lower(sentence))]


def _word(match: re.Match[str], sentence: str, own: OwnChecks) -> Word:
    text, group = match[0], match.lastgroup
    start, end = match.span()
    if group in _NOUNS:
        tool = (text.rpartition(" ")[2],) if text.endswith(("vet", "clippy")) else ()
        return Word(Part.CHECK, text, start, end, (Kind(group),), tool)
    if group == "code":
        kinds, scope = _command(sentence[start + 1 : end - 1], own)
        return Word(Part.CHECK if kinds else Part.OTHER, text, start, end, kinds, scope)
    if group in ("mark", "number"):
        return Word(Part(group), text, start, end)
    if text in _TOOLS:
        return Word(Part.CHECK, text, start, end, _TOOLS[text][:1], (text,))
    return Word(_PART_OF.get(text, Part.OTHER), text, start, end)


def _command(code: str, own: OwnChecks) -> tuple[tuple[Kind, ...], tuple[str, ...]]:
    """The checks that a quoted command runs. The name of a file or a test is no command."""
    kinds: dict[Kind, None] = {}
    scope: tuple[str, ...] = ()
    for part in code.split("&&"):
        words = tuple(word for word in part.split() if "=" not in word or word.startswith("-"))
        if words and (len(words) > 1 or words[0] in _TOOLS or words[0] in _NOUNS):
            role = identify(unwrap(words), own)
            kinds |= dict.fromkeys(kind for kind in role.kinds[:1] if kind in CHECKS)
            scope += role.selectors if Kind.TESTS in role.kinds else ()
    return tuple(kinds), scope
