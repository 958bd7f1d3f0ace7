"""Finds the arguments that narrow a check to some tests or files."""

from stepcheck.audit.commands import programs
from stepcheck.audit.commands.wrappers import Argv

_WHOLE_SUITE = frozenset({".", "./...", "...", "//...", "run", "discover", "--", "tests", "test"})


def selectors_in(args: Argv, also: str = "") -> tuple[str, ...]:
    """`also` is an option that selects for this program alone."""
    found: list[str] = []
    skip = False
    for arg, following in zip(args, (*args[1:], ""), strict=False):
        flag, equals, value = arg.partition("=")
        if skip:
            skip = False
        elif flag in programs.SELECTING_FLAGS or flag == also:
            skip = not equals and not following.startswith("-")
            chosen = following if skip else value
            excludes = flag.lstrip("-") in ("deselect", "ignore", "exclude", "skip")
            found.append(f"not {chosen}" if excludes else chosen)
        elif arg in programs.NARROWING_SWITCHES:
            found.append(arg)
        elif arg.startswith("-"):
            skip = arg in programs.VALUED_FLAGS and not following.startswith("-")
        elif not equals and not arg.isdigit() and arg.rstrip("/") not in _WHOLE_SUITE:
            found.append(arg)
    return tuple(filter(None, found))
