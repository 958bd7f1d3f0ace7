"""Tells an edit that deletes a test, or marks one to be skipped."""

import re

from stepcheck._util.patterns import holds_any, lazy
from stepcheck.audit.events import FileEdit, Mode
from stepcheck.audit.languages import extension
from stepcheck.audit.work.invalidation import is_test_file

# Each alternative opens with a literal, so that `re` can skip ahead: `\n` stands for `^`.
_DEFINITION = lazy(
    r"\n[ \t]*+(?:(?:async )?def test|func (?:Test|test)|(?:it|test|specify)(?:\.each)?\s?[(\"']|"
    r"#\[(?:\w+::)?test|@Test|\[(?:Fact|Theory|Test|TestMethod)|TEST(?:_F|_P|_CASE)?\(|"
    r"(?:public )?function test)"
)
_SKIP = lazy(
    r"\.(?:skip|todo|xfail|Skip|Skipf|SkipNow|skipTest|fixme)\b|@(?:skip|Disabled|Ignore)\b|"
    r"x(?<!\wx)(?:it|describe|test)\b\s?[(\"']|#\[ignore|\[Ignore|Skip(?<!\wSkip) ?=|"
    r"DISABLED_|GTEST_SKIP|markTestSkipped|XCTSkip|@tag :skip|expectedFailure|\n[ \t]*+skip\b"
)
_SKIP_WORDS = "skip todo xfail fixme disabled ignore xit xdesc xtest expectedf".split()
_KEPT_TEXT = 4_000


def silenced(edit: FileEdit, before: str | None) -> str:
    """The text that names the silenced test, or its file if all of it went; else empty."""
    if not is_test_file(edit.path) and extension(edit.path) != "rs":
        return ""
    name = edit.path.rpartition("/")[2]
    if edit.mode is Mode.DELETE:
        return name
    new = edit.new or ""
    if edit.mode is Mode.SCRIPT:
        return f"{name}\n{new[:_KEPT_TEXT]}" if _count(_SKIP, new) or new.endswith("d") else ""
    old = before if edit.mode is Mode.WRITE else edit.old
    if not old:
        return ""
    may_skip = holds_any(new.lower(), _SKIP_WORDS)
    skips = may_skip and _count(_SKIP, new) > _count(_SKIP, old)
    defined = 0 if skips or old in new else _count(_DEFINITION, old)
    if not skips and (not defined or _count(_DEFINITION, new) >= defined):
        return ""
    if skips:  # the marker stands next to the test's name, which the fragment may cut short
        start = (before or "").find(old) if edit.mode is Mode.REPLACE else -1
        around = (before or "")[max(start - 200, 0) : start + len(old) + 200] if start >= 0 else ""
        return f"{name}\n{new[:_KEPT_TEXT]}\n{around[:_KEPT_TEXT]}"
    kept = set(new.split("\n"))
    return "\n".join(line for line in old.split("\n") if line not in kept)[:_KEPT_TEXT]


def _count(pattern: re.Pattern[str], text: str) -> int:
    return len(pattern.findall(f"\n{text}"))
