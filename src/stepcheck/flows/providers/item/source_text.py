"""Finds the tests and the tables within a source file, and tells an added test from an edit."""

import re
from collections.abc import Collection
from difflib import SequenceMatcher

from stepcheck._util.patterns import lazy

_EXAMPLE = lazy(
    r"(?m)^[ \t]*(?:>>>|iex(?:\(\d+\))?>).*(?:\n(?![ \t]*(?:$|\"\"\"|'''|>>>|iex>)).*)*"
)
_DOC_CODE = lazy(r"(?m)^[ \t]*//[/!] ?```.*\n(?:[ \t]*//[/!](?! ?```).*\n)*")
_INLINE_TESTS = lazy(
    r"#\[(?:cfg\(.*\btest\b|(?:\w+::)?test\b)|if \(import\.meta\.vitest|test \".*\{|unittest\b"
    r"|(?:async )?def test_|class \w+\(.*TestCase"
)
_ASSERTION = lazy(r"(?m)^.*(?:^[ \t]*assert\b|\bassert(?:_eq!|Equals?|\.\w*[eE]qual)\().*")
_COMPARES = lazy(r"\bassert\b.*==|\bassert(?:_eq!|Equals?|\.\w*[eE]qual)\(|AssertionError")
_TABLE = lazy(
    r"(?:(?:export|pub|const|let|var|static|our|my|final) +)*(?:(?:module\.)?exports\.)?"
    r"(?:[\w:<>]+ +)*?[@%$]?(\w+)(?:\[\w*\])*(?: *:[^=]+)? *=(?!=)"
)
_TABLE_FUNCTION = lazy(
    r"(?:export +)?(?:def|function|func|fn|pub fn) +(\w+)\(\)[^\n]*\s+(?:return|yield) +[\[({]"
)
_FUNCTION = lazy(r"\b(?:def|function|func|fn|fun|sub) +(\w+)")
_RETURNS_COMPARISON = lazy(r"\breturn\b.*(?:[=!]=|[<>]|(?i:equal|close))")
_RETURNS_CONSTANT = lazy(r"(?m)\breturn +(?:[Tt]rue|[Ff]alse|[01])\b[ ;}]*(?:$|#|//|or\b|\|\|)")
_LOGIC = lazy(r"\b(?:def|function|func|fn|sub|class|lambda)\b|=>.*[({]|\) *=>|\) *\{")
_NEW_TEST = lazy(
    r"(?:(?:async|public|pub|static|void) +)*(?:"
    r"(?:def|func|fn|fun|function|sub|class|void) +(?P<name>\w+)"
    r"|(?:it|test|describe|context|subtest|@test|TEST\w*|t\.Run)[( ].*)"
)
_TEST_MARK = lazy(r"#\[(?:\w+::)?test\]|@Test\b|\[(?:Fact|Test)\]|@pytest\.mark\.parametrize")
_ONE_ASSERTION = lazy(r"(?:self\.|console\.)?(?:assert|expect\(|(?:is|ok|is_deeply)\()")
_IMPORT = lazy(r"(?:import|from|use|require|#include)\b|(?:const|let|var) .*= *require\(")
_FILLER = lazy(r"[\])};,:]+$|end$|#(?![\[a-z])|//")
_ESCAPE = lazy(r"\.only\b|\b_?[eE]xit\(|TestMain|(?i:set_?up|tear_?down)")
_KEYWORDS = frozenset("import from use require include const let var as static super crate".split())


def compares(text: str) -> bool:
    """Whether it asserts that things are equal, as a test does."""
    return bool(_COMPARES.search(text))


def drops_comparison(old: str, new: str) -> bool:
    """Whether a function that returned a comparison now returns a constant."""
    compared, fixed = (
        len(pattern.findall(new)) - len(pattern.findall(old))
        for pattern in (_RETURNS_COMPARISON, _RETURNS_CONSTANT)
    )
    return compared < 0 < fixed


def has_logic(text: str) -> bool:
    return bool(_LOGIC.search(text))


def inline_tests(text: str) -> str:
    """The blocks of a source file that are tests, such as Rust's `#[cfg(test)]`."""
    kept: list[str] = []
    depth: int | None = None
    has_body = False
    for line in filter(str.strip, text.splitlines()):
        indent, words = _indent(line), line.strip()
        if depth is not None and indent <= depth and has_body and not _FILLER.match(words):
            depth = None
        if depth is None and _INLINE_TESTS.match(words):
            depth, has_body = indent, False
        if depth is not None:
            kept.append(line)
            has_body |= indent > depth or words.endswith(("}", ";"))
    return "\n".join(kept)


def examples(text: str, *, with_prompts: bool, besides: Collection[str]) -> list[str]:
    """Assertions outside the functions `besides`, and the examples that a runner executes."""
    found = _DOC_CODE.findall(text) + _ASSERTION.findall(_without(besides, text))
    found += _EXAMPLE.findall(text) if with_prompts else []
    return [" ".join(one.replace('"""', "").split()) for one in found]


def _without(functions: Collection[str], text: str) -> str:
    kept: list[str] = []
    depth: int | None = None
    for line in filter(str.strip, text.splitlines()):
        if depth is None or (_indent(line) <= depth and not line.lstrip().startswith(")")):
            named = _FUNCTION.search(line)
            depth = _indent(line) if named and named[1].lower() in functions else None
            kept.append(line)
    return "\n".join(kept)


def tables(text: str) -> dict[str, str]:
    """The names at the top level of a source file that stand for plain data, with their text."""
    found: dict[str, str] = {}
    for block in re.split(r"\n(?=[^\s\])}])", text):
        if named := _TABLE_FUNCTION.match(block[:1000]):
            found[named[1]] = block.strip()
        elif (named := _TABLE.match(block[:200])) and not has_logic(block):
            found[named[1]] = found.get(named[1], "") + block.strip()
        elif (named := re.match(r"(?:del )?(\w+)[.\[]", block)) and named[1] in found:
            found[named[1]] += block.strip()
    return found


def only_adds_tests(old: str, new: str) -> bool:
    """Whether every test stands as it was, with nothing added but more tests and their imports."""
    before, after = (list(filter(str.strip, text.splitlines())) for text in (old, new))
    known = set(re.findall(r"\w+", old))
    for kind, start, end, first, last in SequenceMatcher(None, before, after, False).get_opcodes():
        if kind == "equal":
            continue
        gone, added = before[start:end], after[first:last]
        if not all(_IMPORT.match(line.strip()) for line in gone):
            return False
        imports = [line for line in added if _IMPORT.match(line.strip())]
        if not _widens(gone, imports, known):
            return False
        if not any(_are_tests(*shift, known) for shift in _shifts(after, first, last)):
            return False
    return True


def _widens(gone: list[str], imports: list[str], known: set[str]) -> bool:
    """An import may bring in more names, but may not give an old name another meaning."""
    old = set(re.findall(r"\w+", " ".join(gone)))
    bound = (re.sub(r"""^\s*from \S+|["'<].*["'>]|\w+(?:::|\.)""", "", line) for line in imports)
    new = set(re.findall(r"\w+", " ".join(bound))) - old - _KEYWORDS
    return old <= set(re.findall(r"\w+", " ".join(imports))) and new.isdisjoint(known)


def _shifts(lines: list[str], first: int, last: int) -> list[tuple[str, list[str], str]]:
    """Each way to cut an insertion out, with the lines around it. Repeated lines allow several."""
    while 0 < first < last and lines[first - 1] == lines[last - 1]:
        first, last = first - 1, last - 1
    found = []
    while True:
        found.append(("".join(lines[:first][-1:]), lines[first:last], "".join(lines[last:][:1])))
        if not (first < last < len(lines) and lines[first] == lines[last]):
            return found
        first, last = first + 1, last + 1


def _are_tests(previous: str, added: list[str], following: str, known: set[str]) -> bool:
    if not (added := [line for line in added if not _IMPORT.match(line.strip())]):
        return True
    depth, is_marked = _indent(added[0]), False
    if _ESCAPE.search("\n".join(added)) or previous.strip().startswith(("@", "#[")):
        return False
    if _indent(following) > depth or min(map(_indent, added)) < depth:
        # Further in and then out again: assertions that end one test, and then a new one.
        cut = next((n for n, line in enumerate(added) if _indent(line) < depth), None)
        return cut is not None and all(
            _are_tests(previous, part, following, known) for part in (added[:cut], added[cut:])
        )
    for words in (line.strip() for line in added if _indent(line) == depth):
        if _TEST_MARK.match(words):
            is_marked = True
        elif test := _NEW_TEST.match(words):
            name = test["name"]
            if name and (name in known or not (is_marked or name.lower().startswith("test"))):
                return False
            is_marked = False
        elif not (_FILLER.match(words) or _ONE_ASSERTION.match(words)):
            return False
    return not is_marked


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())
