"""pre-commit, tox and nox, which run named jobs. The kind of a job shows only in its name."""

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
    tool,
)

# A prefix such as `[lint] ` must not be read as a part of the hook's name.
_UNPREFIXED = r"(?=[a-z])(?!.*(?:\t|: |\| ))"
_HOOKS = {
    TESTS: r"pytest|jest|vitest|rspec|unit ?tests?|(?:go|cargo|run)[ -](?:unit-)?tests?|^tests?",
    TYPECHECK: r"mypy|\w*pyright|pyrefly|ty|tsc|type[ -]?check\w*",
    BUILD: r"(?:go|cargo)[ -](?:build|check)|^build",
    LINT: r"\w*lint\w*|ruff|flake8|black|isort|biome|prettier|clippy|rubocop|shellcheck|vet",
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
        folds=True,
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


TOOLS = (
    *(_hooks(kind, names) for kind, names in _HOOKS.items()),
    *(row for kind, names in _SESSIONS.items() for row in _sessions(kind, names)),
)
