"""Rewords an error's help, written for the command line, for a caller in Python."""

from collections.abc import Iterator
from contextlib import contextmanager

from stepcheck._util.patterns import lazy
from stepcheck.errors import InputError

_REWORDINGS = (
    (lazy(r"`stepcheck resume ([\w.-]+)`"), r'`resume_run("\1")`'),
    (lazy(r"`resume --flow FILE`"), "`resume_run(..., flow=FILE)`"),
    (lazy(r"as `resume` lists it"), "as the result's `consent` lists it"),
    (lazy(r"^add --param .*"), "give each of them a value in `params`"),
    (lazy(r"^write it as JSON, such as .*"), "give the value itself, as text is never parsed"),
    (lazy(r"--(ledger|repeat)\b"), r"`\1`"),
)


@contextmanager
def help_for_python() -> Iterator[None]:
    """A command that Python has no call for, such as `stepcheck show`, stays as it is."""
    try:
        yield
    except InputError as error:
        for pattern, replacement in _REWORDINGS:
            error.help = pattern.sub(replacement, error.help)
        raise
