"""The errors for bad input, as opposed to findings and bugs."""

import errno
from collections.abc import Iterable, Sequence

_OUR_WORDS = {
    errno.ENOENT: "no such file or folder",
    errno.EISDIR: "it is a folder",
    errno.ENOTDIR: "a part of the path is not a folder",
    errno.ENOTEMPTY: "the folder is not empty",
}


class InputError(Exception):
    """A file, a setting or an argument cannot be used. `help` says what to change."""

    def __init__(self, message: str, help: str = "") -> None:
        super().__init__(message)
        self.message = message
        self.help = help


class UnreadTranscriptError(InputError):
    """A file looks like an agent's transcript, but no reader can read it."""


class NotATranscriptError(InputError):
    """The file is something else. In a folder that is no fault."""


def cause_of(error: OSError) -> str:
    """The system's words for it, such as `permission denied`, without its number or path."""
    return _OUR_WORDS.get(error.errno or 0) or (error.strerror or str(error)).lower()


def why_unreadable(error: OSError) -> str:
    """What follows a path and a colon, whichever command could not read it."""
    is_absent = isinstance(error, FileNotFoundError)
    return cause_of(error) if is_absent else f"cannot be read: {cause_of(error)}"


def choose_from(word: str, choices: Sequence[str]) -> str:
    close = nearest(word, choices)
    return f"did you mean `{close}`?" if close else f"use one of: {', '.join(choices)}"


def nearest(word: str, choices: Iterable[str], *, cutoff: float = 0.6) -> str | None:
    from difflib import get_close_matches

    return next(iter(get_close_matches(word, choices, 1, cutoff)), None)
