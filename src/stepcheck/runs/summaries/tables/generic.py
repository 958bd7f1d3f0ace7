"""Formats that belong to no one tool: TAP and the tallies of home-made harnesses."""

from stepcheck.runs.summaries.rows import EMPTY, FAILED, PASSED, TESTS, close, item, tool

_MARK = r"(?:[=*#✓✔✅✗✘❌🎉-]+ *)?"
_LABEL = rf"(?i){_MARK}(?:(?:test )?(?:results?|summary|totals?)|tests?|done)?:? *"
_END = r"[.!]?(?: \([^()]*\)| in [\d.]+ ?m?s)?[ =*!✓✔✅🎉-]*$"
_GAP = r"(?: ?[,;|/] ?| +)"
_WORD = r"(?:passed|failed|skipped|errors?|failures?|total|tests?)"
_COUNT = rf"\d+ (?:tests? (?=[pfs]))?{_WORD}"
_PAIR = rf"(?:tests? (?=[pfs]))?{_WORD}[:=] *\d+"
_BOTH = r"(?=.*passed)(?=.*fail)"
_PASSED = "passed|Passed|PASSED"

TOOLS = (
    tool(
        "tap",
        TESTS,
        # Bats prints its plan first and no summary, so the test lines are all there is.
        close("not ok ", r"not ok \d+ (?!.*# (?i:todo))(?:- )?(?P<name>[^#]*[^# ])", FAILED),
        close("1..0", r"1\.\.0(?: # .*)?$", EMPTY),
        close("1..", r"1\.\.[1-9]\d*$", PASSED, after=r"ok \d"),
        item("ok ", r"ok \d+ (?!.*# (?i:skip))", PASSED, needs=("1..", "TAP version")),
        folds=True,
        yields_to=("node --test", "prove", "meson test", "bats"),
    ),
    tool(
        "tally",
        TESTS,
        close(_PASSED, rf"{_LABEL}{_BOTH}(?P<counts>{_COUNT}(?:{_GAP}{_COUNT})+){_END}"),
        close(_PASSED, rf"{_LABEL}{_BOTH}(?P<pairs>{_PAIR}(?:{_GAP}{_PAIR})+){_END}"),
        close(
            _PASSED,
            rf"(?i)(?=.*(?:test|result)){_LABEL[4:]}(?P<passed>\d+)(?:/| of )(?P=passed) (?:tests? )?passed{_END}",
        ),
        close(
            _PASSED,
            rf"(?i)(?=.*(?:test|result)){_LABEL[4:]}(?P<passed>\d+)(?:/| of )\d+ (?:tests? )?passed{_END}",
            FAILED,
        ),
        close(_PASSED, rf"(?i){_MARK}all (?P<passed>\d+) tests passed{_END}"),
        close(
            "Passed|passed", r"(?i)(?:tests )?passed: +(?P<passed>\d+)$", weak=True, partial=True
        ),
        close(
            "Failed|failed",
            r"(?i)(?:tests )?failed: +(?P<failed>\d+)$",
            slot=1,
            after=r"(?i)(?:tests )?passed: +\d+$",
        ),
        generic=True,
    ),
)
