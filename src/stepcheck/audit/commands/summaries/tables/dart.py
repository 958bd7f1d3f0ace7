"""Dart and Flutter."""

from stepcheck.audit.commands.summaries.rows import (
    BUILD,
    EMPTY,
    FAILED,
    LINT,
    PASSED,
    TESTS,
    close,
    error,
    item,
    tool,
)

_PROGRESS = r"\d+:\d\d \+(?P<passed>\d+)(?: ~(?P<skipped>\d+))?(?: -(?P<failed>\d+))?: "
_ERROR = r"error [-•] "

TOOLS = (
    tool(
        "dart test",
        TESTS,
        close("tests passed|tests skipped", rf"{_PROGRESS}All (?:other )?tests (?:passed|skipped)"),
        close("Some tests failed", rf"{_PROGRESS}Some tests failed", FAILED),
        close("No tests ran", r"No tests ran\.$", EMPTY),
        item("[E]", rf"{_PROGRESS}(?P<name>.+) \[E\]$", FAILED),
    ),
    tool(
        "dart analyze",
        LINT,
        close("No issues found", r"No issues found!(?: \(ran in .*\))?$", PASSED),
        error(".dart:", rf"{_ERROR}.*\.dart:\d+:\d+ [-•] "),
    ),
    tool(
        "flutter build",
        BUILD,
        close("Built build/", r"[✓√] +Built build/", PASSED),
        error(".dart:", r"(?P<unit>[^\s:]+\.dart):\d+:\d+: Error: "),
    ),
)
