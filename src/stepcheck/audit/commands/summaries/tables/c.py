"""Compilers, build systems, test frameworks and analysers for C and C++."""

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
    start,
    tool,
)

_AT = r"(?P<unit>[^\s:]+\.(?:c|cc|cpp|cxx|cu|h|hh|hpp|hxx|m|mm)):\d+:\d+: "
_SOURCES = ".c:|.cc:|.cpp:|.cxx:|.cu:|.h:|.hh:|.hpp:|.hxx:|.m:|.mm:"
# The compilers end a line with a flag such as [-Werror=x], the analysers with a check's name.
_CHECK = r".* \[(?!with )[a-z]"
_STEP = r"\[(?P<step>\d+)/(?P=step)\] "
_MAKE_FAILED = ("*** ", "error: ")

TOOLS = (
    tool(
        "cc",
        BUILD,
        error(_SOURCES, rf"{_AT}(?:fatal )?error: (?!{_CHECK})"),
        error("ld returned", r"collect2(?:\.exe)?: error: ld returned \d+ exit status"),
        error("linker command failed", r"[\w+.-]+: error: linker command failed"),
        error("symbol(s) not found", r"ld: symbol\(s\) not found"),
        error("undefined reference", r"(?:\S+ )?\S+:\(\.text\S*\): undefined reference to "),
        yields_to=("ninja", "xcodebuild", "cargo build"),
    ),
    tool(
        "cmake",
        BUILD,
        close("Built target", r"\[100%\] Built target \S+$", PASSED, unless=_MAKE_FAILED),
        close("Configuring incomplete", r"-- Configuring incomplete, errors occurred!", FAILED),
        error("CMake Error", r"CMake Error at \S+:\d+ "),
        folds=True,
    ),
    tool(
        "ninja",
        BUILD,
        close("] Linking", rf"{_STEP}Linking ", PASSED, unless=("FAILED: ",)),
        close("no work to do", r"ninja: no work to do\.$", PASSED),
        close("build stopped", r"ninja: build stopped: (?!interrupted)", FAILED),
        close("ninja: error", r"ninja: error: ", FAILED),
        error("FAILED: ", r"FAILED: (?:\[code=\d+\] )?\S+\.(?:o|obj)$"),
    ),
    tool(
        "ctest",
        TESTS,
        close(
            "tests passed",
            r"\d+% tests passed(?:, (?P<failed>\d+) tests failed)? out of (?P<total>\d+)$",
        ),
        close("No tests were found", r"No tests were found!!!", EMPTY),
        error("tests FAILED", r"The following tests FAILED:$", trails=True),
        error("while running CTest", r"Errors while running CTest$", trails=True),
        item(
            " - ",
            r"\d+ - (?P<name>.+) \((?:Failed|SEGFAULT|Timeout|Not Run|\w+ aborted)\)",
            FAILED,
            trails=True,
        ),
        item(
            "***", r"\d+/\d+ Test +#\d+: (?P<name>\S+) \.*\*\*\*(?!Skipped|Not Run \(Dis)", FAILED
        ),
        item(" Passed ", r"\d+/\d+ Test +#\d+: .* Passed ", PASSED),
    ),
    tool(
        "meson test",
        TESTS,
        close("Ok: ", r"Ok: +(?P<passed>\d+)$", partial=True, weak=True),
        close("Fail: ", r"Fail: +(?P<failed>\d+)$", slot=1, after=r"(?:Ok|Expected Fail): +\d+$"),
        close("Unexpected Pass", r"Unexpected Pass: +[1-9]\d*$", FAILED, slot=2, weak=True),
        close("Skipped: ", r"Skipped: +(?P<skipped>\d+)$", slot=3, weak=True),
        close("Timeout: ", r"Timeout: +[1-9]\d*$", FAILED, slot=4, weak=True),
        close("No tests defined", r"No tests defined\.$", EMPTY),
        item(" FAIL | TIMEOUT ", r"\d+/\d+ (?P<name>\S.*?) +(?:FAIL|TIMEOUT) +[\d.]+s", FAILED),
    ),
    tool(
        "googletest",
        TESTS,
        start("Running ", r"\[=+\] Running \d+ tests? from "),
        close("[  PASSED  ]", r"\[  PASSED  \] (?P<passed>\d+) tests?\.$"),
        close("[  SKIPPED ]", r"\[  SKIPPED \] (?P<skipped>\d+) tests?, listed", slot=1, weak=True),
        close("[  FAILED  ]", r"\[  FAILED  \] (?P<failed>\d+) tests?, listed below", slot=2),
        close("FAILED TEST|FAILED TESTS", r"(?P<failed>\d+) FAILED TESTS?$", slot=3),
        item("[  FAILED  ]", r"\[  FAILED  \] (?P<name>[\w/]+\.[\w/]+)", FAILED),
        item("[       OK ]", r"\[       OK \] ", PASSED),
        yields_to=("ctest", "meson test"),
    ),
    tool(
        "catch2",
        TESTS,
        close(
            "All tests passed",
            r"All tests passed \(\d+ assertions? in (?P<passed>\d+) test cases?\)",
        ),
        close(
            "test cases: ",
            r"test cases: +\d+ \| +(?P<counts>\d.*?)(?: \| +\d+ failed as expected)?$",
        ),
        close("No tests ran", r"No tests ran$", EMPTY),
        yields_to=("ctest", "meson test", "doctest"),
    ),
    tool(
        "doctest",
        TESTS,
        close("[doctest] test cases", r"\[doctest\] test cases: +\d+ \| +(?P<counts>.*)"),
        close("[doctest] Status", r"\[doctest\] Status: FAILURE", FAILED, slot=1),
        close("[doctest] Status", r"\[doctest\] Status: SUCCESS", PASSED, slot=1),
        item("TEST CASE: ", r"TEST CASE: +(?P<name>.+)", FAILED, weak=True),
        yields_to=("ctest", "meson test"),
    ),
    tool(
        "clang-tidy",
        LINT,
        close(
            "treated as error|treated as errors", r"(?P<failed>\d+) warnings? treated as errors?$"
        ),
        error(_SOURCES, rf"{_AT}error: .* \[[a-z]+-[\w.,-]+\]$"),
    ),
    tool("cppcheck", LINT, error(_SOURCES, rf"{_AT}error: .* \[[a-z]\w+\]$")),
)
