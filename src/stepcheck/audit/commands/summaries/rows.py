"""The language of the tables: a tool is a list of the lines it prints.

A rule has a needle and a pattern. The needle is literal text that the line holds, with `|`
between alternatives. Its words must be whole words in the line ("error" does not find "errors"),
because rules are looked up by word. The pattern is matched from the start of the line, which has
lost its outer whitespace and any task runner's prefix. These named groups are read:

- `passed`, `failed`, `skipped`, `total`: one number each
- `counts`: a list such as "3 passed, 1 failed"; `pairs`: one such as "Passed: 3, Failed: 1"
- `name`: a single test; `unit`: a whole file or package; `ref`: a hash, branch or address
"""

from enum import StrEnum
from typing import TypedDict, Unpack

from msgspec import Struct

from stepcheck.audit.commands.model import Kind, Result

PASSED, FAILED, EMPTY = Result.PASSED, Result.FAILED, Result.EMPTY
TESTS, BUILD, LINT, TYPECHECK = Kind.TESTS, Kind.BUILD, Kind.LINT, Kind.TYPECHECK


class LineRole(StrEnum):
    START = "start"
    MUTE = "mute"
    ITEM = "item"
    CLOSE = "close"


class Rule(Struct, frozen=True):
    role: LineRole
    needle: str
    pattern: str
    result: Result | None = None
    """None leaves the result to the counts."""
    slot: int = 0
    """The line's place in a closing summary of several lines. Rising slots are read as one."""
    partial: bool = False
    """The line speaks for only a part of the run."""
    weak: bool = False
    """Too common to show the tool: it counts only beside a line that is not weak."""
    fallback: bool = False
    """It takes only lines that no other rule took."""
    trails: bool = False
    """The tool prints this item below the summary that it belongs to."""
    heads: bool = False
    """Its `unit` is the file of the tests that are named below it."""
    counted: bool = True
    """False if the numbers count files or suites: they decide the result but are not reported."""
    after: str = ""
    """A pattern for the nearest line above that is not blank."""
    needs: tuple[str, ...] = ()
    """The output must hold one of these."""
    unless: tuple[str, ...] = ()
    """The output must hold none of these."""


class Tool(Struct, frozen=True):
    name: str
    kind: Kind
    rules: tuple[Rule, ...]
    folds: bool = False
    """It closes each package apart. They are summed until a start line or a repeated unit."""
    yields_to: tuple[str, ...] = ()
    """Tools that wrap this one or print the same lines: where they show, this row is dropped."""
    generic: bool = False
    """It yields to every tool of its kind that is not generic."""


class Options(TypedDict, total=False):
    slot: int
    partial: bool
    weak: bool
    fallback: bool
    trails: bool
    heads: bool
    counted: bool
    after: str
    needs: tuple[str, ...]
    unless: tuple[str, ...]


def tool(
    name: str,
    kind: Kind,
    *rules: Rule,
    folds: bool = False,
    yields_to: tuple[str, ...] = (),
    generic: bool = False,
) -> Tool:
    return Tool(name, kind, rules, folds, yields_to, generic)


def close(needle: str, pattern: str, result: Result | None = None, **more: Unpack[Options]) -> Rule:
    """A line of the closing summary. It overrules the items above it."""
    return Rule(LineRole.CLOSE, needle, pattern, result, **more)


def item(needle: str, pattern: str, result: Result | None = None, **more: Unpack[Options]) -> Rule:
    """A line about one test or file. Without a closing summary, items give a partial result."""
    more.setdefault("partial", True)
    return Rule(LineRole.ITEM, needle, pattern, result, **more)


def error(needle: str, pattern: str, **more: Unpack[Options]) -> Rule:
    """A diagnostic that fails the whole run, for tools that may print no summary."""
    return Rule(LineRole.ITEM, needle, pattern, FAILED, **more)


def heading(needle: str, pattern: str) -> Rule:
    """A line that only names the file of the tests below it."""
    return item(needle, pattern, weak=True, heads=True)


def start(needle: str, pattern: str) -> Rule:
    """The first line of a run."""
    return Rule(LineRole.START, needle, pattern, weak=True)


def mute(needle: str, pattern: str) -> Rule:
    """The first line of a look-alike: the tool's lines are ignored until its next start."""
    return Rule(LineRole.MUTE, needle, pattern, weak=True)
