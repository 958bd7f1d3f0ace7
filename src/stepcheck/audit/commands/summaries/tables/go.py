"""Go's toolchain and linters."""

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

_AT = r"(?P<unit>[^\s:]+\.go):\d+:\d+: "
_TOOK = r"\s+(?:\d+\.\d+s|\(cached\))"
_TEST = r"(?P<name>(?:Test|Example|Fuzz|Benchmark)\S*)"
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

TOOLS = (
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
        error(".go:", rf"(?:vet: )?{_AT}{_UNLABELLED}{_COMPILER}"),
        error(".go:", rf"{_AT}{_UNLABELLED}(?!{_VET})", after=r"# [\w./-]+(?: \[\S+\])?$"),
    ),
    tool(
        "go vet",
        LINT,
        error(".go:", rf"{_AT}{_UNLABELLED}{_VET}"),
        error(".go:", rf"{_AT}{_UNLABELLED}", after=r"# \[\S+\]$"),
        error("vet: ", rf"vet: {_AT}"),
    ),
    tool(
        "golangci-lint",
        LINT,
        close("0 issues.", r"0 issues\.$", PASSED),
        close(" issues:", r"(?P<failed>[1-9]\d*) issues:$"),
        # Without a column, the line could be a test's log.
        error(".go:", r"(?P<unit>[^\s:]+\.go):\d+: .* \([a-z]+\)$", weak=True),
        error(".go:", rf"{_AT}.* \([a-z][a-z0-9_]{{2,}}\)$"),
        error("Running error", r'(?:level=error msg="|ERRO )Running error: '),
    ),
    tool("staticcheck", LINT, error(".go:", rf"{_AT}.* \((?:S|SA|ST|U|QF)\d{{4}}\)$")),
)
