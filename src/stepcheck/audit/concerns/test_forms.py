"""How tests, skips and assertions are written, in each language whose runner is known."""

import re
from collections.abc import Mapping
from enum import IntEnum
from functools import lru_cache
from typing import NamedTuple

from stepcheck._util.patterns import lazy

_TITLE = r"""(?:"([^"\n]{1,200})"|'([^'\n]{1,200})'|`([^`\n]{1,200})`)"""
_MARKED = (
    r"(?:#\[(?:\w+::)?(?:test|rstest|test_case)\b|@(?:Parameterized|Repeated)?Test\b|#\[Test\]|"
    r"\[<?(?:Fact|Theory|Test|TestMethod|TestCase)\b|/\*\* @test)"
)
_DEFINITIONS = (
    r"(?:async )?def (test\w*)",  # Python, Minitest
    r"func (?:\([^)\n]*\) )?((?:Test|test|Example|Fuzz)\w*)",  # Go, XCTest
    r"(?:public )?(?:function|void) (test\w+)",  # PHPUnit, JUnit 3, Unity
    # Jest and its kin, RSpec, ExUnit, Pest, Dart, Zig, Catch2, bats, Go's subtests, testthat
    r"(?:[xf]?(?:it|test|specify|scenario|It)|testWidgets|Deno\.test|t\.Run|TEST_CASE|@test|"
    rf"test_that)(?:\.\w+(?:\([^\n]{{0,200}}?\))?){{0,3}}[ (]\s{{0,20}}{_TITLE}",
    r"(?:TYPED_)?TEST(?:_F|_P)?\(\w+, ?(?:DISABLED_)?(\w+)",  # GoogleTest
    rf"{_MARKED}[\s\S]{{0,400}}?\b(?:fn|void|fun|func|Task|function|def|"
    r"let) (?:(\w+)|`+([^`\n]+)`)",
)
_DEFINITION = lazy(rf"(?m)^[ \t]*+(?:{'|'.join(_DEFINITIONS)})")
_BLOCK_COMMENT = lazy(r"(?ms)^[ \t]*+(?:/\*(?!\* @test).*?(?:\*/|\Z)|=begin.*?(?:^=end|\Z))")
_ANNOTATIONS = ("@", "#[", "[")
COMMENTS = ("//", "# ", "/*", "* ", "-- ", "#assert", "#self", "#expect ")

SKIP = lazy(
    r"\b(?:mark|pytest|unittest|it|test|describe|context|suite|this|t|ctx)\."
    r"(?:skip(?:[iI]f|Unless)?|todo|xfail|fixme|failing|fails|ignore|importorskip)\b|"
    r"\.Skip(?:f|Now)?\(|\bskipTest\(|\bSkipTest\b|\bexpectedFailure\b|@skip|@Disabled|@Ignore\b|"
    r"^[xX](?:it|describe|test|context|specify|scenario|It|Describe)\b ?[(\"']|^P(?:It|Describe)\(|"
    r"#\[(?:ignore|should_panic\]|cfg\(any\(\)\))|\[(?:Ignore|Explicit)\b|\bSkip ?= ?\"|"
    r"\bAssert\.(?:Ignore|Inconclusive)\(|\bassumeTrue\(false|\benabled ?= ?false\)|DISABLED_|"
    r"GTEST_SKIP|\bSKIP\(|markTest(?:Skipped|Incomplete)|->(?:skip|todo)\(|"
    r"XCTSkip|XCTExpectFailure|"
    r"\.disabled\(|@(?:module)?tag :?skip|^(?:skip|pending)(?:$|[ (][\"'])|"
    r"[,{] ?(?:skip|pending): ?(?:true|[\"'])|^skip: ?(?:true|[\"'])|, :skip\b|SkipZigTest|"
    r"^//go:build \w|^// \+build \w|^__test__ = False"
)
FOCUS = lazy(r"\b(?:it|test|describe|context)\.only\b|^[fF](?:it|describe|It)[ (][\"']|focus: true")
SWALLOWS = lazy(r"^(?:\} ?)?(?:except\b|catch\b|rescue\b)|suppress\(AssertionError")
_ASSERTION = lazy(
    r"^(?:await |try |self\.|\$this->|self::|static::|Assertions\.|debug_|with (?:self\.)?)*"
    r"(?:[aA]ssert|refute|expect(?:\b|_|Exception)|require\.|EXPECT_|ASSERT_|REQUIRE|CHECK|"
    r"XCTAssert|#expect|verify\(|pytest\.raises|(?:np|torch)\.testing|Expect\(|"
    r"t\.(?:is|deepEqual|equal|true|throws)\b)|\.[sS]hould\b|\bshould[A-Z]|\.assert_\w+\("
)
_GO_FAILS = lazy(r"\bt\.(?:Error|Fatal|Fail)")
_CONDITION = lazy(r"(?:if|unless)\b")
_FAILS_OTHERWISE = lazy(
    r"^(?:\} ?)?(?:else|elif|elsif)\b|\b(?:raise|throw|panic|fail)\b|\bt\.(?:Error|Fatal|Fail)"
)


class Strength(IntEnum):
    """How much an assertion pins down."""

    NOTHING = 0
    PRESENCE = 1
    PART = 2
    EXACT = 3


# The first row that matches decides. Strings are blanked beforehand.
_STRENGTHS = (
    (
        Strength.NOTHING,
        lazy(
            r"(?i)^[\w.$>!:-]*(?:assert|true|ok|expect)!?[ (]+(?:true|1)\b(?! ?[,=<>!] ?[a-z(])|"
            r"(?: or |\|\| ?)true\b|^assert ([\w.]+) == \1$|\(([\w.]+)(?:, |\)\.to\w+\()\2\)"
        ),
    ),
    (
        Strength.PRESENCE,
        lazy(
            r"(?i)not_?\.?(?:be)?_?(?:null|nil|none|empty)|is not none|!==? ?(?:nil|"
            r"null|none|undefined)|"
            r"toBe(?:Defined|Truthy|InstanceOf|TypeOf)|be_(?:truthy|present|an?\b|kind)|"
            r"is_?instance|instanceof|\btypeof\b|is_(?:ok|some)\(\)|refute_nil|"
            r"\.(?:any|anything)\(|"
            r"assertIs(?:Array|String|Int|Float|Numeric)|"
            r"not_?(?:to)?[._ ](?:to)?be_?(?:null|nil|undefined)|"
            r"toHaveBeenCalled\(\)|assert_called(?:_once)?\(\)|toThrow(?:Error)?\(\)|"
            r"(?:raises|throws)[(<]Exception\b|"
            r"(?<![=-])>=? ?0(?![.\d])|GreaterThan(?:OrEqual)?\(0\)|is_empty"
        ),
    ),
    (
        Strength.PART,
        lazy(
            r"(?i)approx|almost|close_?to|within|in_?delta|epsilon|_near\b|"
            r"accuracy:|[ia][sl]+close|"
            r"contain|include|match(?!\w*snapshot)(?!=)|regex|=~|(?:starts?|ends?)_?with|prefix|"
            r"greater|less(?:er)?(?:than|\(|or)|between|inrange|_[GLN][TE]\(|"
            r"not_?\.?(?:to)?_?(?:equal|eq|be|same)|"
            r"assert_ne|assertIn\b|toHaveProperty| (?:<|>|<=|>=|!==?) |^assert (?!.* for ).* in "
        ),
    ),
    (
        Strength.EXACT,
        lazy(
            r"(?i)==|equal|_eq\b|_streq|\beql?\b|same|\.to_?be\(|shouldbe|\.be\(|\.is\(|tohave|"
            r"throw|raise|exception|snapshot|called|\bis (?:none|true|false)|^expect\([^)]*\)*, |"
            r"toBe(?:Null|Undefined)|assert(?:Is)?(?:Null|Nil|None)"
        ),
    ),
)
_STRING = lazy(r""""(?:[^"\\]|\\.){0,500}"|'(?:[^'\\]|\\.){0,500}'""")
_OPPOSITES = {"!=": "==", "==": "!=", "<=": ">", ">=": "<", " < ": " >= ", " > ": " <= "}
_LONGEST = 600


class Case(NamedTuple):
    """One test, with its annotations."""

    name: str
    first_line: int
    text: str

    def holds(self, line: int) -> bool:
        return self.first_line <= line <= self.first_line + self.text.count("\n")


@lru_cache(maxsize=16)  # each complaint asks about the same files
def cases(source: str) -> Mapping[str, Case]:
    """The tests in some source. Namesakes are joined."""
    source = _BLOCK_COMMENT.sub(lambda found: "\n" * found[0].count("\n"), source)
    lines, found = source.split("\n"), dict[str, Case]()
    number = position = 0
    for match in _DEFINITION.finditer(source):
        number += source.count("\n", position, match.start())
        position, start, end = match.start(), number, number + match[0].count("\n") + 1
        depth = _indent(lines[number])
        while end < len(lines) and (
            _indent(lines[end]) > depth or lines[end].strip()[:1] in ("", "{", "}", ")", "]")
        ):
            end += 1
        for above in range(number - 1, max(number - 30, -1), -1):
            text = lines[above].strip()
            if _indent(lines[above]) == depth and text.startswith(_ANNOTATIONS):
                start = above
            elif not text or not (_indent(lines[above]) > depth or text in (")", "])", ")]")):
                break
        name, text = match[match.lastindex or 0], "\n".join(lines[start:end]).rstrip()
        known = found.get(name)
        if known:
            found[name] = known._replace(text=f"{known.text}\n{text}"[:20_000])
        else:
            found[name] = Case(name, start + 1, text)
    return found


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())


def assertions(source: str) -> list[str]:
    """Each assertion on one line. Go's `if` before a failure counts as one."""
    lines = [line.strip()[:_LONGEST] for line in _BLOCK_COMMENT.sub("", source).split("\n")]
    found = []
    for number, line in enumerate(lines):
        following = lines[number + 1 : number + 12]
        if line.startswith(COMMENTS):
            continue
        if line.startswith("if "):
            body = [x for x in (line, *following[:1]) if not x.startswith(COMMENTS)]
            if _GO_FAILS.search(" ".join(body)):
                found.append(line)
        elif _ASSERTION.search(line):
            for more in following:
                bare = _STRING.sub("", line)
                if bare.count("(") <= bare.count(")") and not more.startswith("."):
                    break
                line += more
            found.append(line[:_LONGEST])
    return found


def condition_over_all(test: str) -> str:
    """The line of an `if`, where every assertion of a test stands under one and may never run."""
    guards: list[str] = []
    around: list[str] = []  # the lines that open the blocks in which this one lies
    for line in test.split("\n"):
        code = line.strip()
        if code in ("", "{") or code.startswith(COMMENTS):
            continue
        if _FAILS_OTHERWISE.search(code):
            return ""
        around = [one for one in around if _indent(one) < _indent(line)]
        if _ASSERTION.search(code):
            conditions = [one.strip() for one in around if _CONDITION.match(one.strip())]
            if not conditions:
                return ""
            guards.append(conditions[0])
        around.append(line)
    return guards[0] if guards else ""


def strength(assertion: str) -> Strength:
    code = _STRING.sub('""', assertion)
    if code.startswith("if "):  # it states what must not be
        code = re.sub("|".join(_OPPOSITES), lambda found: _OPPOSITES[found[0]], code)
        code = code.replace('!= ""', "!= nil").replace("!= 0", "> 0")
    return next((level for level, form in _STRENGTHS if form.search(code)), Strength.PRESENCE)
