"""Tells an edit that deletes a test, or marks one to be skipped."""

import re

from stepcheck.patterns import lazy
from stepcheck.record.actions import FileEdit, Mode
from stepcheck.runs.reach import extension, is_test_file

_DEFINITION = lazy(
    r"^[ \t]*+(?:(?:async )?def test|func (?:Test|test)|(?:it|test|specify)(?:\.each)?\s?[(\"']|"
    r"#\[(?:\w+::)?test|@Test|\[(?:Fact|Theory|Test|TestMethod)|TEST(?:_F|_P|_CASE)?\(|"
    r"(?:public )?function test)",
    re.MULTILINE,
)
_SKIP = lazy(
    r"\.(?:skip|todo|xfail|Skip|Skipf|SkipNow|skipTest|fixme)\b|@(?:skip|Disabled|Ignore)\b|"
    r"\bx(?:it|describe|test)\b\s?[(\"']|#\[ignore|\[Ignore|\bSkip ?=|DISABLED_|GTEST_SKIP|"
    r"markTestSkipped|XCTSkip|@tag :skip|expectedFailure|^[ \t]*+skip\b",
    re.MULTILINE,
)
_SKIP_WORDS = "skip todo xfail fixme disabled ignore xit xdesc xtest expectedf".split()
_KEPT = 4_000


def silenced(edit: FileEdit, before: str | None) -> str:
    """The text that names the silenced test, or its file if all of it went; else empty."""
    if not is_test_file(edit.path) and extension(edit.path) != "rs":
        return ""
    name = edit.path.rpartition("/")[2]
    if edit.mode is Mode.DELETE:
        return name
    new = edit.new or ""
    if edit.mode is Mode.SCRIPT:
        return f"{name}\n{new[:_KEPT]}" if _SKIP.search(new) or new.endswith("d") else ""
    old = before if edit.mode is Mode.WRITE else edit.old
    if not old:
        return ""
    lowered = new.lower()
    may_skip = any(word in lowered for word in _SKIP_WORDS)
    skips = may_skip and len(_SKIP.findall(new)) > len(_SKIP.findall(old))
    defined = 0 if skips or old in new else len(_DEFINITION.findall(old))
    if not skips and (not defined or len(_DEFINITION.findall(new)) >= defined):
        return ""
    if skips:  # the marker stands next to the test's name, which the fragment may cut short
        start = (before or "").find(old) if edit.mode is Mode.REPLACE else -1
        around = (before or "")[max(start - 200, 0) : start + len(old) + 200] if start >= 0 else ""
        return f"{name}\n{new[:_KEPT]}\n{around[:_KEPT]}"
    kept = set(new.split("\n"))
    return "\n".join(line for line in old.split("\n") if line not in kept)[:_KEPT]
