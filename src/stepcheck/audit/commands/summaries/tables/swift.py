"""Swift's package manager, Xcode and SwiftLint."""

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

_EXECUTED = (
    r"Executed (?P<total>\d+) tests?, with (?:(?P<skipped>\d+) tests? skipped and )?"
    r"(?P<failed>\d+) failures? "
)
_TEST_RUN = r"(?:\S+ +)?Test run with (?P<{}>[1-9]\d*) tests? (?:in \d+ suites? )?"
_ALL_SUITES = r"Test Suite '(?:All|Selected) tests' "
_CASE = r"Test [Cc]ase '(?P<name>[^']+)' "

TOOLS = (
    tool(
        "swift test",
        TESTS,
        # XCTest and Swift Testing both report on one run. The one that is not in use reports
        # no tests, and Swift Testing does so last, where a tail would see nothing else.
        close("Executed 0", r"Executed 0 tests, ", EMPTY, after=_ALL_SUITES),
        close("Executed ", _EXECUTED, after=_ALL_SUITES),
        close("Test run with", _TEST_RUN.format("passed") + "passed after ", PASSED),
        close("Test run with", _TEST_RUN.format("ran") + "failed after ", FAILED),
        item("Executed ", rf"(?!Executed 0){_EXECUTED}"),
        item("' failed", rf"{_CASE}failed ", FAILED),
        item("' passed", rf"{_CASE}passed ", PASSED),
        item(" failed after", r'\S+ +Test (?P<name>\w+\(\S*\)|".*") failed after ', FAILED),
        folds=True,
    ),
    tool(
        "swift build",
        BUILD,
        close("complete!", r"(?:Build|Compiling|Build of \w+ '.*') complete! \([\d.,]+ ?s", PASSED),
        error(".swift:", r"(?P<unit>[^\s:]+\.swift):\d+:\d+: error: (?!.* Violation: )"),
        yields_to=("xcodebuild",),
    ),
    tool(
        "xcodebuild",
        BUILD,
        close("SUCCEEDED **", r"\*\* (?:TEST BUILD|BUILD|ARCHIVE) SUCCEEDED \*\*", PASSED),
        close("FAILED **", r"\*\* (?:TEST BUILD|BUILD|ARCHIVE) FAILED \*\*", FAILED),
        error("build commands failed", r"The following build commands failed:$", trails=True),
    ),
    tool(
        "xcodebuild",
        TESTS,
        close("SUCCEEDED **", r"\*\* TEST (?:EXECUTE )?SUCCEEDED \*\*", PASSED),
        close("FAILED **", r"\*\* TEST (?:EXECUTE )?FAILED \*\*", FAILED),
    ),
    tool(
        "swiftlint",
        LINT,
        close("Done linting", r"Done linting! Found \d+ violations?, (?P<failed>\d+) serious"),
        error(" Violation: ", r"(?P<unit>[^\s:]+\.swift):\d+(?::\d+)?: error: .* Violation: "),
    ),
)
