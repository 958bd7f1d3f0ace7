"""Ruby's test runners, linter and type checker."""

from stepcheck.audit.commands.summaries.rows import (
    FAILED,
    LINT,
    PASSED,
    TESTS,
    TYPECHECK,
    close,
    error,
    item,
    tool,
)

_INSPECTED = r"\d+ files? inspected, "

TOOLS = (
    tool(
        "rspec",
        TESTS,
        close(
            "occurred outside", r"\d+ examples?, .* errors? occurred outside of examples$", FAILED
        ),
        close(
            "example, |examples, ", r"(?P<counts>\d+ examples?, \d+ failures?(?:, \d+ pending)?)$"
        ),
        item("rspec ", r"rspec '?(?P<name>\./[^\s']+)'? # ", FAILED, trails=True),
    ),
    tool(
        "minitest",
        TESTS,
        close(
            "assertions, ",
            r"(?P<counts>\d+ (?:runs|tests), \d+ assertions, \d+ failures, \d+ errors.*)",
        ),
        item(
            "#",
            r"(?P<name>[\w:]+#test_[^\s:]+)",
            FAILED,
            weak=True,
            after=r"(?:\d+\) )?(?:Failure|Error):$",
            needs=(" assertions, ",),
        ),
    ),
    tool(
        "rubocop",
        LINT,
        close("inspected, ", rf"{_INSPECTED}no offenses detected", PASSED),
        close(
            "inspected, ",
            rf"{_INSPECTED}(?P<n>\d+) offenses? detected, (?P=n) offenses? corrected",
            PASSED,
        ),
        close("inspected, ", rf"{_INSPECTED}(?P<failed>\d+) offenses? detected"),
        error(".rb:", r"(?P<unit>[^\s:]+\.rb):\d+:\d+: [CWEF]: (?!\[Corrected)"),
    ),
    tool(
        "srb",
        TYPECHECK,
        close("Great job", r"No errors! Great job\.$", PASSED),
        close("Errors: ", r"Errors: (?P<failed>\d+)$", needs=("srb.help/",)),
        error("srb.help/", r"(?P<unit>[^\s:]+\.rbi?):\d+: .*srb\.help/\d+$"),
    ),
)
