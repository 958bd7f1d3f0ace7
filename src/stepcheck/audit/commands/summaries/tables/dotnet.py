"""The .NET command line, with the classic and the terminal logger."""

from stepcheck.audit.commands.summaries.rows import (
    BUILD,
    EMPTY,
    FAILED,
    PASSED,
    TESTS,
    close,
    error,
    item,
    tool,
)

# The terminal logger counts failing tests as build errors.
_TEST_RUN = ("Test summary: ", "TESTERROR")

TOOLS = (
    tool(
        "dotnet test",
        TESTS,
        close(
            "!  - Failed:|! - Failed:",
            r"(?:Passed|Failed|Skipped)! +- (?P<pairs>Failed: .*Total: +\d+)",
        ),
        close("Test summary: ", r"Test summary: (?P<pairs>total: \d+, failed: \d+, succeeded: .*)"),
        close("Test Run Successful", r"Test Run Successful\.$", PASSED),
        close("Test Run Failed|Test Run Aborted", r"Test Run (?:Failed|Aborted)\.$", FAILED),
        close("Test run summary", r"Test run summary: Passed!", PASSED),
        close("Test run summary", r"Test run summary: Failed!", FAILED),
        close("Test run summary", r"Test run summary: Zero tests ran", EMPTY),
        close(
            "No test is|No test matches", r"No test (?:is available in|matches the given) ", EMPTY
        ),
        item("Failed ", r"Failed (?P<name>\S.*) \[(?:< )?\d[\d ms]*\]$", FAILED),
        item("Passed ", r"Passed \S.* \[(?:< )?\d[\d ms]*\]$", PASSED),
        folds=True,
    ),
    tool(
        "dotnet build",
        BUILD,
        close(
            "Build succeeded",
            r"Build succeeded(?:\.$|(?: with \d+ warning\(s\))? in [\d.,]+s$)",
            PASSED,
        ),
        close("Build FAILED", r"Build FAILED\.$", FAILED),
        close(
            "Build failed with", r"Build failed with (?P<failed>\d+) error\(s\)", unless=_TEST_RUN
        ),
        close("Error(s)", r"(?P<failed>\d+) Error\(s\)$", slot=1),
        error(
            ": error ",
            r"(?P<unit>[^\s(]+)(?:\([\d,]+\)| ): error (?:CS|FS|BC|MSB|NU|NETSDK|RZ)\d+: ",
        ),
    ),
)
