"""Reading runs from output alone: samples, cut and prefixed variants, look-alikes and cost."""

import re
import tomllib

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import REPOSITORY

from stepcheck.audit.commands.model import Result, Summary
from stepcheck.audit.commands.summaries import read_summaries, tools
from stepcheck.audit.commands.summaries.tables import ECOSYSTEMS

SAMPLES = REPOSITORY / "tests" / "samples" / "summaries"
EXPECTED = tomllib.loads((SAMPLES / "expected.toml").read_text(encoding="utf-8"))
TEXTS = {name: (SAMPLES / f"{name}.txt").read_text(encoding="utf-8") for name in EXPECTED}
LINES = sorted({line for text in TEXTS.values() for line in text.splitlines()})
RULES = [rule for table in ECOSYSTEMS.values() for tool in table for rule in tool.rules]


def brief(output: str) -> str:
    """The runs in a few words each; `~` marks a partial one."""
    return "; ".join(f"{s.tool} {s.result}{'~' * s.partial}" for s in read_summaries(output))


def without_text(output: str) -> list[Summary]:
    return [
        msgspec.structs.replace(summary, text="", parts=()) for summary in read_summaries(output)
    ]


@pytest.mark.parametrize("name", EXPECTED)
def test_sample(name: str) -> None:
    runs = [msgspec.convert(run | {"text": ""}, Summary) for run in EXPECTED[name]["runs"]]
    assert without_text(TEXTS[name]) == runs
    for summary in read_summaries(TEXTS[name]):
        assert summary.text
        assert summary.text in " ".join(TEXTS[name].split())


def test_every_sample_is_listed_with_its_origin() -> None:
    names = {f"{path.parent.name}/{path.stem}" for path in SAMPLES.glob("*/*.txt")}
    assert names == {name for name, sample in EXPECTED.items() if sample["origin"]}


def test_every_tool_has_a_sample() -> None:
    sampled = {run["tool"] for sample in EXPECTED.values() for run in sample["runs"]}
    assert {tool for _, tool, _ in tools()} == sampled


def test_every_pattern_compiles() -> None:
    for rule in RULES:
        re.compile(rule.pattern)
        re.compile(rule.after)


@pytest.mark.parametrize(
    "prefix",
    [
        "[test] ",
        "[lint] ",
        "[0] ",
        "@app/web:test: ",
        "packages/a test: ",
        "web-1  | ",
        "check\tRun tests\t2025-01-01T10:00:00.1234567Z ",
        "│  ",
        "    12→",
        "    12\t",
        "#8 1.234 ",
        "    12→[test] ",
    ],
)
def test_prefixes_change_nothing(prefix: str) -> None:
    for name, text in TEXTS.items():
        prefixed = "".join(prefix + line for line in text.splitlines(keepends=True))
        assert without_text(prefixed) == without_text(text), name


@pytest.mark.parametrize("name", EXPECTED)
def test_cutting_never_invents_a_failure(name: str) -> None:
    if any(summary.result is Result.FAILED for summary in read_summaries(TEXTS[name])):
        return
    lines = TEXTS[name].splitlines()
    for cut in range(len(lines)):
        for part in (lines[cut:], lines[:cut]):
            assert " failed" not in brief("\n".join(part))


# The last lines of these are, word for word, those of a passing run.
ENDS_WELL = {"dotnet-test/fail", "gh/exists", "jest/broken", "playwright/fail", "vitest/broken"}


@pytest.mark.parametrize("name", sorted(EXPECTED.keys() - ENDS_WELL))
def test_a_tail_never_hides_a_failure_behind_a_pass(name: str) -> None:
    failed = {(s.tool, s.kind) for s in read_summaries(TEXTS[name]) if s.result is Result.FAILED}
    lines = TEXTS[name].splitlines()
    for cut in range(len(lines)):
        for summary in read_summaries("\n".join(lines[cut:])):
            assert summary.result is Result.FAILED or (summary.tool, summary.kind) not in failed


@pytest.mark.parametrize(
    ("output", "expected"),
    [
        ("1 failed in 0.1s\n1 passed in 0.1s", "pytest failed; pytest passed"),
        ("1 xfailed in 0.1s", "pytest passed"),
        ("FAILED tests/a.py::test_x - boom\n3 passed in 0.1s", "pytest passed"),
        ("3 passed in 0.1s\nFAILED tests/a.py::test_x - boom", "pytest passed; pytest failed~"),
        ("All checks passed!\nFound 1 error.", "ruff passed; ruff failed"),
        (
            "0 issues.\nok  \tapp/a\t0.1s\n[main 1a2b3c4] Add",
            "golangci-lint passed; go test passed; git commit passed",
        ),
        ("FAIL\tapp/a\t0.1s\nFAIL\nok  \tapp/a\t0.1s", "go test failed; go test passed"),
        (
            "ok  \tapp/a\t0.1s\n--- FAIL: TestX (0s)\nFAIL\tapp/a\t0.1s",
            "go test passed; go test failed",
        ),
        ("--- FAIL: TestX (0.00s)\nok  \tapp/b\t0.1s", "go test failed~"),
        ("    a_test.go:12: opened the store (cached)\nok  \tapp/a\t0.1s", "go test passed"),
        ("ok  \tapp/b\t(cached)\nFAIL", "go test failed"),
        ("12:--- FAIL: TestX (0.00s)", "go test failed~"),
        ("(fail) adds [1.00ms]\n 3 pass", "bun test failed~"),
        (" 3 pass\n 0 fail\n 1 error", "bun test failed"),
        ("FAIL: test_a (a.T.test_a)\nRan 3 tests in 0.1s", "unittest failed~"),
        ("PASS a.test.js\n  ● Cannot log after tests are done", "jest passed~"),
        ("Test Files  1 passed (1)\nTests  2 passed (2)\nErrors  1 error", "vitest failed"),
        (
            "  3 passed (1.0s)\nRunning 3 tests using 1 worker\n  1 failed\n  2 passed (1.0s)",
            "playwright passed; playwright failed",
        ),
        (
            "From example.com:a/b\n   1a2b3c4..5d6e7f8  main -> origin/main\n"
            "error: failed to push some refs to 'b'",
            "git push failed",
        ),
        (
            "To example.com:a/b\n ! [rejected] main -> main (fetch first)\n"
            "To example.com:a/b\n   1a2b3c4..5d6e7f8  main -> main",
            "git push failed; git push passed",
        ),
        ("4 tests, 4 passed, 0 failed", "tally passed"),
        ("Results: 12/12 passed", "tally passed"),
        ("Results: 11/12 passed", "tally failed"),
        ("Passed: 3 Failed: 0", "tally passed"),
        ("Passed: 3\nFailed: 1", "tally failed"),
        ("=== Results: 3 passed, 2 failed ===", "tally failed"),
        ("Total: 3 | Passed: 3 | Failed: 0", "tally passed"),
        ("All 7 tests passed", "tally passed"),
        ("3 passed, 1 failed\n2 passed in 0.1s", "pytest passed"),
    ],
)
def test_cases(output: str, expected: str) -> None:
    assert brief(output) == expected


@pytest.mark.parametrize(
    "output",
    [
        "",
        'assert "3 passed in 0.1s" in out\nprint("All checks passed!")\n# 2 failed in 0.1s',
        '    12→    t.Log("--- FAIL: TestX")\n    13→    // ok  \tapp/a\t0.1s',
        "diff --git a/x b/x\n--- a/x\n+++ b/x\n@@ -1,3 +1,3 @@\n"
        " 1 failed in 0.1s\n-0 issues.\n+FAIL\n",
        "commit 1a2b3c4\nAuthor: Dev <dev@example.com>\nDate:   Wed\n\n"
        "    Fix\n\n    2 failed in 0.1s\n",
        "1a2b3c4 All 7 tests passed\n5d6e7f8 Fix 2 failed tests",
        "docs/a.md:12:1 failed in 0.1s\na.go:12:\treturn wrap (err)\na.go:3:1:func main() {",
        "a.go:12:// Close releases the lock (idempotent)",
        "   1a2b3c4..5d6e7f8  main       -> origin/main\n * [new branch]  a/b -> fork/a/b",
        "From example.com:a/b\n   1a2b3c4..5d6e7f8  main -> main\n * [new tag]  v1 -> v1",
        "Cloning into 'b'...\nfatal: Could not read from remote repository.",
        "remote:      https://github.com/dev/app/pull/new/topic\nhttps://github.com/dev/app/pull/new/7",
        "See https://github.com/dev/app/pull/7",
        "OK\nFAIL\nPASS\n1 error\n3 failed\n2 skipped\nErrors: 3\nok 1",
        "Uploaded 3 files, 2 passed, 1 failed validation\n3/4 passed\nhealth: 2 passed, 1 failed",
        "Successfully built 1a2b3c4d5e6f\nSuccessfully built app",
        "make: *** [test] Error 2\n[lint] ERROR task failed",
        "[worker 1234567] started",
    ],
)
def test_look_alikes(output: str) -> None:
    assert brief(output) == ""


def test_failures_are_capped() -> None:
    (summary,) = read_summaries("".join(f"FAILED a.py::test_{n}\n" for n in range(80)))
    assert len(summary.failures) == 50


def test_text_is_the_deciding_line() -> None:
    assert read_summaries("[test] === 1 passed in 0.1s ===")[0].text == "1 passed in 0.1s"
    assert read_summaries(" 3 pass\n 2 fail\n")[0].text == "2 fail"


@settings(derandomize=True, database=None, deadline=None, max_examples=300)
@given(st.lists(st.sampled_from(LINES) | st.text(), max_size=30), st.sampled_from(["\n", " "]))
def test_never_raises(lines: list[str], separator: str) -> None:
    read_summaries(separator.join(lines))


def test_a_sum_of_packages_keeps_its_parts() -> None:
    line = "test result: ok. {} passed; 0 failed; 0 ignored; 0 measured; 0 filtered out\n"
    (summary,) = read_summaries(line.format(83) + line.format(0) + line.format(2))
    assert (summary.passed, summary.parts) == (85, (83, 2))


@pytest.mark.parametrize("piece", ["a", " ", "1 passed, ", "a.go:1:1: ", "[a] ", "@@ -1\n"])
def test_a_summary_is_found_after_huge_output(piece: str) -> None:
    """A pattern that backtracks without bound would never end here."""
    needles = " ".join(rule.needle for rule in RULES)
    output = f"diff --git Author: {piece * (1_000_000 // len(piece))} {needles}\n3 passed in 0.1s"
    assert brief(output).endswith("pytest passed")


def test_near_matches_hide_no_summary() -> None:
    """Each pattern meets a line that it accepts, with one stretch repeated and the end spoiled."""
    for rule in RULES:
        pattern = re.compile(rule.pattern)
        line = next((line.strip() for line in LINES if pattern.match(line.strip())), rule.needle)
        near = [
            (line[:at] + line[at : at + width] * 500)[:499] + "\0"
            for at in range(0, min(len(line), 80), 4)
            for width in (1, 4, 10)
        ]
        assert "mypy passed" in brief(
            "\n".join([*near, "Success: no issues found in 3 source files"])
        )
