"""Faults in what stepcheck was given, as opposed to findings and to its own bugs."""

from collections.abc import Sequence


class InputError(Exception):
    """A file, a setting or an argument cannot be used. `help` says what to change."""

    def __init__(self, message: str, help: str = "") -> None:
        super().__init__(message)
        self.message = message
        self.help = help


class NotATranscriptError(InputError):
    """The file is something else. In a folder that is no fault."""


def cause_of(error: OSError) -> str:
    """The system's words for it, such as `permission denied`, without its number or path."""
    return (error.strerror or str(error)).lower()


def choose_from(word: str, choices: Sequence[str]) -> str:
    close = nearest(word, choices)
    return f"did you mean `{close}`?" if close else f"use one of: {', '.join(choices)}"


def nearest(word: str, choices: Sequence[str], *, cutoff: float = 0.6) -> str | None:
    from difflib import get_close_matches

    return next(iter(get_close_matches(word, choices, 1, cutoff)), None)
