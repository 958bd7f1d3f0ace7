"""Holds a call's arguments to one rule: it is given the true values, or it is not made."""

from typing import Any

from stepcheck.flows import marks
from stepcheck.flows.calls import CUT_MARK

_TAKES_BYTES = {"shell": ("env", "cwd"), "files": ("path", "to", "content"), "http": ("body",)}
"""By provider, the arguments whose text goes out as bytes, and so need not be UTF-8."""
_CUT = (
    "a value that it needs was not kept whole, being too long or not readable as text; "
    "write it to a file, and pass that file's path"
)
_STRAY = (
    "a value that it needs holds bytes that are not UTF-8, which only a script, a file or a "
    "request's `body` can be given as they are; convert it first, as with `iconv`"
)


def fault_in(provider: str, args: dict[str, Any]) -> str | None:
    """Say why they are not the true values. Their secrets have been revealed, where known."""
    for text in marks.texts_in(args):
        if CUT_MARK.search(text):
            return _CUT
        if marks.OPEN in text and marks.REFERENCE.search(text):
            return marks.LOST
    return _STRAY if any(map(_has_stray_bytes, _as_unicode(provider, args))) else None


def _as_unicode(provider: str, args: dict[str, Any]) -> list[str]:
    """The texts that must be valid Unicode."""
    takes_bytes = _TAKES_BYTES.get(provider, ())
    found: list[str] = []
    for name, value in args.items():
        is_table = name == "env" and name in takes_bytes
        for part in value.values() if is_table else [value]:
            if not (name in takes_bytes and isinstance(part, str)):
                found += marks.texts_in(part)
    return found


def _has_stray_bytes(text: str) -> bool:
    try:
        text.isascii() or marks.unescaped(text).encode()
    except UnicodeEncodeError:
        return True
    return False
