"""Removes what surrounds a tool's own words: runners' prefixes, diffs and commit messages."""

import re
from functools import cache, lru_cache

from stepcheck._util.patterns import lazy

MAX_LINE = 500
"""Patterns see no more of a line than this, which bounds their cost."""

_TASK = r"(?:test|build|lint|check|type|tsc|compile|e2e|ci|verify|format|fmt|unit|validate)[\w:-]*"
_PREFIXES = (
    # GitHub Actions logs: job, step and time
    r"(?:[^\t]{1,100}\t[^\t]{1,100}\t)?\ufeff?\d{4}-\d\d-\d\dT[\d:.]+Z(?: |$)(?:##\[error\])?",
    r"\d+(?:→|\t|:(?!\d+:\d)|-(?=\D))",  # file viewers, cat -n, grep -n, ctest -V
    r"\[[\w@:./ #-]{1,60}\](?: |$)",  # mise, concurrently, task
    r"(?:@[\w.-]+/)?[\w.-]+[:#][a-z][\w:-]*:(?: |$)",  # turbo
    rf"[\w@./-]+ {_TASK}:(?: |$)",  # pnpm -r, bun --filter
    r"@[\w.-]+/[\w.-]+:(?: |$)",  # lerna, nx
    r"[a-zA-Z][\w.-]*[-_]\d+ +\|(?: |$)",  # docker compose
    r"#\d+ \d+\.\d+ ",  # docker build
    r"[│┃] ",  # lefthook
)
_QUOTES = (
    r"^@@ -\d[^\n]*+(?:\n[-+ \\][^\n]*+)++",
    r"^(?:Commit|Author)?Date: [^\n]*+\n(?:\n {4}[^\n]*+|\n(?=\n {4}))++",
)

regex = cache(lazy)
"""Compiles on first use: most patterns are never needed."""


@lru_cache(maxsize=1_024)  # a line often holds several needles
def readings(line: str) -> tuple[str, ...]:
    """The line without its prefixes, then with each put back in turn.

    All are kept because a tool's own line can look prefixed, as in `[INFO] BUILD SUCCESS`.
    """
    found = [line.lstrip()]
    prefix = _prefix()
    while len(found) < 4 and (match := prefix.match(found[-1])):
        found.append(found[-1][match.end() :].lstrip())
    return tuple([reading.rstrip() for reading in reversed(found)])


def clipped(output: str) -> str:
    """Shorten the lines of a large output, so that searches skip minified files and dumps."""
    if len(output) < 20 * MAX_LINE:
        return output
    return "\n".join([line[:MAX_LINE] for line in output.split("\n")])


def without_quotes(output: str) -> str:
    """Drop the hunks of git diffs and the bodies of logged commits, which only quote runs."""
    if "diff --git " in output:
        output = regex(_QUOTES[0], re.MULTILINE).sub("", output)
    if "Author: " in output:
        output = regex(_QUOTES[1], re.MULTILINE).sub("", output)
    return output


@cache
def _prefix() -> re.Pattern[str]:
    return lazy("|".join(_PREFIXES))
