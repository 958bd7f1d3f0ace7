"""PHP's test runners and analysers."""

from stepcheck.audit.commands.summaries.rows import (
    EMPTY,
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

TOOLS = (
    tool(
        "phpunit",
        TESTS,
        close("OK (", r"OK \((?P<passed>\d+) tests?, \d+ assertions?\)$"),
        close("Assertions: ", r"(?P<pairs>Tests: \d+, Assertions: \d+.*)\.$"),
        close("No tests executed", r"No tests executed!$", EMPTY),
        item("::", r"\d+\) (?P<name>[\w\\]+::\w+)", FAILED, weak=True),
    ),
    tool(
        "pest",
        TESTS,
        # Laravel's `artisan test` prints the same.
        close(
            "Tests: ",
            r"Tests: {2,}(?P<counts>\d+ [a-z]+(?:, \d+ [a-z]+)*)(?: \(\d+ assertions?\))?$",
            fallback=True,
        ),
        close("No tests found", r"INFO +No tests found\.$", EMPTY),
        item("FAILED  ", r"FAILED  (?P<name>Tests\\\S+ > \S+(?: \S+)*)", FAILED),
    ),
    tool(
        "phpstan",
        TYPECHECK,
        close("[OK] No errors", r"\[OK\] No errors$", PASSED),
        close("[ERROR] Found", r"\[ERROR\] Found (?P<failed>\d+) errors?$"),
    ),
    tool(
        "psalm",
        TYPECHECK,
        close("No errors found", r"No errors found!$", PASSED, needs=("Psalm", "Checks took")),
        close(
            "error found|errors found",
            r"(?P<failed>\d+) errors? found$",
            needs=("Psalm", "psalm.dev", "Checks took"),
        ),
        error("ERROR: ", r"ERROR: [A-Z]\w+ - (?P<unit>[^\s:]+\.php):\d+:\d+ - "),
    ),
    tool(
        "phpcs",
        LINT,
        close(
            "AFFECTING ", r"FOUND (?P<failed>[1-9]\d*) ERRORS? (?:AND \d+ WARNINGS? )?AFFECTING "
        ),
        folds=True,
    ),
)
