"""Test runners and linters for Ruby, PHP, Elixir, Dart, R, shell, Perl and documents."""

from stepcheck.audit.commands.summaries.rows import (
    BUILD,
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

_INSPECTED = r"\d+ files? inspected, "

RUBY = (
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


PHP = (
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


_KINDS = r"(?:\d+ (?:doctests?|propert(?:y|ies)|tests?|features?), )+"
_EXUNIT = ("Finished in ", "ExUnit", " with seed ")

ELIXIR = (
    tool(
        "mix test",
        TESTS,
        close(
            "failure|failures",
            rf"(?P<counts>{_KINDS}\d+ failures?(?:, \d+ [a-z]+)*)(?: \(\d+ excluded\))?$",
            needs=_EXUNIT,
        ),
        close("Result: ", r"Result: (?P<counts>\d+ passed.*)", needs=_EXUNIT),
        close(
            "Result: ", r"Result: (?P<passed>\d+)/(?!(?P=passed) )\d+ passed", FAILED, needs=_EXUNIT
        ),
        close("no tests to run", r"There are no tests to run$", EMPTY),
        close(
            "Compilation error", r"== Compilation error in file (?P<unit>\S+_test\.exs) ==", FAILED
        ),
        item(") test |) doctest ", r"\d+\) (?:doc)?test (?P<name>.+ \([A-Z][\w.]+\))$", FAILED),
    ),
    tool(
        "mix compile",
        BUILD,
        close("Generated ", r"Generated [a-z]\w* app$", PASSED),
        close("Compilation error", r"== Compilation error in file (?P<unit>\S+) ==", FAILED),
        close("due to warnings", r"Compilation failed due to warnings while using", FAILED),
        folds=True,
    ),
    tool(
        "credo",
        LINT,
        close("mods/funs", r"\d+ mods/funs, found no issues", PASSED),
        close("mods/funs", r"\d+ mods/funs, found \d+ ", FAILED),
    ),
    tool(
        "dialyzer",
        TYPECHECK,
        close("Total errors", r"Total errors: (?P<n>\d+), Skipped: (?P=n),", PASSED),
        close("Total errors", r"Total errors: \d+, Skipped: \d+,", FAILED),
        close("passed successfully", r"done \(passed successfully\)$", PASSED, slot=1),
        close("warnings were emitted", r"done \(warnings were emitted\)$", FAILED, slot=1),
    ),
)


_PROGRESS = r"\d+:\d\d \+(?P<passed>\d+)(?: ~(?P<skipped>\d+))?(?: -(?P<failed>\d+))?: "
_ERROR = r"error [-•] "

DART = (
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


SHELL = (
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


R = (
    tool(
        "testthat",
        TESTS,
        close(
            "[ FAIL ",
            r"\[ FAIL (?P<failed>\d+) \| WARN \d+ \| SKIP (?P<skipped>\d+) "
            r"\| PASS (?P<passed>\d+) \]",
        ),
    ),
    tool(
        "R CMD check",
        TESTS,
        close("notes|note", r"(?P<failed>\d+) errors? \S \| \d+ warnings? \S \| \d+ notes? \S$"),
        close("Status: ", r"Status: \d+ ERROR", FAILED, after=r"\* DONE$"),
        close("Status: ", r"Status: (?:OK$|\d+ (?:WARNING|NOTE))", PASSED, after=r"\* DONE$"),
    ),
)


DOCUMENTS = (
    tool(
        "markdownlint",
        LINT,
        close("Summary: ", r"Summary: 0 ", EMPTY, after=r"Linting: 0 file"),
        close("Summary: ", r"Summary: (?P<failed>\d+) (?:error\(s\)|issues? in \d+ files?)$"),
        error(" MD", r"(?P<unit>[^\s:]+):\d+(?::\d+)? (?:error )?MD\d{3}/", trails=True),
    ),
    tool(
        "vale",
        LINT,
        close(
            "suggestion|suggestions",
            r"[✔✖] (?P<failed>\d+) errors?, \d+ warnings? and \d+ suggestions? in [1-9]",
        ),
    ),
    tool(
        "mkdocs",
        BUILD,
        close("Documentation built", r"INFO +- +Documentation built in \d", PASSED),
        close("Aborted with", r"Aborted with \d+ .*in strict mode", FAILED),
    ),
    tool(
        "hugo",
        BUILD,
        # A build that fails gives its time too, but no table of what it made.
        close("Total in", r"Total in \d+ ms$", PASSED, after=r"Cleaned +[│|]"),
        close("error building site", r"(?:Error:|ERROR) error building site", FAILED),
    ),
    tool(
        "docusaurus",
        BUILD,
        close("Generated static", r"\[SUCCESS\] Generated static files in ", PASSED),
        close("Unable to build", r"\[ERROR\] .*Unable to build website for locale", FAILED),
        folds=True,
    ),
    tool(
        "terraform validate",
        LINT,
        close("configuration is valid", r"Success! The configuration is valid", PASSED),
    ),
)
