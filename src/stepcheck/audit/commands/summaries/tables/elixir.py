"""Mix and its tasks."""

from stepcheck.audit.commands.summaries.rows import (
    BUILD,
    EMPTY,
    FAILED,
    LINT,
    PASSED,
    TESTS,
    TYPECHECK,
    close,
    item,
    tool,
)

_KINDS = r"(?:\d+ (?:doctests?|propert(?:y|ies)|tests?|features?), )+"
_EXUNIT = ("Finished in ", "ExUnit", " with seed ")

TOOLS = (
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
