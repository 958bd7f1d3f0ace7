"""Python's checkers and builders; and pre-commit, tox and nox, whose jobs' names give the kind."""

from stepcheck.audit.commands.model import Kind
from stepcheck.audit.commands.summaries.rows import (
    BUILD,
    EMPTY,
    FAILED,
    LINT,
    PASSED,
    TESTS,
    TYPECHECK,
    Tool,
    close,
    error,
    item,
    start,
    tool,
)

_OUTCOME = (
    r"\d+ (?:passed|failed|skipped|deselected|xfailed|xpassed|errors?|warnings?|reruns?"
    r"|subtests (?:passed|failed))"
)
_OUTCOMES = rf"(?P<counts>{_OUTCOME}(?:, \d+ [a-z]+(?: [a-z]+)?)*)"
_SECONDS = r" in [\d.]+(?:s| seconds)(?: \([\d:]+\))?(?: =+)?$"
_WORDS = "passed|failed|skipped|deselected|xfailed|xpassed|error|errors|warning|warnings"
_NODE = r"(?P<name>[^\s:]+\.\w+::\S+(?: [^\]]*\])?)"
_WORKER = r"(?:\[gw\d+\] \[ *\d+%\] )?"
_PERCENT = r" +\[ *\d+%\]$"
_AT = r"[^\s:]+\.pyi?:\d+:"
_RAN = r"Ran \d+ tests? in "

PYTHON = (
    tool(
        "pytest",
        TESTS,
        start("test session starts", r"=+ test session starts"),
        close(_WORDS, rf"(?:=+ )?{_OUTCOMES}{_SECONDS}"),
        # rtk's condensed form.
        close("Pytest: ", rf"(?:✓ )?Pytest: {_OUTCOMES}$"),
        close("Pytest: ", r"Pytest: No tests collected$", EMPTY),
        close("no tests ran", rf"(?:=+ )?no tests ran{_SECONDS}", EMPTY),
        close(
            "no tests collected",
            rf"(?:=+ )?no tests collected(?: \(\d+ deselected\))?{_SECONDS}",
            EMPTY,
        ),
        error("during collection", r"!+ Interrupted: \d+ errors? during collection"),
        error("ERROR collecting", r"_+ ERROR collecting (?P<unit>\S+)"),
        close("ImportError while", r"ImportError while loading conftest '", FAILED),
        item("FAILED |ERROR ", rf"{_WORKER}(?:FAILED|ERROR) {_NODE}(?: - |$)", FAILED),
        item("ERROR ", r"ERROR (?P<unit>[^\s:]+\.py)(?: - \w|$)", FAILED, weak=True),
        item(" FAILED| ERROR", rf"{_NODE} (?:FAILED|ERROR)(?:{_PERCENT}|$)", FAILED),
        item(" PASSED", rf"[^\s:]+\.py::\S.* PASSED(?:{_PERCENT}|$)", PASSED),
        item("PASSED ", rf"{_WORKER}PASSED [^\s:]+\.py::", PASSED),
        item("%]", rf"(?:(?P<unit>\S+\.py) )?[.sxX]*+[FE][.sxXFE]*+{_PERCENT}", FAILED),
        item("%]", rf"(?:\S+\.py )?[sxX]*+\.[.sxX]*+{_PERCENT}", PASSED),
        item("= FAILURES =|= ERRORS =", r"={3,} (?:FAILURES|ERRORS) ={3,}$", FAILED, weak=True),
    ),
    tool(
        "unittest",
        TESTS,
        close("Ran ", r"Ran (?P<total>\d+) tests? in [\d.]+s$", weak=True, partial=True),
        close("OK", r"OK(?: \((?P<pairs>[a-z =,\d]+)\))?$", PASSED, slot=1, after=_RAN),
        close("OK (skipped", r"OK \((?P<pairs>skipped=\d+)\)$", PASSED, slot=1),
        close("FAILED (", r"FAILED \((?P<pairs>[a-z ]+=\d+[a-z =,\d]*)\)$", FAILED, slot=1),
        close("NO TESTS RAN", r"NO TESTS RAN(?: \(skipped=\d+\))?$", EMPTY, slot=1),
        item("FAIL: |ERROR: ", r"(?:FAIL|ERROR): (?P<name>\w+ \(\w+\.[\w.]+\))", FAILED),
        item("... FAIL|... ERROR", r"(?P<name>\w+ \(\w+\.[\w.]+\)) \.\.\. (?:FAIL|ERROR)$", FAILED),
        item("... ok", r"\w+ \(\w+\.[\w.]+\) \.\.\. ok$", PASSED),
    ),
    tool(
        "ruff",
        LINT,
        close("All checks passed", r"All checks passed!$", PASSED),
        close("remaining)", r"Found \d+ errors? \(\d+ fixed, (?P<failed>\d+) remaining\)\.$"),
        close(
            "Found ", r"Found (?P<failed>[1-9]\d*) errors?\.$", fallback=True, unless=("error TS",)
        ),
        error("fixable with", r"\[\*\] \d+ fixable with the `--fix` option", trails=True),
        error("hidden fix|hidden fixes", r"No fixes available \(\d+ hidden fix", trails=True),
        error("[*]", rf"(?:{_AT}\d+: )?[A-Z]{{1,5}}\d{{3,4}} \[\*\] "),
        error("--> ", r"--> (?P<unit>[^\s:]+\.pyi?):\d+:\d+$", after=r"[A-Z]{1,5}\d{3,4} "),
    ),
    tool(
        "ruff format",
        LINT,
        close("would be reformatted", r"\d+ files? would be reformatted(?:, .*\w)?$", FAILED),
        close("already formatted", r"\d+ files? already formatted$", PASSED),
        error("Would reformat", r"Would reformat: (?P<unit>\S+)$"),
    ),
    tool(
        "black",
        LINT,
        close("would be reformatted", r"\d+ files? would be reformatted.*\.$", FAILED),
        close("left unchanged", r"\d+ files? would be left unchanged\.$", PASSED),
        error("would reformat", r"would reformat (?P<unit>\S+\.(?:pyi?|ipynb))$"),
    ),
    tool(
        "isort", LINT, error("incorrectly sorted", r"ERROR: (?P<unit>\S+) Imports are incorrectly")
    ),
    tool(
        "flake8",
        LINT,
        error(".py:", r"(?P<unit>[^\s:]+\.py):\d+:\d+: [A-Z]{1,3}\d{3} \S"),
        yields_to=("ruff",),
    ),
    tool(
        "pylint",
        LINT,
        # Any message makes pylint exit non-zero unless the project sets a lower bar, so only
        # errors count as failing and only a full score as passing.
        close(
            "has been rated", r"Your code has been rated at 10\.00/10", PASSED, unless=("* Module",)
        ),
        error(".py:", r"(?P<unit>[^\s:]+\.py):\d+:\d+: [EF]\d{4}: "),
    ),
    tool(
        "bandit",
        LINT,
        close("No issues identified", r"No issues identified\.$", PASSED),
        error("Issue: [", r">> Issue: \[B\d+:"),
    ),
    tool(
        "mypy",
        TYPECHECK,
        close("no issues found", r"Success: no issues found in \d+ source files?$", PASSED),
        close("Found ", r"Found (?P<failed>\d+) errors? in \d+ files? \((?:checked|errors) "),
        error(": error: ", r"(?P<unit>[^\s:]+\.pyi?):\d+(?::\d+)?: error: "),
    ),
    tool(
        "pyright",
        TYPECHECK,
        close(
            "informations|information|notes|note",
            r"(?P<failed>\d+) errors?, \d+ warnings?, \d+ (?:information|note)s?$",
        ),
        error(" - error: ", r"(?P<unit>[^\s:]+\.pyi?):\d+:\d+ - error: "),
    ),
    tool(
        "ty",
        TYPECHECK,
        close("diagnostic|diagnostics", r"Found \d+ diagnostics?$", FAILED, needs=("error[",)),
        close(
            "diagnostic|diagnostics",
            r"Found \d+ diagnostics?$",
            PASSED,
            needs=("warning[",),
            weak=True,
        ),
        error("--> ", r"--> (?P<unit>[^\s:]+\.pyi?):\d+:\d+$", after=r"error\[[a-z-]+\]"),
        error(" error[", r"(?P<unit>[^\s:]+\.pyi?):\d+:\d+: error\[[a-z-]+\]"),
    ),
    tool(
        "build",
        BUILD,
        close(
            "Successfully built", r"Successfully built \S+\.(?:whl|tar\.gz)(?: and \S+)?$", PASSED
        ),
        close("Backend subprocess", r"ERROR Backend subprocess exited when trying to", FAILED),
        folds=True,
    ),
)


# A prefix such as `[lint] ` must not be read as a part of the hook's name.
_UNPREFIXED = r"(?=[a-z])(?!.*(?:\t|: |\| ))"
_HOOKS = {
    TESTS: r"pytest|jest|vitest|rspec|unit ?tests?|(?:go|cargo|run)[ -](?:unit-)?tests?|^tests?",
    TYPECHECK: r"mypy|\w*pyright|pyrefly|ty|tsc|type[ -]?check\w*",
    BUILD: r"(?:go|cargo)[ -](?:build|check)|^build",
    LINT: r"\w*lint\w*|ruff|flake8|black|isort|biome|prettier|clippy|rubocop|shellcheck|vet"
    r"|bandit|staticcheck|\w*fmt|gofumpt|goimports|clang-(?:format|tidy)",
}
_SESSIONS = {
    TESTS: r"(?:py(?:py)?[\d.]*|3\.\d+|tests?|unit|integration|pytest)(?!\S*(?:lint|mypy|typ|doc))",
    LINT: r"(?:lint|flake8|ruff|pylint|style|pre-commit)",
    TYPECHECK: r"(?:mypy|pyright|typing|types?|typecheck)",
}


def _hooks(kind: Kind, names: str) -> Tool:
    line = rf"(?i){_UNPREFIXED}(?=.*\b(?:{names})\b)(?P<unit>[^.]++(?:\.[^.]++)*+)\.{{3,}}+"
    return tool(
        "pre-commit",
        kind,
        close("..Passed", rf"{line}Passed$", PASSED),
        close("..Failed", rf"{line}Failed$", FAILED),
        close("check)Skipped", rf"{line}\(no files to check\)Skipped$", EMPTY),
    )


def _sessions(kind: Kind, names: str) -> tuple[Tool, Tool]:
    name = rf"(?P<unit>{names}(?:[-_(]\S*)?)"
    tox = tool(
        "tox",
        kind,
        close(
            ": OK (|: commands succeeded", rf"{name}: (?:OK \([\d.]+|commands succeeded)", PASSED
        ),
        close(
            ": FAIL code|: commands failed",
            rf"(?:ERROR: +)?{name}: (?:FAIL code |commands failed)",
            FAILED,
        ),
        folds=True,
        generic=True,
    )
    nox = tool(
        "nox",
        kind,
        close("nox > ", rf"nox > Session {name} was successful", PASSED),
        close("nox > ", rf"nox > Session {name} failed", FAILED),
        folds=True,
        generic=True,
    )
    return tox, nox


JOB_RUNNERS = (
    *(_hooks(kind, names) for kind, names in _HOOKS.items()),
    *(row for kind, names in _SESSIONS.items() for row in _sessions(kind, names)),
)
