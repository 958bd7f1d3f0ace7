"""Checks for shell and Perl scripts, and the hooks that pre-commit runs."""

from stepcheck.runs.model import Kind
from stepcheck.runs.summaries.rows import (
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
    tool,
)

_HOOKS = {
    TESTS: r"pytest|jest|vitest|rspec|unit ?tests?|(?:go|cargo|run)[ -](?:unit-)?tests?|^tests?",
    TYPECHECK: r"mypy|\w*pyright|pyrefly|ty|tsc|type[ -]?check\w*",
    BUILD: r"(?:go|cargo)[ -](?:build|check)|^build",
    LINT: r"\w*lint\w*|ruff|flake8|black|isort|biome|prettier|clippy|rubocop|shellcheck|vet",
}


def _hooks(kind: Kind, names: str) -> Tool:
    """A hook's kind shows only in its name. Hooks with other names are left out."""
    line = rf"(?i)(?=.*\b(?:{names})\b)(?P<unit>[^.]++(?:\.[^.]++)*+)\.{{3,}}+"
    return tool(
        "pre-commit",
        kind,
        close("..Passed", rf"{line}Passed$", PASSED),
        close("..Failed", rf"{line}Failed$", FAILED),
        close("check)Skipped", rf"{line}\(no files to check\)Skipped$", EMPTY),
        folds=True,
    )


TOOLS = (
    *(_hooks(kind, names) for kind, names in _HOOKS.items()),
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
