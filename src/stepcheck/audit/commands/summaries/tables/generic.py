"""Formats that belong to no one tool: TAP and the tallies of home-made harnesses."""

from stepcheck.audit.commands.summaries.rows import EMPTY, FAILED, PASSED, TESTS, close, item, tool

_MARK = r"(?:[=*#✓✔✅✗✘❌🎉-]+ *)?"
_LABEL = rf"{_MARK}(?:(?:test )?(?:results?|summary|totals?)|tests?|done)?:? *"
_END = r"[.!]?(?: \([^()]*\)| in [\d.]+ ?m?s)?[ =*!✓✔✅🎉-]*$"
_GAP = r"(?: ?[,;|/] ?| +)"
_WORD = r"(?:passed|failed|skipped|errors?|failures?|total|tests?)"
_COUNT = rf"\d+ (?:tests? (?=[pfs]))?{_WORD}"
_PAIR = rf"(?:tests? (?=[pfs]))?{_WORD}[:=] *\d+"
_BOTH = r"(?=.*passed)(?=.*fail)"
_SHARE = rf"(?=.*(?:test|result)){_LABEL}(?P<passed>\d+)(?:/| of )"
_PASSES = rf"(?i){_MARK}(?:tests )?passed: +(?P<passed>\d+)$"
_FAILURES = rf"(?i){_MARK}(?:tests )?failed: +(?P<failed>\d+)$"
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
        close(_PASSED, rf"(?i){_BOTH}{_LABEL}(?P<counts>{_COUNT}(?:{_GAP}{_COUNT})+){_END}"),
        close(_PASSED, rf"(?i){_BOTH}{_LABEL}(?P<pairs>{_PAIR}(?:{_GAP}{_PAIR})+){_END}"),
        close(_PASSED, rf"(?i){_SHARE}(?P=passed) (?:tests? )?passed{_END}"),
        close(_PASSED, rf"(?i){_SHARE}\d+ (?:tests? )?passed{_END}", FAILED),
        close(_PASSED, rf"(?i){_MARK}all (?P<passed>\d+) tests passed{_END}"),
        close("failure|failures", r"(?P<counts>\d+ tests?, \d+ failures?(?:, \d+ [a-z]+)*)$"),
        close(_PASSED, _PASSES, weak=True, partial=True),
        close("Failed|failed", _FAILURES, slot=1, after=_PASSES),
        yields_to=("tox", "nox"),
        generic=True,
    ),
)
