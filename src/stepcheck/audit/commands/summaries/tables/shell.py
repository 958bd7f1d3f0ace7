"""Checks for shell and Perl scripts."""

from stepcheck.audit.commands.summaries.rows import (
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

TOOLS = (
    tool(
        "bats",
        TESTS,
        # Bats and ExUnit close with the same words.
        close(
            "failure|failures",
            r"(?P<counts>\d+ tests?, \d+ failures?(?:, \d+ skipped)?)(?: in \d+ seconds?)?$",
            needs=("✓", "✗", ".bats"),
            fallback=True,
        ),
        item("✗ ", r"✗ (?P<name>.+)", FAILED, weak=True, needs=(".bats",)),
    ),
    tool(
        "prove",
        TESTS,
        close("Result: PASS", r"Result: PASS$", PASSED, after=r"Files=\d+, "),
        close("Result: FAIL", r"Result: FAIL$", FAILED, after=r"Files=\d+, "),
        close("Result: NOTESTS", r"Result: NOTESTS$", EMPTY),
        item("(Wstat: ", r"(?P<unit>\S+) +\(Wstat: ", FAILED, weak=True),
        item(". ok", r"(?P<unit>\S+\.t) \.+ ok$", PASSED),
    ),
    tool(
        "shellcheck",
        LINT,
        # It exits non-zero on a note of any severity.
        error("^ SC|- SC", r"\^-*\^? SC\d{4}\b"),
        error("[SC", r"(?P<unit>[^\s:]+):\d+:\d+: (?:error|warning|note): .* \[SC\d{4}\]$"),
        error("shellcheck.net/wiki", r"https://www\.shellcheck\.net/wiki/SC\d{4} -- "),
    ),
)
