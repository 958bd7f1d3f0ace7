"""Compilers, build tools, test runners and linters for C, C++, Go, Rust and Swift."""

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

_C_AT = r"(?P<unit>[^\s:]+\.(?:c|cc|cpp|cxx|cu|h|hh|hpp|hxx|m|mm)):\d+:\d+: "
_SOURCES = ".c:|.cc:|.cpp:|.cxx:|.cu:|.h:|.hh:|.hpp:|.hxx:|.m:|.mm:"
# The compilers end a line with a flag such as [-Werror=x], the analysers with a check's name.
_CHECK = r".* \[(?!with )[a-z]"
_STEP = r"\[(?P<step>\d+)/(?P=step)\] "
_MAKE_FAILED = ("*** ", "error: ")

C = (
    tool(
        "cc",
        BUILD,
        error(_SOURCES, rf"{_C_AT}(?:fatal )?error: (?!{_CHECK})"),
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
        error(_SOURCES, rf"{_C_AT}error: .* \[[a-z]+-[\w.,-]+\]$"),
    ),
    tool("cppcheck", LINT, error(_SOURCES, rf"{_C_AT}error: .* \[[a-z]\w+\]$")),
)


_GO_AT = r"(?P<unit>[^\s:]+\.go):\d+:\d+: "
_TOOK = r"\s+(?:\d+\.\d+s|\(cached\))"
_TEST = r"(?P<name>(?:Test|Example|Fuzz|Benchmark)\S*)"
_EVENT = r'\{(?:"Time":"[^"]+",)?"Action":"\w+","Package":'  # of `go test -json`
# The compiler, vet and the linters share one format, so the message has to tell them apart.
_UNLABELLED = r"(?!.* \([\w-]+\)$)"
_COMPILER = (
    r"(?:undefined: |syntax error|cannot (?:use|convert|assign|find|range|infer|call|index)"
    r"|declared and not used|missing return|(?:too many|not enough) (?:arguments|return values)"
    r"|invalid (?:operation|argument)|assignment mismatch|unknown field|no new variables"
    r"|no required module|package \S+ is not in|expected |duplicate |non-boolean|multiple-value"
    r"|.* (?:imported (?:as \w+ )?and not used|redeclared in this|undefined \(|already declared"
    r"|declared (?:and|but) not used|is not a type|is not used$|does not implement))"
)
_VET = (
    r"(?:\S+ (?:format %|call (?:has|needs) |arg list ends)|unreachable code|self-assignment"
    r"|struct field tag|non-constant format string|the cancel function|result of \S+ call not used"
    r"|.* (?:passes lock by value|copies lock|literal uses unkeyed fields))"
)

GO = (
    tool(
        "go test",
        TESTS,
        close("no tests to run", rf"ok\s+(?P<unit>\S+){_TOOK}.* \[no tests to run\]$", EMPTY),
        close("no test files", r"\?\s+(?P<unit>\S+)\s+\[no test files\]$", EMPTY),
        close("ok ", rf"ok\s+(?P<unit>\S+){_TOOK}(?:\s+coverage: .*)?$", PASSED),
        close("FAIL", rf"FAIL\s+(?P<unit>\S+)(?:{_TOOK}|\s+\[(?:build|setup) failed\])$", FAILED),
        close("FAIL", r"FAIL$", FAILED, weak=True),
        # A closing line, because no other package's "ok" can overrule it.
        close("--- FAIL: ", rf"--- FAIL: {_TEST}", FAILED, partial=True),
        close("test timed out", r"panic: test timed out after ", FAILED, partial=True),
        item("--- PASS: ", rf"--- PASS: {_TEST}", PASSED),
        item("--- SKIP: ", rf"--- SKIP: {_TEST}", EMPTY),
        close('"Action":"pass"', rf'{_EVENT}"(?P<unit>[^"]+)","Elapsed"', PASSED),
        close('"Action":"fail"', rf'{_EVENT}"(?P<unit>[^"]+)","Elapsed"', FAILED),
        close('"Action":"fail"', rf'{_EVENT}"[^"]+","Test":"(?P<name>[^"]+)', FAILED, partial=True),
        # rtk's condensed form.
        close("Go test: ", r"(?:✓ )?Go test: (?P<counts>\d+ passed.*) in \d+ packages?$"),
        close("Go test: ", r"Go test: No tests found$", EMPTY),
        folds=True,
        yields_to=("gotestsum",),
    ),
    tool(
        "gotestsum",
        TESTS,
        close("DONE ", r"DONE (?P<counts>\d+ tests?(?:, \d+ [a-z]+)*) in \d\S*s$"),
        item("=== FAIL: ", rf"=== FAIL: (?P<unit>\S+) {_TEST}", FAILED),
        item("✖  ", r"✖  (?P<unit>\S+) \(\d\S*s\)$", FAILED, weak=True),
        item("✓  ", r"✓  (?P<unit>\S+) \((?:\d\S*s|cached)\)$", PASSED, weak=True),
    ),
    tool(
        "go build",
        BUILD,
        error(".go:", rf"(?:vet: )?{_GO_AT}{_UNLABELLED}{_COMPILER}"),
        error(".go:", rf"{_GO_AT}{_UNLABELLED}(?!{_VET})", after=r"# [\w./-]+(?: \[\S+\])?$"),
    ),
    tool(
        "go vet",
        LINT,
        error(".go:", rf"{_GO_AT}{_UNLABELLED}{_VET}"),
        error(".go:", rf"{_GO_AT}{_UNLABELLED}", after=r"# \[\S+\]$"),
        error("vet: ", rf"vet: {_GO_AT}"),
    ),
    tool(
        "golangci-lint",
        LINT,
        close("0 issues.", r"0 issues\.$", PASSED),
        close(" issues:", r"(?P<failed>[1-9]\d*) issues:$"),
        # Without a column, the line could be a test's log.
        error(".go:", r"(?P<unit>[^\s:]+\.go):\d+: .* \([a-z]+\)$", weak=True),
        error(".go:", rf"{_GO_AT}.* \([a-z][a-z0-9_]{{2,}}\)$"),
        error("Running error", r'(?:level=error msg="|ERRO )Running error: '),
    ),
    tool("staticcheck", LINT, error(".go:", rf"{_GO_AT}.* \((?:S|SA|ST|U|QF)\d{{4}}\)$")),
)


_CLIPPY = ("clippy::", "rust-clippy")
_LINTS = (*_CLIPPY, "`-D warnings`")
_FINISHED = r"Finished (?:`[\w-]+` profile|\w+) \[[a-z +]+\] target\(s\) in "
_BROKEN = r"error: could not compile `[\w-]+`"
_RUST_CASE = r"\[ *[\d.]+s\] (?:\([ \d/]+\) )?(?P<name>.+)"

RUST = (
    tool(
        "cargo test",
        TESTS,
        start("Finished ", _FINISHED),
        close("test result: ", r"test result: ok\. (?P<counts>\d+ passed; .*)"),
        close("test result: ", r"test result: FAILED\. (?P<counts>\d+ passed; .*)", FAILED),
        # rtk's condensed form.
        close("cargo test: ", r"(?:✓ )?cargo test: (?P<counts>\d+ passed[^(]*)\(\d+ suites?, "),
        close("to rerun pass", r"error: (?:doc)?test failed, to rerun pass ", FAILED),
        close(
            "could not compile",
            rf'{_BROKEN} \((?:lib test|bin "[\w-]+" test|test "[\w-]+")\)',
            FAILED,
            unless=(*_LINTS, " Checking "),
        ),
        item("... FAILED", r"test (?P<name>.+) \.\.\. FAILED$", FAILED),
        item("--- FAILED", r"(?P<name>[\w:]+) --- FAILED$", FAILED),
        item("stdout ----", r"---- (?P<name>.+) stdout ----$", FAILED, weak=True),
        item("... ok", r"test .+ \.\.\. ok$", PASSED),
        folds=True,
        yields_to=("cargo nextest",),
    ),
    tool(
        "cargo nextest",
        TESTS,
        close("Summary [", r"Summary \[ *[\d.]+s\] [\d/]+ tests? run: (?P<counts>.+)"),
        close("test run failed", r"error: test run failed$", FAILED, slot=1),
        item("FAIL [|TIMEOUT [", rf"(?:FAIL|TIMEOUT) {_RUST_CASE}", FAILED),
        item("PASS [", rf"PASS {_RUST_CASE}", PASSED),
    ),
    tool(
        "cargo build",
        BUILD,
        close("Finished ", _FINISHED, PASSED),
        close("could not compile", _BROKEN, FAILED, unless=_LINTS),
        close("error[E", r"(?:\S+\.rs:\d+:\d+: )?error\[E\d{4}\]: ", FAILED),
        close("custom build command", r"error: failed to run custom build command for ", FAILED),
        close("failed to parse manifest", r"error: failed to parse manifest at ", FAILED),
        start("Compiling |Checking ", r"(?:Compiling|Checking) [\w-]+ v\d"),
        folds=True,
    ),
    tool(
        "cargo clippy",
        LINT,
        close("Finished ", _FINISHED, PASSED, needs=_CLIPPY, unless=("could not compile",)),
        close("could not compile", _BROKEN, FAILED, needs=_LINTS),
        # rtk's condensed form.
        close("cargo clippy: ", r"(?:✓ )?cargo clippy: No issues found$", PASSED),
        close("cargo clippy: ", r"cargo clippy: (?P<failed>\d+) errors?, \d+ warnings?$"),
        folds=True,
    ),
    tool("cargo fmt", LINT, error("Diff in ", r"Diff in (?P<unit>\S+\.rs)(?::| at line )\d+:$")),
)


_EXECUTED = (
    r"Executed (?P<total>\d+) tests?, with (?:(?P<skipped>\d+) tests? skipped and )?"
    r"(?P<failed>\d+) failures? "
)
_TEST_RUN = r"(?:\S+ +)?Test run with (?P<{}>[1-9]\d*) tests? (?:in \d+ suites? )?"
_ALL_SUITES = r"Test Suite '(?:All|Selected) tests' "
_SWIFT_CASE = r"Test [Cc]ase '(?P<name>[^']+)' "

SWIFT = (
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
        item("' failed", rf"{_SWIFT_CASE}failed ", FAILED),
        item("' passed", rf"{_SWIFT_CASE}passed ", PASSED),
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
