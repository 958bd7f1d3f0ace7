"""Sorts the words of a sentence into the few classes that a claim about a check is made of."""

import re
from enum import StrEnum

from msgspec import Struct
from msgspec.structs import replace

from stepcheck._util.patterns import lazy
from stepcheck.audit.claims.stance import lower
from stepcheck.audit.commands import programs
from stepcheck.audit.commands.model import CHECKS, Kind
from stepcheck.audit.commands.programs import task_kinds
from stepcheck.audit.commands.roles import OwnChecks, identify
from stepcheck.audit.commands.wrappers import unwrap


class Part(StrEnum):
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
    ecosystem: str = ""
    vague: bool = False
    """It names code as readily as a run: "types", `test_total`."""


_NOUNS = {
    "tests": r"test (?:suites?|runs?|cases?|files?|results?)|(?:unit|doc)?tests?|suites?|specs|"
    r"testing|e2e(?! (?:test|suite|spec))",
    "typecheck": r"type[ -]?check(?:s|ing|er)?|types|typescript(?: compilation| checks?)?",
    "lint": r"lint(?:s|ing|ers?)?(?:(?:/| and | [&+] )(?:format(?:ting)?|fmt))?(?: checks?)?|"
    r"(?:go )?vet|clippy|biome",
    "build": r"(?:re)?builds?|compilation|compile",
}
_FAULTS = r"(?:error|issue|warning|failure|problem|violation|offen[cs]e|finding|complaint)s?"
_TOKENS = {
    "code": r"`[^`]*`",
    "quote": r'"[^"]*"|“[^”]*”',
    "mark": rf"[✓✔✅☑🟢]|(?:\b(?:with|reports?|found|shows?|has|gives?) )?\b(?:0|no|zero) "
    rf"(?:remaining |new )?{_FAULTS}\b(?! (?:in|about|from) | for \w+s\b)|"
    rf"\bwithout (?:any )?{_FAULTS}\b|"
    r"\bexit(?:s|ed)?(?: with)?(?: code)? 0\b",
    # Gradle ends every task with "build successful".
    "good": r"\b(?:(?:went|goes) through|checks? out|no longer fails?|working again)\b|"
    r"\b(?:reports|finds|found) nothing\b|"
    rf"\bno longer (?:complains|(?:reports|finds|shows) any {_FAULTS})(?=$|[.,;!])|"
    r"(?:(?<=` [→—–-] )|(?<=`: )|(?<=` \()|(?<= with ))build success(?:ful)?\b",
    "link": r"\b(?:fixed|updated|added|written) and(?= (?:now )?(?:pass|green))|"
    r"\b(?:(?:continues?|back) to|all (?:packages|crates|modules))\b|'s\b|[-=]+>|"
    r"\b(?:finishes|finished|ends|ended) with(?= build s)",
    "number": r"[~>]?\d[\d,]*\d(?:/\d+)?[+%]?(?!\w|\.\d)|[~>]?\d(?:/\d+)?\+?(?!\w|\.\d)",
    **{kind: rf"(?:{noun})(?![\w-]|[.:]\w|/[\w/-]+\.\w)" for kind, noun in _NOUNS.items()},
    "word": r"--\w[\w-]*|\w(?:[\w@-]|'(?!s (?:all |now )?(?:green|pass|clean))|"
    r":(?=\w)|[./](?=\w)(?!(?:lint|test|build|typecheck|vet)s?\b(?![.]|/(?!lint|test|build|type|vet))))*",
    "sign": r"[^\s\ufe0f]",
}
_ANY_TOKEN = "|".join(f"(?P<{name}>{pattern})" for name, pattern in _TOKENS.items())
_WORDS = lazy(rf"(?=\S)(?:{_ANY_TOKEN})")  # so that a space is not tried against them all
_TEST_NAME = lazy(r"(?:\S*[/:.])?(?:test_\w|Test[A-Z])\S*|\S*\w[._](?:test|spec)\.\w+")
_TASK_NAME = lazy(r"[a-z]+(?::[a-z][\w-]*)+|check-types|type-check|tests?|build|lint")
_PARTS = {
    Part.GOOD: "pass passes passed passing green clean cleanly succeed succeeds succeeded "
    "successful successfully success ok fine happy satisfied works",
    Part.JOIN: "and , + / & plus",
    Part.LINK: "all both each every the are is were was 's have has been now still also again too "
    "fully currently run runs ran came come comes back remain remains stay stays went gone turned "
    "already unaffected untouched check checks step status result results completed "
    "completes finished looks look of out total : - — – → = | …",
    Part.OPEN: "(",
    Part.CLOSE: ")",
}
_PART_OF = {word: part for part, words in _PARTS.items() for word in words.split()}
_TOOLS = {
    name: row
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
        return Word(Part.CHECK, text, start, end, (Kind(group),), tool, vague=text == "types")
    if group == "code":
        return _quoted(Word(Part.OTHER, text, start, end), sentence[start + 1 : end - 1], own)
    if group in ("mark", "number", "good", "link"):
        return Word(Part(group), text, start, end)
    if row := _TOOLS.get(text):
        scope = () if Kind.TESTS in row.kinds else (text,)
        return Word(Part.CHECK, text, start, end, row.kinds[:1], scope, row.ecosystem)
    if kinds := (_task(text) if ":" in text or "-" in text else ()):
        return Word(Part.CHECK, text, start, end, kinds)
    return Word(_PART_OF.get(text, Part.OTHER), text, start, end)


def _task(word: str) -> tuple[Kind, ...]:
    """The checks that a project's task is named for, as in `lint:fix` or `check-types`."""
    return task_kinds(word) if _TASK_NAME.fullmatch(word) else ()


def _quoted(word: Word, code: str, own: OwnChecks) -> Word:
    """Quoted code is a check if it names a test, or is a command that runs checks."""
    if _TEST_NAME.fullmatch(code):
        return replace(word, part=Part.CHECK, kinds=(Kind.TESTS,), scope=(code,), vague=True)
    if kinds := _task(code):
        return replace(word, part=Part.CHECK, kinds=kinds)
    commands = [
        tuple(arg for arg in part.split() if "=" not in arg or arg.startswith("-"))
        for part in code.split("&&")
    ]
    roles = [
        identify(unwrap(argv), own)
        for argv in commands
        if argv and (len(argv) > 1 or argv[0] in _TOOLS or argv[0] in (*_NOUNS, "make"))
    ]
    checks = [role for role in roles if role.kinds and role.kinds[0] in CHECKS]
    if not checks:
        return word
    return replace(
        word,
        part=Part.CHECK,
        kinds=tuple(dict.fromkeys(role.kinds[0] for role in checks)),
        scope=tuple(s for role in checks if Kind.TESTS in role.kinds for s in role.selectors),
        ecosystem=checks[0].ecosystem if len(checks) == 1 else "",
    )
